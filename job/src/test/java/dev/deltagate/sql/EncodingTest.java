package dev.deltagate.sql;

import static org.assertj.core.api.Assertions.assertThat;

import dev.deltagate.problem.DeltagateException;
import dev.deltagate.sql.SqlOracle.Answer;
import dev.deltagate.testing.TestDatabase;
import java.sql.SQLException;
import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/**
 * In a database that is not UTF8, an answer is PostgreSQL's or an error that names the encoding.
 */
class EncodingTest {
  private static final List<String> ALWAYS =
      List.of(
          "v || 'é'",
          "v = 'é'",
          "v LIKE 'é%'",
          "v ILIKE '%A'",
          "v ~ '^a.*b$'",
          "lower(v)",
          "upper(v)",
          "replace(v, 'é', 'e')",
          "split_part(v, 'é', 1)",
          "btrim(v)",
          "md5(id::text)",
          "length(id::text)",
          "md5(convert_to(v, 'UTF8'))",
          "v || chr(10)",
          "j ->> 'zzz'",
          "regexp_replace(v, '[ab]+', '-', 'g')",
          "(SELECT v FROM t ORDER BY convert_to(v::text, 'UTF8') DESC LIMIT 1)");

  private static final List<String> SOMETIMES =
      List.of(
          "md5(v)",
          "octet_length(v)",
          "length(v)",
          "ascii(v)",
          "chr(200 + id)",
          "v::bytea",
          "sha256('é')",
          "v < 'é'",
          "(SELECT max(v) FROM t)",
          "greatest(v, 'é')",
          "left(v, 2)",
          "strpos(v, 'b')",
          "lpad(v, 6)",
          "translate(v, 'é', 'xy')",
          "format('%6s', v)",
          "v LIKE '_'",
          "v ~ '^.$'",
          "v ~ '[a-é]'",
          "v ~ '^[^a]$'",
          "v SIMILAR TO '_'",
          "v::char(6)",
          "regexp_count(v, 'x*')",
          "cardinality(string_to_array(v, NULL))",
          "j::text",
          "j ->> 'o'",
          "(j -> 'o')::text",
          "(j || '{}')::text",
          "initcap(v)",
          "ARRAY(SELECT jsonb_object_keys(j -> 'o'))");

  @ParameterizedTest
  @CsvSource({"WIN1252, €", "LATIN1, ÿ", "SQL_ASCII, €", "EUC_JP, 日"})
  void isRightOrNamesTheEncoding(String encoding, String letter) throws SQLException {
    TestDatabase database =
        TestDatabase.create(
            TestDatabase.sharedServer(),
            "ENCODING '" + encoding + "' LOCALE 'C' TEMPLATE template0");
    try (SqlOracle oracle =
        new SqlOracle(
            database,
            """
            CREATE TABLE t (id int PRIMARY KEY, v text, j jsonb);
            INSERT INTO t VALUES (1, 'é', '{"zzz": "é", "o": {"éé": 1, "abc": 2}}'), (2, '%s', '{}'), (3, 'aéb', NULL)
            """
                .formatted(letter))) {
      for (String expression : ALWAYS) {
        assertThat(oracle.assertAgrees(oracle.keep(select(expression), 0)).rows()).hasSize(3);
      }
      for (String expression : SOMETIMES) {
        String sql = select(expression);
        Answer expected = oracle.rerun(sql);
        Answer actual = answer(oracle, sql);
        if (!actual.error().contains("encoding, which is " + encoding)) {
          assertThat(actual.rows()).as(sql).isEqualTo(expected.rows());
          assertThat(actual.failed()).as(sql).isEqualTo(expected.failed());
        }
      }
    }
  }

  private static String select(String expression) {
    return "SELECT id, " + expression + " AS value FROM t";
  }

  private static Answer answer(SqlOracle oracle, String sql) {
    try {
      return oracle.keep(sql, 0).catchUp();
    } catch (DeltagateException refusal) {
      return new Answer(List.of(), String.valueOf(refusal.getMessage()));
    }
  }
}
