package dev.deltagate.sql;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Functions of a text that is long enough to span several blocks of a set of positions. */
class LongTextTest {
  @AutoClose private static SqlOracle oracle;

  @BeforeAll
  static void createDatabase() {
    oracle =
        new SqlOracle(
            """
            CREATE TABLE t (id int PRIMARY KEY, body text);
            INSERT INTO t SELECT 1, string_agg('<' || md5(n::text) || '>😀', ' ')
            FROM generate_series(1, 4000) n""");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "regexp_replace(body, '[0-9]', 'x', 'g')",
        "regexp_replace(body, '<.*?>', '[\\&]', 'g')",
        "regexp_replace(body, '([a-f]+)([0-9]*)', '\\2\\1', 'g')",
        "regexp_replace(body, '<(?=[a-f])', '', 'g')",
        "regexp_replace(body, '', '-', 'g')",
        "regexp_match(body, '^(?:<([0-9a-f]+)>. )*')::text",
        "regexp_split_to_array(body, '\\s+')::text"
      })
  void aPatternGivesPostgresAnswer(String expression) {
    String sql = "SELECT md5(" + expression + ") FROM t";
    assertThat(oracle.assertAgrees(oracle.keep(sql, 0)).rows()).hasSize(1);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "replace(body, 'a', body)",
        "regexp_replace(body, 'a', body, 'g')",
        "array_to_string(string_to_array(body, 'a'), body)"
      })
  void aResultThatMultipliesItsArgumentsIsAnError(String expression) {
    assertThat(oracle.keep("SELECT id, " + expression + " FROM t", 0).catchUp().error())
        .contains("requested length too large", "id=1");
  }
}
