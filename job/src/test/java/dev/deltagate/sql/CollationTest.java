package dev.deltagate.sql;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assertions.assertAll;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.ibm.icu.text.Collator;
import dev.deltagate.client.postgres.Sql;
import dev.deltagate.problem.Problem;
import dev.deltagate.sql.collation.LocaleServer;
import dev.deltagate.sql.collation.RandomTexts;
import dev.deltagate.sql.collation.Repertoire;
import dev.deltagate.testing.TestDatabase;
import java.sql.SQLException;
import java.util.List;
import java.util.Locale;
import java.util.Random;
import java.util.StringJoiner;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.Test;

/** Text is ordered as the server orders it, wherever a query depends on its order. */
class CollationTest {
  private static final LocaleServer LIBC = new LocaleServer("en_US", "sv_SE", "cs_CZ");
  private static final String ICU_DATABASE =
      "TEMPLATE template0 LOCALE 'C.utf8' LOCALE_PROVIDER icu ICU_LOCALE 'en-US'";
  private static final String NAMES =
      """
      CREATE TABLE people (id int PRIMARY KEY, name text, data jsonb);
      INSERT INTO people VALUES (1, 'Zoe'), (2, 'aaron'), (3, 'Bob'), (4, 'Émile'), (5, 'Carl'), (6, 'Dana');
      """;
  private static final String FIRST_THREE = "SELECT name FROM people ORDER BY name LIMIT 3";
  private static final List<Repertoire> GROUPS =
      List.of(Repertoire.ASCII, Repertoire.LATIN, Repertoire.GREEK, Repertoire.CYRILLIC);
  private static final int ROWS = 60;
  private static final int TRANSACTIONS = 3;

  @AfterAll
  static void stop() {
    LIBC.close();
  }

  private static List<String> warnings(SqlOracle oracle, String sql) {
    return oracle.compile(sql).warnings().stream().map(Problem::message).toList();
  }

  private static List<String> agreedRows(SqlOracle oracle, String sql) {
    return oracle.assertAgrees(oracle.keep(sql, 1)).rows();
  }

  /** Keeps the listed queries while random strings come and go. */
  private static void assertQueriesAgree(TestDatabase database, String setup, String collate)
      throws SQLException {
    String table =
        """
        CREATE EXTENSION citext;
        CREATE TABLE t (id int PRIMARY KEY, g int, a text %1$s, b varchar(20) %1$s, padded char(8) %1$s,
          caseless citext %1$s, tags text[] %1$s, plain text COLLATE "C",
          derived text %1$s GENERATED ALWAYS AS (plain || 'x') STORED,
          raw text COLLATE "C" GENERATED ALWAYS AS (a || 'x') STORED);
        CREATE VIEW firsts AS SELECT id, a FROM t ORDER BY a, id LIMIT 9;
        CREATE TYPE pair AS (word text, n int);
        CREATE DOMAIN swedish AS text COLLATE "sv-x-icu";
        CREATE FUNCTION plain_of(wanted int) RETURNS text LANGUAGE sql STABLE AS 'SELECT plain FROM t WHERE id = wanted';
        CREATE FUNCTION plains() RETURNS TABLE (word text) LANGUAGE sql STABLE AS 'SELECT plain FROM t';
        CREATE FUNCTION is_early(x text, unused text) RETURNS bool LANGUAGE sql IMMUTABLE AS $$SELECT x < 'b'$$;
        CREATE FUNCTION is_before(x text, y text) RETURNS bool LANGUAGE plpgsql IMMUTABLE AS 'BEGIN RETURN x < y; END';
        CREATE FUNCTION echo(x text) RETURNS text LANGUAGE plpgsql IMMUTABLE AS 'BEGIN RETURN x; END';
        CREATE FUNCTION has_early(x text[]) RETURNS bool LANGUAGE plpgsql IMMUTABLE AS 'BEGIN RETURN x[1] < ''b''; END';
        CREATE AGGREGATE earliest(text) (sfunc = text_smaller, stype = text)
        """;
    try (SqlOracle oracle = new SqlOracle(database, setup + table.formatted(collate))) {
      Random random = new Random(Long.getLong("deltagate.seed", 1));
      List<SqlOracle.Kept> kept =
          SqlOracle.entries("/sql/collated.sql").stream().map(sql -> oracle.keep(sql, 1)).toList();
      for (int transaction = 0; transaction < TRANSACTIONS; transaction++) {
        oracle.execute(
            "DELETE FROM t WHERE id % 3 = " + transaction + "; " + insert(transaction, random));
        assertAll(
            kept.stream()
                .map(
                    query ->
                        () ->
                            assertThat(oracle.assertAgrees(query).rows())
                                .as(query.sql())
                                .isNotEmpty()));
      }
    }
  }

