package dev.deltagate.sql;

import static org.assertj.core.api.Assertions.assertThat;

import dev.deltagate.testing.TestDatabase;
import java.sql.SQLException;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Expressions have PostgreSQL's names, types, values and errors. */
class ExpressionsTest {
  private static Samples samples;

  @BeforeAll
  static void createDatabase() {
    samples = new Samples(TestDatabase.create());
  }

  @AfterAll
  static void dropDatabase() throws SQLException {
    samples.close();
  }

  static Stream<String> expressions() {
    return SqlOracle.entries("/sql/expressions.sql").stream()
        .flatMap(Pattern.compile(" ; ")::splitAsStream);
  }

  @ParameterizedTest
  @MethodSource("expressions")
  void agreesWithPostgres(String expression) {
    samples.assertAgrees(expression);
  }

  @ParameterizedTest
  @MethodSource("expressions")
  void meansTheSameInAView(String expression) {
    samples
        .oracle()
        .execute(
            "DROP VIEW IF EXISTS tested; CREATE VIEW tested AS SELECT "
                + expression
                + " FROM samples");
    samples.compare("TABLE tested", expression);
  }

  @Test
  void followsTheDatabasesLocaleInCaseAndClasses() throws SQLException {
    try (Samples unicode =
        new Samples(
            TestDatabase.create(
                TestDatabase.sharedServer(), "TEMPLATE template0 LOCALE 'C.utf8'"))) {
      List.of(
              "upper(s)",
              "lower(s)",
              "initcap(s)",
              "s ILIKE 'é%'",
              "s ~ '^\\w+ \\w$'",
              "s ~* 'é'",
              "upper(s COLLATE \"C\")",
              "s < t",
              "'İstanbul' ~* 'istanbul'",
              "'ς' ~* 'Σ'",
              "'Σ' ~* 'ς'",
              "'ı' ~* '[A-Z]'",
              "s ~* '[à-ÿ]'",
              "upper((ROW(s COLLATE \"C\", t)).f1) || upper((ROW(s COLLATE \"C\", t)).f2)",
              "upper(ROW(s COLLATE \"C\")::text)",
              "initcap('a' || chr(837) || s)",
              "initcap('a' || chr(8544) || s)",
              "upper('é'::name || s)",
              "upper(('é'::name)::text) || s",
              "upper(('{é}'::name[])[1] || s)",
              "upper(nullif(s, t COLLATE \"C\"))")
          .forEach(unicode::assertAgrees);
      for (String sql :
          List.of(
              "SELECT upper(x || (s COLLATE \"default\")) FROM (SELECT s, s COLLATE \"C\" AS x FROM samples) q",
              "SELECT upper(x || y) FROM (SELECT s COLLATE \"default\" AS x, s COLLATE \"C\" AS y FROM samples) q",
              "SELECT upper((SELECT s COLLATE \"C\") || (s COLLATE \"default\")) FROM samples",
              "SELECT upper(x), count(*) FROM (SELECT s COLLATE \"C\" AS x FROM samples) q GROUP BY x",
              "SELECT upper(lag(s, 1, 'é' COLLATE \"C\") OVER (ORDER BY id)) FROM samples")) {
        assertThat(unicode.oracle().assertAgrees(unicode.oracle().keep(sql, 1)).rows())
            .isNotEmpty();
      }
    }
  }
}
