package dev.deltagate.client.postgres;

import java.sql.Array;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.sql.Types;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;

/** Runs statements whose parameters are text, and quotes what cannot be a parameter. */
public final class Sql {
  private Sql() {}

  /** Makes something of the result's current row. */
  public interface RowReader<T> {
    T read(ResultSet row) throws SQLException;
  }

  /** Runs statements exactly as they are written. */
  public static void execute(Connection connection, String sql) throws SQLException {
    SessionSettings.beforeStatement(connection);
    try (Statement statement = connection.createStatement()) {
      statement.setEscapeProcessing(false);
      statement.execute(sql);
    }
  }

  /** Prepares a statement of a connection whose auto-commit is off. */
  public static PreparedStatement prepare(Connection connection, String sql) throws SQLException {
    SessionSettings.beforeStatement(connection);
    return connection.prepareStatement(sql);
  }

  /** Runs a query. The server gives each parameter the type that its place calls for. */
  public static <T> List<T> list(
      Connection connection, String sql, RowReader<T> reader, String... parameters)
      throws SQLException {
    SessionSettings.beforeStatement(connection);
    // Statements that are sent together share a transaction, and so its settings.
    String settings = SessionSettings.forNewTransaction(connection);
    try (PreparedStatement statement =
        connection.prepareStatement(settings.isEmpty() ? sql : settings + "; " + sql)) {
      for (int i = 0; i < parameters.length; i++) {
        statement.setObject(i + 1, parameters[i], Types.OTHER);
      }
      List<T> rows = new ArrayList<>();
      statement.execute();
      if (!settings.isEmpty()) {
        statement.getMoreResults();
      }
      try (ResultSet result = statement.getResultSet()) {
        while (result.next()) {
          rows.add(reader.read(result));
        }
      }
      return rows;
    }
  }

  public static <T> Optional<T> first(
      Connection connection, String sql, RowReader<T> reader, String... parameters)
      throws SQLException {
    return list(connection, sql, reader, parameters).stream().findFirst();
  }

  /** The first column of each row. */
  public static List<String> texts(Connection connection, String sql, String... parameters)
      throws SQLException {
    return list(connection, sql, row -> row.getString(1), parameters);
  }

  /** The value of a query that has one row and one column. */
  public static String text(Connection connection, String sql, String... parameters)
      throws SQLException {
    return first(connection, sql, row -> row.getString(1), parameters).orElseThrow();
  }

  /** Whether a query of one boolean has a row, and it is true. */
  public static boolean holds(Connection connection, String sql, String... parameters)
      throws SQLException {
    return first(connection, sql, row -> row.getBoolean(1), parameters).orElse(false);
  }

  /** A column of type {@code text[]}; empty if it is NULL. */
  public static List<String> array(ResultSet row, String column) throws SQLException {
    Array array = row.getArray(column);
    return array == null ? List.of() : List.of((String[]) array.getArray());
  }

  /** Numbers, or their digits, as the text of an array to be passed as a parameter. */
  public static String numbers(Collection<?> numbers) {
    return numbers.stream().map(String::valueOf).collect(Collectors.joining(",", "{", "}"));
  }

  /** Something to do with the database. */
  public interface Work<T> {
    T run() throws SQLException;
  }

  /** Does the work in one transaction, with these modes of {@code BEGIN}. */
  public static <T> T transaction(Connection connection, String modes, Work<T> work)
      throws SQLException {
    execute(connection, "BEGIN " + (modes.isEmpty() ? "ISOLATION LEVEL READ COMMITTED" : modes));
    try {
      SessionSettings.applyToTransaction(connection);
      T result = work.run();
      execute(connection, "COMMIT");
      return result;
    } catch (SQLException | RuntimeException e) {
      try {
        execute(connection, "ROLLBACK");
      } catch (SQLException alsoFailed) {
        e.addSuppressed(alsoFailed);
      }
      throw e;
    }
  }

  /** Runs statements in a transaction of their own, which has the connection's settings. */
  public static void executeInTransaction(Connection connection, String sql) throws SQLException {
    transaction(
        connection,
        "",
        () -> {
          execute(connection, sql);
          return sql;
        });
  }

  public static int majorVersion(Connection connection) throws SQLException {
    return connection.getMetaData().getDatabaseMajorVersion();
  }

  /** Names the cluster and database, whichever address reached it. */
  public static String databaseIdentity(Connection connection) throws SQLException {
    return text(
        connection,
        "SELECT system_identifier || '/' || current_database() FROM pg_control_system()");
  }

  public static String identifier(String name) {
    return '"' + name.replace("\"", "\"\"") + '"';
  }

  public static String identifier(String schema, String name) {
    return identifier(schema) + "." + identifier(name);
  }

  /** Quoted names with commas between. */
  public static String identifiers(List<String> names) {
    return names.stream().map(Sql::identifier).collect(Collectors.joining(", "));
  }

  /** A string constant; every connection has {@code standard_conforming_strings} on. */
  public static String literal(String text) {
    return "'" + text.replace("'", "''") + "'";
  }
}
