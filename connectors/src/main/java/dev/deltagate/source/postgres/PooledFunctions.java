package dev.deltagate.source.postgres;

import dev.deltagate.client.postgres.ConnectionPool;
import dev.deltagate.client.postgres.ExpressionBatch;
import dev.deltagate.client.postgres.ServerErrors;
import dev.deltagate.model.catalog.FunctionServer;
import dev.deltagate.model.value.Row;
import dev.deltagate.problem.Problem;
import dev.deltagate.source.postgres.server.SourceOptions;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;

/** Computes a running job's expressions, over connections that the workers of a JVM share. */
final class PooledFunctions implements FunctionServer {
  /** Besides its meaning, this keeps the pool apart from a sink's that has the same login. */
  private static final Map<String, String> SETTINGS =
      Map.of("max_parallel_workers_per_gather", "'0'");

  private static final int SILENCE_LIMIT_MILLIS = 60_000;

  private final SourceOptions options;
  private final ConnectionPool pool;

  PooledFunctions(SourceOptions options) {
    this.options = options;
    this.pool = ConnectionPool.open(options.endpoint(), SETTINGS);
  }

  @Override
  public List<Answer> compute(String expression, int arguments, List<Row> rows) {
    try {
      try {
        return attempt(expression, arguments, rows);
      } catch (SQLException idleConnectionWasCut) {
        return attempt(expression, arguments, rows);
      }
    } catch (SQLException e) {
      // The job restarts. If DDL is the cause, the source then finds the plan outdated.
      Problem problem = ServerErrors.problem(options.endpoint(), e).about(options.subject());
      String message =
          problem.message()
              + " (in a function that a query has the server compute"
              + (ExpressionBatch.isAboutNames(e)
                  ? "; restore the function or the privilege, or stop and run again to hold only that query)"
                  : ")");
      throw new UncheckedIOException(message, new IOException(message, e));
    }
  }

  private List<Answer> attempt(String expression, int arguments, List<Row> rows)
      throws SQLException {
    Connection connection = pool.borrow(options.endpoint());
    try {
      connection.setNetworkTimeout(Runnable::run, SILENCE_LIMIT_MILLIS);
      List<Answer> answers = new ExpressionBatch(connection, expression, arguments).compute(rows);
      pool.giveBack(connection);
      return answers;
    } catch (SQLException | RuntimeException e) {
      pool.discard(connection);
      throw e;
    }
  }

  @Override
  public void close() {
    try {
      pool.close();
    } catch (SQLException e) {
      throw new UncheckedIOException(new IOException(e));
    }
  }
}
