package dev.deltagate.sql;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assertions.assertAll;

import dev.deltagate.client.postgres.Sql;
import dev.deltagate.sql.collation.LocaleServer;
import dev.deltagate.sql.collation.RandomTexts;
import dev.deltagate.sql.collation.Repertoire;
import dev.deltagate.testing.TestDatabase;
import java.sql.SQLException;
import java.util.List;
import java.util.Random;
import java.util.StringJoiner;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/**
 * Compares random queries over several collations with PostgreSQL, while random strings come and
 * go. {@code -Ddeltagate.queries} sets how many, and {@code -Ddeltagate.seed} chooses others.
 */
class RandomCollationsTest {
  private static final int QUERIES = Integer.getInteger("deltagate.queries", 25);
  private static final long SEED = Long.getLong("deltagate.seed", 1);
  private static final int ROWS = 30;
  private static final int TRANSACTIONS = 3;

  @Test
  void inAnEnglishLibcDatabase() throws SQLException {
    try (LocaleServer server = new LocaleServer("en_US")) {
      assertQueriesAgree(server.database("en_US"), SEED);
    }
  }

  @Test
  void inAnIcuDatabase() throws SQLException {
    String options = "TEMPLATE template0 LOCALE 'C.utf8' LOCALE_PROVIDER icu ICU_LOCALE 'fr'";
    assertQueriesAgree(TestDatabase.create(TestDatabase.sharedServer(), options), -SEED);
  }

  private static void assertQueriesAgree(TestDatabase database, long seed) throws SQLException {
    try (SqlOracle oracle = new SqlOracle(database, CollatedQueryGenerator.SCHEMA)) {
      Random random = new Random(seed);
      List<SqlOracle.Kept> kept =
          Stream.generate(new CollatedQueryGenerator(random)::query)
              .limit(QUERIES)
              .map(sql -> oracle.keep(sql, seed))
              .toList();
      for (int transaction = 0; transaction < TRANSACTIONS; transaction++) {
        oracle.execute(
            "DELETE FROM t WHERE id % 3 = " + transaction + "; " + insert(transaction, random));
        assertAll(
            "seed " + SEED,
            kept.stream()
                .map(
                    query ->
                        () ->
                            assertThat(oracle.assertAgrees(query).error())
                                .as(query.sql())
                                .isEmpty()));
      }
    }
  }

  private static String insert(int transaction, Random random) {
    List<String> texts =
        RandomTexts.of(
            List.of(Repertoire.ASCII, Repertoire.LATIN, Repertoire.CYRILLIC), ROWS, random);
    Supplier<String> text =
        () ->
            random.nextInt(12) == 0 ? "NULL" : Sql.literal(texts.get(random.nextInt(texts.size())));
    StringJoiner rows = new StringJoiner(", ", "INSERT INTO t VALUES ", "");
    for (int i = 0; i < ROWS; i++) {
      rows.add(
          "(%d, %d, %s, left(%s, 6), ARRAY[%s], %s, %s, %s)"
              .formatted(
                  transaction * ROWS + i,
                  random.nextInt(4),
                  text.get(),
                  text.get(),
                  text.get(),
                  text.get(),
                  text.get(),
                  text.get()));
    }
    return rows.toString();
  }
}
