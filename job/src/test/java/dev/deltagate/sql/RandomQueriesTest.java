package dev.deltagate.sql;

import static org.assertj.core.api.Assertions.assertThat;

import dev.deltagate.problem.DeltagateException;
import dev.deltagate.sql.SqlOracle.Answer;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

/**
 * Random queries give PostgreSQL's answer or error after each of some random transactions. The
 * properties {@code deltagate.queries} and {@code deltagate.seed} say how many, and from which seed
 * on.
 */
class RandomQueriesTest {
  private static final int TRANSACTIONS = 6;

  /** Larger answers take long and show nothing new. */
  private static final int MAX_ROWS = 2000;

  private final List<String> differences = new ArrayList<>();
  private int tooLarge;
  private int refused;
  private int errors;
  private int earlyErrors;
  private int answers;
  private int answersWithRows;

  @Test
  void agreeWithPostgres() throws SQLException {
    int count = Integer.getInteger("deltagate.queries", 100);
    long seed = Long.getLong("deltagate.seed", 0);
    int compared = 0;
    try (SqlOracle oracle = new SqlOracle(Lending.WITH_FUNCTIONS)) {
      oracle.execute("SET statement_timeout = '20s'");
      for (; compared < count; seed++) {
        compared += compare(oracle, seed) ? 1 : 0;
      }
    }
    System.out.printf(
        "%d queries, up to seed %d: %d answers, %d of them with rows and %d errors (%d only ours), %d differences; %d more were refused by both, and %d past the limit on operators%n",
        compared,
        seed,
        answers,
        answersWithRows,
        errors,
        earlyErrors,
        differences.size(),
        refused,
        tooLarge);
    assertThat(differences).isEmpty();
    assertThat(tooLarge).isLessThanOrEqualTo(2 + count / 50);
    assertThat(errors).isGreaterThanOrEqualTo(count / 50);
    assertThat(earlyErrors).isLessThanOrEqualTo(errors / 5);
    assertThat(answersWithRows).isGreaterThan(answers / 2);
  }

  /** Our errors also name the row that is to blame. */
  private static Answer withoutRowLabel(Answer answer) {
    return new Answer(answer.rows(), answer.error().replaceFirst(" \\(.*\\)$", ""));
  }

  /** Returns false for a query that both refuse, or that is past our limits. */
  private boolean compare(SqlOracle oracle, long seed) {
    String guarded = new QueryGenerator(seed).next();
    // Every other query loses its guards against division by zero.
    String sql = seed % 2 == 0 ? guarded : guarded.replace("/ nullif(", "/ coalesce(");
    Lending data = new Lending(seed);
    oracle.execute(data.refill());
    oracle.setClock(data.later());
    Answer expected = oracle.rerun(sql);
    if (expected.rows().size() > MAX_ROWS) {
      return false;
    }
    try {
      SqlOracle.Kept query = oracle.keep(sql, seed);
      for (int step = 0; step <= TRANSACTIONS; step++) {
        Answer actual = withoutRowLabel(query.catchUp());
        if (expected.failed() && !actual.failed() && !sql.equals(guarded)) {
          // PostgreSQL's plan met a bad row that the answer does not need.
          expected = oracle.rerun(guarded);
        }
        if (!expected.failed()
            && !sql.equals(guarded)
            && (sql.contains("(SELECT") || sql.contains(" BETWEEN "))
            && actual.error().equals("division by zero")) {
          // We compute an uncorrelated subquery even if PostgreSQL's plan never asks for it, and
          // test
          // a lower bound first where PostgreSQL starts with a cheaper upper one.
          earlyErrors++;
          expected = actual;
        }
        assertThat(actual.byValue())
            .as("after %d transactions", step)
            .isEqualTo(expected.byValue());
        answers++;
        answersWithRows += expected.rows().isEmpty() ? 0 : 1;
        errors += expected.failed() ? 1 : 0;
        oracle.execute(data.transaction());
        oracle.setClock(data.later());
        expected = oracle.rerun(sql);
      }
    } catch (RuntimeException | AssertionError difference) {
      String message = String.valueOf(difference.getMessage());
      if (message.contains("the query is too large")) {
        tooLarge++;
        return false;
      } else if (difference instanceof DeltagateException
          && expected.failed()
          && message.contains(expected.error())) {
        refused++;
        return false;
      }
      differences.add("seed " + seed + ": " + sql + "\n" + difference + "\n");
    }
    return true;
  }
}
