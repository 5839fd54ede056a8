package dev.deltagate.sql.bind;

import static org.assertj.core.api.Assertions.assertThat;

import dev.deltagate.problem.Problem;
import dev.deltagate.sql.SqlCompiler;
import dev.deltagate.testing.TestDatabase;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class LocaleWarningsTest {
  private static List<String> warnings(TestDatabase database, String sql) {
    return new SqlCompiler(Map.of("db", database.catalog()))
        .compile(sql, null).warnings().stream().map(Problem::message).toList();
  }

  @Test
  void aFieldWithItsOwnCollationIsAnnouncedWhereItsTypeIsUsed() {
    try (TestDatabase database = TestDatabase.create()) {
      database.execute(
          "CREATE TYPE label AS (code text COLLATE \"C\", title text); CREATE TABLE t (id int PRIMARY KEY, labels label[], v text)");
      for (String sql :
          List.of(
              "SELECT id, upper((labels[1]).code) FROM t",
              "SELECT id, upper((NULL::label).code || v) FROM t")) {
        assertThat(warnings(database, sql)).singleElement().asString().contains("field label.code");
      }
      assertThat(warnings(database, "SELECT id, v FROM t")).isEmpty();
    }
  }

  @Test
  void aClassThatDependsOnTheServersTablesIsAnnouncedUnderALocale() {
    try (TestDatabase database =
        TestDatabase.create(TestDatabase.sharedServer(), "TEMPLATE template0 LOCALE 'C.utf8'")) {
      database.execute(
          "CREATE TABLE t (id int PRIMARY KEY, v text); CREATE VIEW loud AS SELECT id FROM t WHERE v ~ '^[[:upper:]]+$'");

      assertThat(warnings(database, "SELECT id FROM loud"))
          .singleElement()
          .asString()
          .contains("[:upper:]");
      assertThat(warnings(database, "SELECT id FROM t WHERE v ~ '[[:digit:]]'")).isEmpty();
    }
  }
}
