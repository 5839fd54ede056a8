package dev.deltagate.sql;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.deltagate.model.catalog.FunctionCatalog;
import dev.deltagate.plan.QueryOptions;
import dev.deltagate.source.postgres.PostgresCatalog;
import java.sql.SQLException;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** What the server is asked to compute, and what happens when its functions misbehave. */
class ServerCallsTest {
  private static final String SCHEMA =
      """
      CREATE TABLE t (id int PRIMARY KEY, n int, words text);
      CREATE TABLE log (n int);
      CREATE FUNCTION same(t text) RETURNS text IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN t; END';
      CREATE FUNCTION liar(n int) RETURNS text IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN gen_random_uuid(); END';
      CREATE FUNCTION steady(n int) RETURNS int STABLE LANGUAGE plpgsql AS 'BEGIN LOOP RETURN n; END LOOP; END';
      CREATE FUNCTION note(n int) RETURNS int LANGUAGE plpgsql AS 'BEGIN INSERT INTO log VALUES (n); RETURN n; END';
      CREATE FUNCTION writer(n int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN note(n); END';
      CREATE FUNCTION counter(n int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN (SELECT count(*) FROM log); END';
      """;
  @AutoClose private static SqlOracle oracle;

  @BeforeAll
  static void createDatabase() {
    oracle = new SqlOracle(SCHEMA);
  }

  @BeforeEach
  void fill() {
    oracle.execute(
        "TRUNCATE t; INSERT INTO t SELECT i, i % 3, 'word ' || i % 5 FROM generate_series(1, 3000) i");
  }

  @Test
  void asksOnceForEachSetOfArguments() {
    SqlOracle.Kept query = oracle.keep("SELECT id, same(words) FROM t", 1);
    oracle.assertAgrees(query);
    assertThat(query.asked()).isEqualTo(5);
    oracle.execute("DELETE FROM t WHERE id < 100; UPDATE t SET words = 'other' WHERE id > 2990");
    oracle.assertAgrees(query);
    assertThat(query.asked()).isEqualTo(6);
  }

  @Test
  void valuesStayText() {
    oracle.execute(
        "UPDATE t SET words = (ARRAY['''); DROP TABLE t; --', '{\"a,b\"}', 'NULL', NULL, '', '\\ ? $1 %s'])[id % 6 + 1]");
    assertThat(
            oracle
                .assertAgrees(
                    oracle.keep("SELECT id, same(words), same('?''%s') AS fixed FROM t", 1))
                .rows())
        .hasSize(3000);
  }

  @Test
  void aFunctionThatIsNotImmutableAfterAllLeavesNothingBehind() {
    SqlOracle.Kept query = oracle.keep("SELECT liar(n), count(*) FROM t GROUP BY 1", 1);
    assertThat(query.catchUp().rows()).hasSize(3);
    oracle.execute("UPDATE t SET n = n + id % 2");
    assertThat(query.catchUp().rows()).hasSize(4);
    oracle.execute("DELETE FROM t");
    assertThat(oracle.assertAgrees(query).rows()).isEmpty();
  }

  @Test
  void aFunctionCannotWrite() {
    assertThat(oracle.keep("SELECT writer(n) FROM t", 1).catchUp().error()).contains("read-only");
    assertThat(oracle.column("SELECT count(*) FROM log")).containsExactly("0");
  }

  @Test
  void aStableFunctionMustBeVouchedFor() {
    String sql = "SELECT id, steady(n) FROM t";
    assertThatThrownBy(() -> oracle.compile(sql))
        .hasMessageContaining("assume-immutable: [steady]");
    QueryOptions vouching = new QueryOptions(List.of("steady", "note"), true, 1000, false);
    assertThat(oracle.assertAgrees(oracle.keep(sql, 1, vouching)).rows()).hasSize(3000);
    assertThatThrownBy(() -> oracle.keep("SELECT note(n) FROM t", 1, vouching))
        .hasMessageContaining("VOLATILE");
  }

  @Test
  void readsTheCatalogWithBuiltInsThatTheApplicationHasHidden() throws SQLException {
    String hiding =
        """
        SET search_path = public, pg_catalog;
        CREATE FUNCTION regexp_split_to_array(text, text) RETURNS text[] LANGUAGE plpgsql AS 'BEGIN RAISE ''mine''; END';
        CREATE FUNCTION lower(text) RETURNS text IMMUTABLE RETURN 'mine';
        CREATE FUNCTION outermost(t text) RETURNS text IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN same(t); END';
        INSERT INTO t VALUES (1, 1, 'One');
        """;
    try (SqlOracle hidden = new SqlOracle(SCHEMA + hiding)) {
      String sql = "SELECT outermost(words), lower(words) FROM t";
      assertThat(hidden.assertAgrees(hidden.keep(sql, 1)).rows()).hasSize(1);
      FunctionCatalog functions =
          new PostgresCatalog("db", hidden.connection()).functions().orElseThrow();
      String before = functions.revision(Set.of("outermost"));
      hidden.execute("ALTER FUNCTION same STRICT");
      assertThat(functions.revision(Set.of("outermost"))).isNotEqualTo(before);
    }
  }

  @Test
  void warnsOfAnImmutableFunctionThatReadsATable() {
    assertThat(oracle.compile("SELECT counter(n) FROM t").warnings().toString())
        .contains("declared IMMUTABLE", "FROM log");
  }

  @Test
  void anErrorNamesItsRowWithoutOtherCallsAnswers() {
    oracle.execute("DELETE FROM t WHERE id > 1");
    assertThat(oracle.keep("SELECT id, same(same(words))::int AS n FROM t", 1).catchUp().error())
        .endsWith("(t.id=1, t.words=word 1)");
  }
}
