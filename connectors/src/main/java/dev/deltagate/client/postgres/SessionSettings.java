package dev.deltagate.client.postgres;

import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.WeakHashMap;
import java.util.stream.Collectors;
import org.postgresql.PGConnection;
import org.postgresql.core.BaseConnection;
import org.postgresql.core.TransactionState;

/**
 * The server settings that a connection works under. A connection that has a server process to
 * itself sets them once. Behind a pooler, the process serves other clients between our
 * transactions, so each transaction sets them for itself and no statement is prepared by name.
 */
public final class SessionSettings {
  /**
   * These make the server print each value in one way, and turn off any time limits that the role's
   * defaults impose.
   */
  private static final Map<String, String> USUAL =
      Map.ofEntries(
          Map.entry("TimeZone", "'UTC'"),
          Map.entry("DateStyle", "'ISO, MDY'"),
          Map.entry("IntervalStyle", "'postgres'"),
          Map.entry("extra_float_digits", "'3'"),
          Map.entry("bytea_output", "'hex'"),
          Map.entry("standard_conforming_strings", "'on'"),
          Map.entry("statement_timeout", "'0'"),
          Map.entry("lock_timeout", "'0'"),
          Map.entry("transaction_timeout", "'0'"),
          Map.entry("idle_in_transaction_session_timeout", "'0'"),
          Map.entry("idle_session_timeout", "'0'"),
          Map.entry("jit", "'off'"),
          Map.entry("default_transaction_isolation", "'read committed'"));

  private static final String SET =
      """
      SELECT pg_catalog.set_config(name, wanted, %b) FROM (VALUES %s) AS session (name, wanted)
      WHERE pg_catalog.current_setting(name, true) IS NOT NULL""";

  /** The settings of each open connection that may be pooled. */
  private static final Map<Connection, Map<String, String>> POOLED =
      Collections.synchronizedMap(new WeakHashMap<>());

  private SessionSettings() {}

  /**
   * Gives a new connection the usual settings, and finds out whether it may be pooled. A pooler or
   * proxy gives the driver a made-up process id, which differs from {@code pg_backend_pid()}. A WAL
   * sender is never shared, whatever lies in between.
   */
  static void establish(Connection connection, boolean replication) throws SQLException {
    PGConnection driver = connection.unwrap(PGConnection.class);
    int threshold = driver.getPrepareThreshold();
    driver.setPrepareThreshold(0);
    boolean exclusive =
        replication
            ? Sql.holds(
                connection,
                "SELECT backend_type = 'walsender'"
                    + " FROM pg_catalog.pg_stat_get_activity(pg_catalog.pg_backend_pid())")
            : Sql.text(connection, "SELECT pg_catalog.pg_backend_pid()")
                .equals(Integer.toString(driver.getBackendPID()));
    if (exclusive) {
      driver.setPrepareThreshold(threshold);
    } else if (replication) {
      throw new SQLException("the connection does not lead to a WAL sender", "0A000");
    } else {
      POOLED.put(connection, Map.of());
    }
    set(connection, USUAL);
  }

  /**
   * Changes settings from the next transaction on. Use this in place of {@code SET}.
   *
   * @param settings each value is an SQL expression
   */
  public static void set(Connection connection, Map<String, String> settings) throws SQLException {
    Map<String, String> earlier = POOLED.get(connection);
    if (earlier == null) {
      Sql.execute(connection, statement(settings, false));
    } else {
      Map<String, String> all = new LinkedHashMap<>(earlier);
      all.putAll(settings);
      POOLED.put(connection, all);
    }
  }

  /** Applies the settings to a transaction that has just begun, if the session lacks them. */
  public static void applyToTransaction(Connection connection) throws SQLException {
    Map<String, String> settings = POOLED.get(connection);
    if (settings != null) {
      Sql.execute(connection, statement(settings, true));
    }
  }

  /** With auto-commit off, starts the next transaction if it needs the settings. */
  static void beforeStatement(Connection connection) throws SQLException {
    if (!connection.getAutoCommit()) {
      String settings = forNewTransaction(connection);
      if (!settings.isEmpty()) {
        try (Statement statement = connection.createStatement()) {
          statement.execute("SET TRANSACTION ISOLATION LEVEL READ COMMITTED; " + settings);
        }
      }
    }
  }

  /** The query that must go first if a statement now would begin a transaction, or else empty. */
  static String forNewTransaction(Connection connection) throws SQLException {
    Map<String, String> settings = POOLED.get(connection);
    return settings != null
            && connection.unwrap(BaseConnection.class).getTransactionState()
                == TransactionState.IDLE
        ? statement(settings, true)
        : "";
  }

  private static String statement(Map<String, String> settings, boolean local) {
    return SET.formatted(
        local,
        settings.entrySet().stream()
            .map(setting -> "(" + Sql.literal(setting.getKey()) + ", " + setting.getValue() + ")")
            .collect(Collectors.joining(", ")));
  }
}
