package dev.deltagate.source.postgres;

import dev.deltagate.client.postgres.ServerErrors;
import dev.deltagate.client.postgres.Sql;
import dev.deltagate.client.postgres.TypeReader;
import dev.deltagate.model.catalog.RejectedSqlException;
import dev.deltagate.model.value.SqlType;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.SQLWarning;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.postgresql.core.BaseConnection;
import org.postgresql.core.Field;
import org.postgresql.core.Query;
import org.postgresql.core.QueryExecutor;
import org.postgresql.core.ResultCursor;
import org.postgresql.core.ResultHandlerBase;
import org.postgresql.core.Tuple;
import org.postgresql.util.PSQLWarning;
import org.postgresql.util.ServerErrorMessage;

/** Has the server parse queries without running them. */
final class ServerParser {
  /**
   * Makes the server send each statement's parse tree as a notice, which shows the functions and
   * operators that it chose. Any role may set these. The tree also goes to the server's log.
   */
  private static final String PRINT_PARSE_TREES =
      """
      SELECT set_config('debug_pretty_print', 'off', true), set_config('client_min_messages', 'log', true),
        set_config('debug_print_parse', 'on', true)
      """;

  private final Connection connection;
  private final TypeReader types;

  ServerParser(Connection connection, TypeReader types) {
    this.connection = connection;
    this.types = types;
  }

  /** The name and type of each result column. */
  List<Map.Entry<String, SqlType>> describe(String sql) throws SQLException {
    List<Map.Entry<String, SqlType>> columns = new ArrayList<>();
    for (Field field : parse(sql, detail -> {})) {
      String type = Integer.toUnsignedString(field.getOID());
      columns.add(Map.entry(field.getColumnLabel(), types.resolve(type).type()));
    }
    return columns;
  }

  /** The text of the parse tree; empty if the server does not send it. */
  Optional<String> tree(String sql) throws SQLException {
    List<String> trees = new ArrayList<>();
    Sql.transaction(
        connection,
        "READ ONLY",
        () -> {
          Sql.execute(connection, PRINT_PARSE_TREES);
          return parse(sql, trees::add);
        });
    trees.removeIf(detail -> !detail.stripLeading().startsWith("{QUERY"));
    return trees.isEmpty() ? Optional.empty() : Optional.of(String.join(" ", trees));
  }

  /**
   * Has the server parse and describe a query without running it. This calls the driver's executor
   * directly, since JDBC would take the jsonb operator {@code ?} for a parameter.
   */
  private List<Field> parse(String sql, Consumer<String> noticeDetails) throws SQLException {
    QueryExecutor executor = connection.unwrap(BaseConnection.class).getQueryExecutor();
    List<Field> described = new ArrayList<>();
    try {
      executor.execute(
          executor.createQuery(sql, false, false).query,
          null,
          new ResultHandlerBase() {
            @Override
            public void handleResultRows(
                Query query, Field[] fields, List<Tuple> rows, @Nullable ResultCursor cursor) {
              described.addAll(List.of(fields));
            }

            @Override
            public void handleWarning(SQLWarning warning) {
              if (warning instanceof PSQLWarning notice) {
                noticeDetails.accept(
                    Objects.requireNonNullElse(notice.getServerErrorMessage().getDetail(), ""));
              }
            }
          },
          0,
          0,
          QueryExecutor.QUERY_ONESHOT
              | QueryExecutor.QUERY_DESCRIBE_ONLY
              | QueryExecutor.QUERY_SUPPRESS_BEGIN);
    } catch (SQLException e) {
      ServerErrorMessage server = ServerErrors.fromServer(e);
      if (server == null || ServerErrors.isOutage(e)) {
        throw e;
      }
      int position = server.getPosition();
      throw new RejectedSqlException(
          ServerErrors.message(e),
          position < 1
              ? -1
              : sql.offsetByCodePoints(
                  0, Math.min(position - 1, sql.codePointCount(0, sql.length()))),
          Objects.requireNonNullElse(server.getHint(), ""));
    }
    return described;
  }
}
