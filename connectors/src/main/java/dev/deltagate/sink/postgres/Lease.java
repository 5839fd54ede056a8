package dev.deltagate.sink.postgres;

import static java.util.Objects.requireNonNull;

import dev.deltagate.client.postgres.ConnectionPool;
import dev.deltagate.client.postgres.Endpoint;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** One writer's use of the shared connections: the one that it has borrowed, if any. */
final class Lease implements AutoCloseable {
  /**
   * Commits must be durable, since a checkpoint relies on them. Sequential scans are discouraged,
   * since a new table has no statistics yet and the planner would choose them. A writer that waits
   * for a lock gives its connection up after a while, since other sinks may need it.
   */
  private static final Map<String, String> SETTINGS =
      Map.of(
          "lock_timeout",
          PostgresSink.LOCK_TIMEOUT,
          "enable_seqscan",
          "'off'",
          "synchronous_commit",
          "coalesce(nullif(pg_catalog.current_setting('synchronous_commit'), 'off'), 'on')");

  private final Endpoint endpoint;
  private final ConnectionPool pool;
  private volatile @Nullable Connection connection;

  Lease(Endpoint endpoint) {
    this.endpoint = endpoint;
    this.pool = ConnectionPool.open(endpoint, SETTINGS);
  }

  /** Waits for a connection, unless the writer has one. */
  void begin() throws SQLException {
    if (connection == null) {
      connection = pool.borrow(endpoint);
    }
  }

  boolean isActive() {
    return connection != null;
  }

  Connection connection() {
    return requireNonNull(connection, "the writer is outside a transaction");
  }

  /**
   * Commits, and gives the connection back. A writer whose job has ended must not, since its claim
   * would fence off the next job's writer.
   */
  void commit() throws SQLException {
    if (Thread.currentThread().isInterrupted()) {
      throw new SQLException("the job has ended", "57014");
    }
    Connection borrowed = connection();
    borrowed.commit();
    connection = null;
    pool.giveBack(borrowed);
  }

  /** Cuts the borrowed connection, from any thread. */
  void abort() {
    Connection borrowed = connection;
    try {
      if (borrowed != null) {
        borrowed.abort(Runnable::run);
      }
    } catch (SQLException e) {
      // The connection is gone already.
    }
  }

  @Override
  public void close() throws SQLException {
    Connection borrowed = connection;
    connection = null;
    try (pool) {
      if (borrowed != null) {
        pool.discard(borrowed);
      }
    }
  }
}