  private static String insert(int transaction, Random random) {
    List<String> texts = RandomTexts.of(GROUPS, ROWS, random);
    List<String> ascii = RandomTexts.of(List.of(Repertoire.ASCII), ROWS, random);
    StringJoiner rows = new StringJoiner(", ", "INSERT INTO t VALUES ", "");
    for (int i = 0; i < ROWS; i++) {
      rows.add(
          "(%d, %d, %s, %s, %s, %s, ARRAY[%s, %s], %s)"
              .formatted(
                  transaction * ROWS + i,
                  random.nextInt(4),
                  pick(texts, random),
                  pick(texts, random),
                  pick(texts, random),
                  pick(ascii, random),
                  pick(texts, random),
                  pick(texts, random),
                  pick(texts, random)));
    }
    return rows.toString();
  }

  private static String pick(List<String> texts, Random random) {
    return random.nextInt(12) == 0 ? "NULL" : Sql.literal(texts.get(random.nextInt(texts.size())));
  }

  @Test
  void queriesAgreeInAnEnglishLibcDatabase() throws SQLException {
    assertQueriesAgree(LIBC.database("en_US"), "", "");
  }

  @Test
  void queriesAgreeInAnIcuDatabase() throws SQLException {
    assertQueriesAgree(TestDatabase.create(TestDatabase.sharedServer(), ICU_DATABASE), "", "");
  }

  @Test
  void queriesAgreeOnColumnsWithACustomCollation() throws SQLException {
    assertQueriesAgree(
        TestDatabase.create(TestDatabase.sharedServer(), "TEMPLATE template0 LOCALE 'C.utf8'"),
        "CREATE SCHEMA \"Own\"; CREATE COLLATION \"Own\".\"nat?ural\" (provider = icu, locale = 'sv-u-kn-true');",
        "COLLATE \"Own\".\"nat?ural\"");
  }

  @Test
  void aLibcOrderSaysForWhichCharactersItHolds() throws SQLException {
    try (SqlOracle english = new SqlOracle(LIBC.database("en_US"), NAMES);
        SqlOracle swedish = new SqlOracle(LIBC.database("sv_SE"), NAMES);
        SqlOracle czech = new SqlOracle(LIBC.database("cs_CZ"), NAMES)) {
      assertThat(agreedRows(english, FIRST_THREE)).contains("{\"name\": \"aaron\"}");
      assertThat(warnings(english, FIRST_THREE))
          .singleElement()
          .asString()
          .startsWith("column people.name is ordered by its collation en_US.UTF-8")
          .contains("only for ASCII, accented Latin,");
      assertThat(warnings(swedish, FIRST_THREE))
          .singleElement()
          .asString()
          .contains("only for ASCII,")
          .doesNotContain("accented Latin");
      assertThat(warnings(czech, FIRST_THREE))
          .containsExactly(
              "column people.name is ordered by code point, not by its collation cs_CZ.UTF-8");
    }
  }

  @Test
  void anIcuOrderIsAnnouncedOnlyIfTheServerHasAnotherVersion() throws SQLException {
    try (SqlOracle oracle =
        new SqlOracle(NAMES + "ALTER TABLE people ALTER name TYPE text COLLATE \"en-x-icu\"")) {
      String ours = Collator.getInstance(Locale.ENGLISH).getVersion().toString();
      String theirs =
          oracle.column("SELECT collversion FROM pg_collation WHERE collname = 'en-x-icu'").get(0);

      assertThat(agreedRows(oracle, FIRST_THREE)).contains("{\"name\": \"aaron\"}");
      assertThat(warnings(oracle, FIRST_THREE))
          .hasSize(ours.equals(theirs + ".0.0") ? 0 : 1)
          .allMatch(warning -> warning.contains("only for ASCII, accented Latin,"));
    }
  }

  @Test
  void aCollateClauseIsLookedUp() throws SQLException {
    String collations =
        """
        CREATE COLLATION strict_one (provider = icu, locale = 'de-u-co-phonebk');
        CREATE COLLATION bytes FROM "C";
        CREATE COLLATION "loose-x-icu" (provider = icu, locale = 'und-u-ks-level2', deterministic = false)
        """;
    try (SqlOracle oracle = new SqlOracle(NAMES + collations)) {
      String equal = "SELECT id FROM people WHERE name = 'bob' COLLATE %s";
      String top = "SELECT name FROM people ORDER BY name COLLATE %s LIMIT 3";

      assertThat(warnings(oracle, equal.formatted("strict_one"))).isEmpty();
      assertThat(agreedRows(oracle, top.formatted("public.strict_one"))).hasSize(3);
      assertThat(warnings(oracle, top.formatted("bytes"))).isEmpty();
      assertThat(agreedRows(oracle, top.formatted("bytes"))).hasSize(3);
      assertThat(warnings(oracle, equal.formatted("\"loose-x-icu\"")))
          .singleElement()
          .asString()
          .contains("nondeterministic");
      assertThat(agreedRows(oracle, top.formatted("\"loose-x-icu\""))).hasSize(3);
      assertThat(warnings(oracle, top.formatted("\"loose-x-icu\"")))
          .anyMatch(warning -> warning.contains("calls equal are ordered by their bytes"));
    }
  }

