package dev.deltagate.client.postgres;

import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Semaphore;
import org.jspecify.annotations.Nullable;

/**
 * The few connections that all writers of one JVM share for one login. A writer borrows one for a
 * transaction, and writers wait their turn in order.
 */
public final class ConnectionPool implements AutoCloseable {
  public static final int MAX_CONNECTIONS = 8;

  private static final String TOO_MANY_CONNECTIONS = "53300";

  /** Also guards each pool's count of users. */
  private static final Map<Key, ConnectionPool> POOLS = new HashMap<>();

  private final Key key;
  private final Semaphore turns = new Semaphore(MAX_CONNECTIONS, true);

  /** Logins go one at a time, since the server may refuse all of several that overlap. */
  private final Semaphore login = new Semaphore(1, true);

  private final Deque<Connection> idle = new ArrayDeque<>();
  private int turnCount = MAX_CONNECTIONS;

  private int open;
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
      acquire(turns);
      try {
        Connection spare = takeIdle();
        return spare != null ? spare : takeIdleOrConnect(endpoint);
      } catch (SQLException | RuntimeException e) {
        if (!(e instanceof SQLException error && isTooMany(error) && makeDoWithOpen())) {
          turns.release();
          throw e;
        }
      }
    }
  }

  private static void acquire(Semaphore semaphore) throws SQLException {
    try {
      semaphore.acquire();
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new SQLException("stopped while waiting for a connection", "57014", e);
    }
  }

  private static boolean isTooMany(SQLException error) {
    return ServerErrors.state(error).equals(TOO_MANY_CONNECTIONS);
  }

  private Connection takeIdleOrConnect(Endpoint endpoint) throws SQLException {
    acquire(login);
    try {
      Connection spare = takeIdle();
      return spare != null ? spare : connect(endpoint);
    } finally {
      login.release();
    }
  }

  private Connection connect(Endpoint endpoint) throws SQLException {
    Connection connection = endpoint.connect();
    try {
      SessionSettings.set(connection, key.settings());
      connection.setAutoCommit(false);
    } catch (SQLException e) {
      connection.close();
      throw e;
    }
    synchronized (this) {
      open++;
    }
    return connection;
  }

  private synchronized @Nullable Connection takeIdle() {
    return idle.pollFirst();
  }

  /**
   * Ends the turn of a borrower whose login was refused, if there is a connection that it can wait
   * for. A turn for which there is no connection is given up until a connection is discarded.
   */
  private synchronized boolean makeDoWithOpen() {
    if (open == 0) {
      return false;
    }
    if (turnCount > open) {
      turnCount--;
    } else {
      turns.release();
    }
    return true;
  }

  /** Takes back a connection whose transaction has ended. */
  public void giveBack(Connection connection) {
    addIdle(connection);
    turns.release();
  }

  /**
   * Closes a borrowed connection, which rolls back its transaction. The idle ones go too, since
   * whatever broke this one, such as a restart of the server, has probably broken them.
   */
  public void discard(Connection connection) throws SQLException {
    List<Connection> closing = new ArrayList<>(List.of(connection));
    synchronized (this) {
      closing.addAll(idle);
      idle.clear();
      open -= closing.size();
      turns.release(1 + MAX_CONNECTIONS - turnCount);
      turnCount = MAX_CONNECTIONS;
    }
    for (Connection each : closing) {
      each.close();
    }
  }

  private synchronized void addIdle(Connection connection) {
    idle.addFirst(connection);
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
