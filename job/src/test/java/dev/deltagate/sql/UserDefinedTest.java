package dev.deltagate.sql;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.deltagate.problem.DeltagateException;
import dev.deltagate.testing.TestDatabase;
import java.sql.SQLException;
import java.util.Map;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** A user's definition is followed or refused, and never replaced by a built-in. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class UserDefinedTest {
  private static final String SCHEMA =
      """
      CREATE EXTENSION citext; CREATE EXTENSION hstore; CREATE EXTENSION ltree;
      CREATE TYPE price AS (amount numeric, currency text);
      CREATE TYPE mood AS ENUM ('sad', 'glad');
      CREATE TYPE size AS ENUM ('small', 'large');
      CREATE DOMAIN code AS text;
      CREATE FUNCTION dearer(price, price) RETURNS bool IMMUTABLE RETURN false;
      CREATE OPERATOR > (LEFTARG = price, RIGHTARG = price, FUNCTION = dearer);
      CREATE FUNCTION same(code, code) RETURNS bool IMMUTABLE RETURN true;
      CREATE OPERATOR = (LEFTARG = code, RIGHTARG = code, FUNCTION = same);
      CREATE FUNCTION shown(mood) RETURNS text IMMUTABLE RETURN 'hidden';
      CREATE CAST (mood AS text) WITH FUNCTION shown;
      CREATE TYPE flag AS ENUM ('on');
      CREATE FUNCTION shown(flag) RETURNS int IMMUTABLE RETURN 1;
      CREATE CAST (flag AS int) WITH FUNCTION shown(flag) AS IMPLICIT;
      CREATE FUNCTION as_json(mood) RETURNS json IMMUTABLE RETURN '1'::json;
      CREATE CAST (mood AS json) WITH FUNCTION as_json;
      CREATE SCHEMA aside;
      CREATE FUNCTION aside.before(size, size) RETURNS bool IMMUTABLE RETURN $1 > $2;
      CREATE FUNCTION aside.equal(size, size) RETURNS bool IMMUTABLE RETURN $1 = $2;
      CREATE FUNCTION aside.compare(size, size) RETURNS int IMMUTABLE RETURN enum_cmp($2, $1);
      CREATE OPERATOR aside.< (LEFTARG = size, RIGHTARG = size, FUNCTION = aside.before);
      CREATE OPERATOR aside.= (LEFTARG = size, RIGHTARG = size, FUNCTION = aside.equal);
      CREATE OPERATOR CLASS backwards DEFAULT FOR TYPE size USING btree AS
        OPERATOR 1 aside.<, OPERATOR 3 aside.=, FUNCTION 1 aside.compare;
      CREATE FUNCTION upper(varchar) RETURNS text IMMUTABLE RETURN 'own';
      CREATE FUNCTION reverse(text) RETURNS text IMMUTABLE RETURN 'own';
      CREATE FUNCTION first(mood, mood) RETURNS mood IMMUTABLE STRICT RETURN $1;
      CREATE AGGREGATE max(mood) (SFUNC = first, STYPE = mood);
      CREATE TABLE t (id int PRIMARY KEY, a price, b price, m mood, s size, c code, v varchar,
        x text, ci citext, h hstore, l ltree, f flag);
      INSERT INTO t VALUES (1, (1, 'a'), (2, 'b'), 'sad', 'small', 'c', 'v', 'xy', 'Ab', 'k=>v', 'a.b'),
        (2, (3, 'a'), (2, 'b'), 'glad', 'large', 'd', 'w', 'yz', 'aB', 'k=>v', 'a.b');
      CREATE TABLE g (id int PRIMARY KEY, v varchar, loud text GENERATED ALWAYS AS (upper(v)) STORED);
      INSERT INTO g VALUES (1, 'v');
      CREATE VIEW own AS SELECT id FROM t WHERE a > b;
      CREATE VIEW outer_view AS SELECT id FROM own;
      CREATE VIEW plain AS SELECT upper(x) AS loud FROM t;
      """;

  private final SqlOracle oracle = new SqlOracle(SCHEMA);
  private final TestDatabase other = TestDatabase.create();
  private final SqlCompiler twoSources =
      new SqlCompiler(
          Map.of("db", oracle.database().catalog("db"), "another", other.catalog("another")));

  @BeforeAll
  void readOnly() {
    oracle.execute("SET default_transaction_read_only = on; SET ROLE pg_read_all_data");
  }

  @AfterAll
  void close() throws SQLException {
    oracle.close();
    other.close();
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = ';',
      quoteCharacter = '"',
      textBlock =
          """
          SELECT t.id FROM t JOIN t u USING (c); operator public.=(public.code
          SELECT id FROM t WHERE c IN (SELECT c FROM t); operator public.=(public.code
          SELECT nullif(c, c) FROM t; operator public.=(public.code
          SELECT id FROM t ORDER BY s LIMIT 1; user-defined operator
          SELECT DISTINCT s FROM t; user-defined operator
          SELECT s FROM t UNION SELECT s FROM t; user-defined operator
          SELECT rank() OVER (ORDER BY s) FROM t; user-defined operator
          SELECT greatest(s, 'small') FROM t; operator class public.backwards
          """)
  void refuses(String sql, String message) {
    assertThatThrownBy(() -> oracle.compile(sql))
        .isInstanceOf(DeltagateException.class)
        .hasMessageContaining(message);
    assertThatThrownBy(() -> twoSources.compile(sql, null))
        .hasMessageContaining("is not supported here");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "SELECT id, s, c FROM t WHERE a < b OR s > 'small'",
        "SELECT upper(x), pg_catalog.upper(v) AS v, reverse(x) FROM t WHERE x = 'xy'",
        "SELECT min(m) = 'sad', max(s) FROM t",
        "SELECT count(*) FROM t GROUP BY ci, h, l, m, c",
        "SELECT id, to_jsonb(h), ci::text FROM t WHERE ci = 'AB' AND ci LIKE 'a%' AND l = l",
        "SELECT loud FROM plain",
        "SELECT id, v FROM g"
      })
  void keepsWhatResolvesToBuiltIns(String sql) {
    oracle.assertAgrees(oracle.keep(sql, 0));
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "SELECT id FROM t WHERE a > b",
        "SELECT id FROM t WHERE a > ANY (SELECT b FROM t)",
        "SELECT id FROM outer_view",
        "SELECT m::text FROM t",
        "SELECT ARRAY[m]::text[] FROM t",
        "SELECT upper(v) FROM t",
        "SELECT m || x FROM t",
        "SELECT to_jsonb(t) FROM t",
        "SELECT json_agg(m) FROM t",
        "SELECT max(ARRAY[s]) FROM t",
        "SELECT max(m)::text FROM t",
        "SELECT array_position(ARRAY[max(m)], 'sad') FROM t",
        "SELECT loud FROM g",
        "SELECT id FROM t WHERE f = id"
      })
  void followsWhatResolvesToTheUsersOwn(String sql) {
    oracle.assertAgrees(oracle.keep(sql, 0));
    oracle.assertAgrees(oracle.keep(twoSources, sql));
  }

  @Test
  void followsTheSearchPath() throws SQLException {
    try (SqlOracle own = new SqlOracle(SCHEMA + "SET search_path = public, pg_catalog")) {
      assertThat(own.assertAgrees(own.keep("SELECT reverse(x) FROM t WHERE id = 1", 0)).rows())
          .containsExactly("{\"reverse\": \"own\"}");
    }
  }
}
