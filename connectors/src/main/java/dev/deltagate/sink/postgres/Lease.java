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
   * since a new table has no statistics yet and the planner would choose them.
   */
  private static final Map<String, String> SETTINGS =
      Map.of(
          "enable_seqscan",
          "'off'",
          "synchronous_commit",
          "coalesce(nullif(pg_catalog.current_setting('synchronous_commit'), 'off'), 'on')");

  private final Endpoint endpoint;
  private final ConnectionPool pool;
  private @Nullable Connection connection;
  private boolean reserved;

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

  /** Whether the writer may keep a connection while it waits for the rest of a batch. */
  boolean tryReserve() throws SQLException {
    reserved = reserved || pool.tryReserve(endpoint);
    return reserved;
  }

  boolean isActive() {
    return connection != null;
  }

  Connection connection() {
    return requireNonNull(connection, "the writer is outside a transaction");
  }

  /** Commits, and gives the connection back. */
  void commit() throws SQLException {
    connection().commit();
    pool.giveBack(connection());
    end();
  }

  private void end() {
    connection = null;
    if (reserved) {
      pool.unreserve();
      reserved = false;
    }
  }

  @Override
  public void close() throws SQLException {
    try (pool) {
      if (connection != null) {
        pool.discard(connection);
      }
    } finally {
      end();
    }
  }
}
