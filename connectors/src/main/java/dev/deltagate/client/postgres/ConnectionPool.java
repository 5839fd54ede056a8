package dev.deltagate.client.postgres;

import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.Semaphore;
import org.jspecify.annotations.Nullable;

/**
 * The few connections that all writers of one JVM share for one login. A writer borrows one for a
 * transaction, and writers wait their turn in order.
 *
 * <p>A borrower must not wait for other writers, since they may be waiting for its connection. One
 * that will, as when the rest of its batch is still upstream, needs {@link #tryReserve} first. At
 * most half of the connections can be reserved, so the others always come back.
 */
public final class ConnectionPool implements AutoCloseable {
  public static final int MAX_CONNECTIONS = 8;

  private static final String TOO_MANY_CONNECTIONS = "53300";

  /** Also guards each pool's count of users. */
  private static final Map<Key, ConnectionPool> POOLS = new HashMap<>();

  private final Key key;
  private final Semaphore turns = new Semaphore(MAX_CONNECTIONS, true);
  private final Deque<Connection> idle = new ArrayDeque<>();
  private int size = MAX_CONNECTIONS;
  private int reserved;
  private int users;

  private record Key(long login, Map<String, String> settings) {}

  private ConnectionPool(Key key) {
    this.key = key;
  }

  /**
   * The pool for this login. Each caller closes it once, and the last one ends its connections.
   *
   * @param settings as for {@link SessionSettings#set}
   */
  public static ConnectionPool open(Endpoint endpoint, Map<String, String> settings) {
    Key key = new Key(endpoint.loginDigest(), settings);
    synchronized (POOLS) {
      ConnectionPool pool = POOLS.computeIfAbsent(key, ConnectionPool::new);
      pool.users++;
      return pool;
    }
  }

  /**
   * Waits for a connection, whose auto-commit is off. It must go to {@link #giveBack} or {@link
   * #discard}.
   *
   * @param endpoint the borrower's own, whose password is read again for a new connection
   */
  public Connection borrow(Endpoint endpoint) throws SQLException {
    while (true) {
      awaitTurn();
      try {
        Connection spare = takeIdle();
        return spare != null ? spare : connect(endpoint);
      } catch (SQLException | RuntimeException e) {
        boolean full =
            e instanceof SQLException error
                && ServerErrors.state(error).equals(TOO_MANY_CONNECTIONS);
        if (full && shrink()) {
          continue;
        }
        Connection returnedMeanwhile = full ? takeIdle() : null;
        if (returnedMeanwhile != null) {
          return returnedMeanwhile;
        }
        turns.release();
        throw e;
      }
    }
  }

  private void awaitTurn() throws SQLException {
    try {
      turns.acquire();
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new SQLException("stopped while waiting for a connection", "57014", e);
    }
  }

  private Connection connect(Endpoint endpoint) throws SQLException {
    Connection connection = endpoint.connect();
    try {
      SessionSettings.set(connection, key.settings());
      connection.setAutoCommit(false);
      return connection;
    } catch (SQLException e) {
      connection.close();
      throw e;
    }
  }

  private synchronized @Nullable Connection takeIdle() {
    return idle.pollFirst();
  }

  /** Gives up the caller's turn for good, unless it is the last one that is not reserved. */
  private synchronized boolean shrink() {
    if (size - 1 <= reserved) {
      return false;
    }
    size--;
    return true;
  }

  /** Takes back a connection whose transaction has ended. */
  public synchronized void giveBack(Connection connection) {
    idle.addFirst(connection);
    turns.release();
  }

  /** Closes a borrowed connection, which rolls back its transaction. */
  public void discard(Connection connection) throws SQLException {
    try {
      connection.close();
    } finally {
      turns.release();
    }
  }

  /** Whether the caller may keep a connection while it waits, until it calls {@link #unreserve}. */
  public synchronized boolean tryReserve() {
    if (reserved >= size / 2) {
      return false;
    }
    reserved++;
    return true;
  }

  public synchronized void unreserve() {
    reserved--;
  }

  @Override
  public void close() throws SQLException {
    synchronized (POOLS) {
      if (--users > 0) {
        return;
      }
      POOLS.remove(key);
    }
    for (Connection spare = takeIdle(); spare != null; spare = takeIdle()) {
      spare.close();
    }
  }
}