  @Test
  void aNameIsLookedUpInItsSchemaOrAlongTheSearchPath() throws SQLException {
    String collations =
        """
        CREATE SCHEMA other; CREATE COLLATION other.own (provider = icu, locale = 'sv');
        CREATE COLLATION own (provider = icu, locale = 'en')
        """;
    try (SqlOracle oracle = new SqlOracle(NAMES + collations)) {
      String before = "SELECT id FROM people WHERE name < 'ä' COLLATE ";

      assertThat(agreedRows(oracle, before + "other.own")).hasSize(6);
      assertThat(agreedRows(oracle, before + "own")).isEmpty();
    }
  }

  @Test
  void twoColumnsWithDifferentCollationsCannotBeOrdered() throws SQLException {
    String table =
        "CREATE TABLE t (id int PRIMARY KEY, a text COLLATE \"en-x-icu\", b text COLLATE \"sv-x-icu\"); INSERT INTO t VALUES (1, 'z', 'ä')";
    try (SqlOracle oracle = new SqlOracle(table)) {
      for (String test : List.of("a < b", "a || b < 'x'")) {
        String sql = "SELECT id FROM t WHERE " + test;
        assertThat(oracle.rerun(sql).error()).contains("could not determine which collation");
        assertThatThrownBy(() -> oracle.compile(sql))
            .hasMessageContaining("could not determine which collation");
      }
      assertThat(
              agreedRows(oracle, "SELECT a || b AS both FROM t WHERE a < b COLLATE \"sv-x-icu\""))
          .hasSize(1);
    }
  }

  @Test
  void aSetOfTextThatLosesItsCollationIsAnnounced() throws SQLException {
    String function =
        """
        ALTER TABLE people ALTER name TYPE text COLLATE "en-x-icu";
        CREATE FUNCTION names() RETURNS SETOF text LANGUAGE sql STABLE AS 'SELECT name FROM people'
        """;
    try (SqlOracle oracle = new SqlOracle(NAMES + function)) {
      assertThat(warnings(oracle, "SELECT name FROM names() name ORDER BY name LIMIT 3"))
          .singleElement()
          .asString()
          .startsWith("function names returns column people.name under another collation");
    }
  }

  @Test
  void aCollationsOwnRulesAreFollowed() throws SQLException {
    try (SqlOracle oracle =
        new SqlOracle(TestDatabase.create(TestDatabase.sharedServer(), ICU_DATABASE), NAMES)) {
      assumeTrue(oracle.database().majorVersion() >= 16, "ICU rules need PostgreSQL 16");
      oracle.execute(
          """
          CREATE COLLATION z_first (provider = icu, locale = 'en-US', rules = '&[before 1] a < z <<< Z');
          ALTER TABLE people ALTER name TYPE text COLLATE z_first
          """);

      assertThat(agreedRows(oracle, FIRST_THREE)).contains("{\"name\": \"Zoe\"}");
    }
  }

  @Test
  void textInsideJsonbIsAnnounced() throws SQLException {
    try (SqlOracle oracle =
        new SqlOracle(TestDatabase.create(TestDatabase.sharedServer(), ICU_DATABASE), NAMES)) {
      for (String key : List.of("data", "ROW(name COLLATE \"C\", data)")) {
        assertThat(warnings(oracle, "SELECT id FROM people ORDER BY " + key + " LIMIT 1"))
            .singleElement()
            .asString()
            .contains("by code point inside jsonb");
      }
    }
  }

  @Test
  void aCollationThatTheServerCannotBeAskedAboutIsAnnounced() throws SQLException {
    String hidden =
        """
        CREATE SCHEMA hidden; CREATE COLLATION hidden.own (provider = icu, locale = 'en');
        ALTER TABLE people ALTER name TYPE text COLLATE hidden.own;
        SET ROLE pg_monitor
        """;
    TestDatabase latin1 =
        TestDatabase.create(
            TestDatabase.sharedServer(),
            "TEMPLATE template0 ENCODING 'LATIN1' LOCALE_PROVIDER icu ICU_LOCALE 'en'");
    try (SqlOracle withoutUsage = new SqlOracle(NAMES + hidden);
        SqlOracle notUtf8 = new SqlOracle(latin1, NAMES)) {
      for (SqlOracle oracle : List.of(withoutUsage, notUtf8)) {
        assertThat(warnings(oracle, FIRST_THREE))
            .containsExactly(
                "column people.name is ordered by code point, not by its collation en-x-icu");
      }
    }
  }
}
