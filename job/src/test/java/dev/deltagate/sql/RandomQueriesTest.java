package dev.deltagate.sql;

import static org.assertj.core.api.Assertions.assertThat;

import dev.deltagate.sql.Oracle.Answer;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

/**
 * Random queries give PostgreSQL's answer after each of some random transactions. The properties
 * {@code deltagate.queries} and {@code deltagate.seed} say how many, and from which seed on.
 */
class RandomQueriesTest {
  private static final int TRANSACTIONS = 6;

  /** Larger answers take long and show nothing new. */
  private static final int MAX_ROWS = 2000;

  private final List<String> differences = new ArrayList<>();
  private int tooLarge;
  private int answers;
  private int answersWithRows;

  @Test
  void agreeWithPostgres() throws SQLException {
    int count = Integer.getInteger("deltagate.queries", 200);
    long seed = Long.getLong("deltagate.seed", 0);
    int compared = 0;
    try (Oracle oracle = new Oracle(Lending.SCHEMA + "SET statement_timeout = '20s'")) {
      for (; compared < count; seed++) {
        compared += compare(oracle, seed) ? 1 : 0;
      }
    }
    System.out.printf(
        "%d queries, up to seed %d: %d answers, %d of them with rows, %d differences; %d more were past the limit on operators%n",
        compared, seed, answers, answersWithRows, differences.size(), tooLarge);
    assertThat(differences).isEmpty();
    assertThat(tooLarge).isLessThanOrEqualTo(2 + count / 50);
    assertThat(answersWithRows).isGreaterThan(answers / 2);
  }

  /** Returns false for a query that PostgreSQL itself rejects, or that is past our limits. */
  private boolean compare(Oracle oracle, long seed) {
    String sql = new QueryGenerator(seed).next();
    Lending data = new Lending(seed);
    oracle.execute(data.refill());
    Answer expected = oracle.rerun(sql);
    if (expected.failed() || expected.rows().size() > MAX_ROWS) {
      return false;
    }
    try {
      Oracle.Kept query = oracle.keep(sql, seed);
      for (int step = 0; step <= TRANSACTIONS && !expected.failed(); step++) {
        assertThat(query.catchUp().byValue())
            .as("after %d transactions", step)
            .isEqualTo(expected.byValue());
        answers++;
        answersWithRows += expected.rows().isEmpty() ? 0 : 1;
        oracle.execute(data.transaction());
        expected = oracle.rerun(sql);
      }
    } catch (RuntimeException | AssertionError difference) {
      if (String.valueOf(difference.getMessage()).contains("the query is too large")) {
        tooLarge++;
        return false;
      }
      differences.add("seed " + seed + ": " + sql + "\n" + difference + "\n");
    }
    return true;
  }
}
