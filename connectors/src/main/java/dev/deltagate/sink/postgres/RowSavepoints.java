package dev.deltagate.sink.postgres;

import dev.deltagate.client.postgres.ServerErrors;
import dev.deltagate.model.delta.Delta;
import dev.deltagate.sink.Bisection;
import dev.deltagate.sink.DeadLetters;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Savepoint;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;

/** Isolates the rows that the server rejects, without losing the rest of the transaction. */
final class RowSavepoints {
  /**
   * The SQLSTATEs that blame a row: a data exception, a violated constraint or check option, a
   * value too large for an index, and an exception that a trigger has raised.
   */
  private static final Pattern ABOUT_A_ROW = Pattern.compile("(22|23|44)...|54000|P0001");

  /** Runs the statements for some rows. */
  @FunctionalInterface
  interface Statements {
    void run(List<Integer> indexes) throws SQLException;
  }

  private RowSavepoints() {}

  /** Applies the delta's records at these indexes, and makes dead letters of the rejected ones. */
  static void apply(
      Connection connection,
      Delta delta,
      List<Integer> indexes,
      Statements statements,
      DeadLetters deadLetters)
      throws SQLException, IOException {
    for (Bisection.Rejected<Integer> rejected :
        Bisection.<Integer, SQLException>send(
            indexes, some -> attempt(connection, some, statements))) {
      deadLetters.reject(delta, rejected.item(), rejected.reason());
    }
  }

  private static Optional<String> attempt(
      Connection connection, List<Integer> indexes, Statements statements) throws SQLException {
    Savepoint before = connection.setSavepoint();
    Optional<String> reason = Optional.empty();
    try {
      statements.run(indexes);
    } catch (SQLException e) {
      if (!ABOUT_A_ROW.matcher(ServerErrors.state(e)).matches()) {
        throw e;
      }
      connection.rollback(before);
      reason = Optional.of(ServerErrors.message(e));
    }
    connection.releaseSavepoint(before);
    return reason;
  }
}
