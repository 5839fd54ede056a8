package dev.deltagate.client.postgres;

import dev.deltagate.model.catalog.FunctionServer;
import dev.deltagate.model.value.Row;
import dev.deltagate.model.value.SqlType;
import dev.deltagate.model.value.Value;
import dev.deltagate.model.value.ValueText;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.postgresql.util.ServerErrorMessage;

/**
 * Has the server compute one expression for many rows of arguments, in a transaction that is read
 * only. One bad row fails a whole statement, so rows that fail together are tried in smaller
 * groups.
 */
public final class ExpressionBatch {
  private static final int TIMEOUT_SECONDS = 10;
  private static final int GROUPS = 10;

  /** A row that times out alone is tried this often, in case the server was only busy. */
  private static final int ATTEMPTS = 3;

  private static final String CANCELLED = "57014";
  private static final String READ_ONLY = "25006";

  /** The inner query is fenced, so that the expression is computed once for each row. */
  private static final String QUERY =
      """
      SELECT CASE WHEN pg_catalog.num_nulls(answer) = 0 THEN pg_catalog.format('%%s', answer) END
      FROM (SELECT n, %s AS answer
            FROM ROWS FROM (%s) WITH ORDINALITY AS given (%s, n) OFFSET 0) AS computed
      ORDER BY n""";

  private static final Pattern QUOTED_OR_MARK = Pattern.compile("'[^']*'|\"[^\"]*\"|\\?");

  private final Connection connection;
  private final int columns;
  private final String query;

  public ExpressionBatch(Connection connection, String expression, int arguments) {
    this.connection = connection;
    this.columns = Math.max(1, arguments);
    // JDBC takes a lone question mark for a parameter, even in an operator such as ?|.
    String escaped =
        QUOTED_OR_MARK
            .matcher(expression)
            .replaceAll(found -> found.group().equals("?") ? "??" : "$0");
    this.query =
        QUERY.formatted(
            escaped,
            String.join(", ", Collections.nCopies(columns, "pg_catalog.unnest(?::text[])")),
            IntStream.range(0, columns).mapToObj(i -> "a" + i).collect(Collectors.joining(", ")));
  }

  /** Throws for an outage, and if the statement cannot run at all, as without a privilege. */
  public List<FunctionServer.Answer> compute(List<Row> rows) throws SQLException {
    for (int attempt = 1; ; attempt++) {
      try {
        return run(rows);
      } catch (SQLException e) {
        if (rows.isEmpty() || !isAboutRows(e)) {
          throw e;
        } else if (rows.size() > 1) {
          return inGroups(rows);
        } else if (!ServerErrors.state(e).equals(CANCELLED) || attempt == ATTEMPTS) {
          return List.of(new FunctionServer.Answer(null, ServerErrors.message(e)));
        }
      }
    }
  }

  /** Whether the server lacks something that was named, or the role may not use it. */
  public static boolean isAboutNames(SQLException error) {
    String state = ServerErrors.state(error);
    return state.startsWith("42") || state.startsWith("3F");
  }

  private boolean isAboutRows(SQLException error) throws SQLException {
    ServerErrorMessage server = ServerErrors.fromServer(error);
    String state = ServerErrors.state(error);
    if (isAboutNames(error)) {
      // An unknown name or a missing privilege is the statement's fault if it shows without rows.
      run(List.of());
    }
    return server != null
        && (!ServerErrors.isOutage(error)
            || state.equals(CANCELLED)
            || state.equals(READ_ONLY)
            || "exec_stmt_raise".equals(server.getRoutine()));
  }

  private List<FunctionServer.Answer> inGroups(List<Row> rows) throws SQLException {
    List<FunctionServer.Answer> answers = new ArrayList<>();
    int size = (rows.size() + GROUPS - 1) / GROUPS;
    for (int from = 0; from < rows.size(); from += size) {
      answers.addAll(compute(rows.subList(from, Math.min(from + size, rows.size()))));
    }
    return answers;
  }

  /** The transaction is rolled back, which also undoes any setting that a function has changed. */
  private List<FunctionServer.Answer> run(List<Row> rows) throws SQLException {
    boolean autoCommit = connection.getAutoCommit();
    connection.setAutoCommit(false);
    try {
      Sql.execute(
          connection,
          "SET TRANSACTION READ ONLY; SET LOCAL statement_timeout = '" + TIMEOUT_SECONDS + "s'");
      String[] arrays = new String[columns];
      Arrays.setAll(arrays, column -> array(rows, column));
      return Sql.list(
          connection, query, row -> new FunctionServer.Answer(row.getString(1), null), arrays);
    } finally {
      if (!connection.isClosed()) {
        connection.rollback();
        connection.setAutoCommit(autoCommit);
      }
    }
  }

  private static String array(List<Row> rows, int column) {
    return ValueText.format(
        SqlType.arrayOf(SqlType.TEXT),
        Value.Array.of(rows.stream().map(row -> row.get(column)).toList()));
  }
}
