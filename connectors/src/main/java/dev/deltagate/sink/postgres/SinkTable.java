package dev.deltagate.sink.postgres;

import dev.deltagate.client.postgres.Sql;
import dev.deltagate.problem.Problem;
import dev.deltagate.sink.SinkQuery;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Supplier;
import java.util.stream.Collectors;

/** The table that a sink writes, whether or not it exists yet. */
record SinkTable(Supplier<Connection> connections, String schema, String table, boolean outbox) {
  private static final String NAME =
      """
      SELECT coalesce(n.nspname, parts[cardinality(parts) - 1], current_schema(), 'public'),
        parts[cardinality(parts)]::name
      FROM parse_ident(?) AS parts
      LEFT JOIN pg_class c ON c.oid = to_regclass(?) LEFT JOIN pg_namespace n ON n.oid = c.relnamespace
      """;

  private static final String COLUMNS =
      """
      SELECT attname, format_type(atttypid, -1) FROM pg_attribute
      WHERE attrelid = to_regclass(?) AND attnum > 0 AND NOT attisdropped
      """;

  static SinkTable find(Connection connection, PostgresSink sink) throws SQLException {
    Sql.RowReader<SinkTable> reader =
        row -> new SinkTable(() -> connection, row.getString(1), row.getString(2), sink.outbox());
    return Sql.first(connection, NAME, reader, sink.table(), sink.table()).orElseThrow();
  }

  /** The same table, reached by whichever connection a writer has at the time. */
  SinkTable through(Supplier<Connection> current) {
    return new SinkTable(current, schema, table, outbox);
  }

  Connection connection() {
    return connections.get();
  }

  /** The name, quoted for SQL. */
  String name() {
    return Sql.identifier(schema, table);
  }

  boolean exists() throws SQLException {
    return has(name());
  }

  boolean has(String relation) throws SQLException {
    return Sql.holds(connection(), "SELECT to_regclass(?) IS NOT NULL", relation);
  }

  /** Each column's type, without any length or precision that a cast would silently cut to. */
  Map<String, String> columnTypes() throws SQLException {
    return Sql.list(
            connection(), COLUMNS, row -> Map.entry(row.getString(1), row.getString(2)), name())
        .stream()
        .collect(Collectors.toMap(Map.Entry::getKey, Map.Entry::getValue));
  }

  List<Problem> problems(SinkQuery sinkQuery) throws SQLException {
    if (!Sql.holds(connection(), "SELECT true FROM pg_namespace WHERE nspname = ?", schema)) {
      return List.of(
          Problem.of(
              "schema " + schema + " does not exist",
              "run: CREATE SCHEMA " + Sql.identifier(schema) + ";"));
    }
    PositionTable positions = new PositionTable(this, sinkQuery);
    List<Problem> problems = privileges(positions);
    if (!problems.isEmpty() || !exists()) {
      return problems;
    }
    Optional<String> rival = outbox ? Optional.empty() : positions.otherWriter();
    if (rival.isPresent()) {
      return List.of(
          Problem.of(
              "table " + name() + " is kept by " + rival.get(),
              "name another table, or drop this one"));
    }
    if (positions.read().isEmpty()) {
      List<String> missing =
          new ArrayList<>(outbox ? OutboxTable.COLUMNS : sinkQuery.schema().names());
      missing.removeAll(columnTypes().keySet());
      if (!missing.isEmpty()) {
        problems.add(
            Problem.of(
                "table " + name() + " lacks the columns " + Sql.identifiers(missing),
                "add them, or drop the table and let the sink create it"));
      }
      if (!outbox && Sql.holds(connection(), "SELECT true FROM " + name() + " LIMIT 1")) {
        problems.add(
            Problem.of(
                "table " + name() + " has rows that this query did not write",
                "empty it, or name another table"));
      }
    }
    return problems;
  }

  private List<Problem> privileges(PositionTable positions) throws SQLException {
    List<Problem> problems = new ArrayList<>();
    String role = Sql.text(connection(), "SELECT quote_ident(current_user)");
    if (Sql.holds(connection(), "SELECT current_setting('transaction_read_only')::bool")) {
      problems.add(
          Problem.of(
              "the database is read-only", "connect to a primary, as a role that may write"));
    }
    Map<String, String> needs = new TreeMap<>();
    needs.put(name(), outbox ? "INSERT" : "SELECT, INSERT, UPDATE, DELETE");
    needs.put(positions.name(), "SELECT, INSERT, UPDATE");
    for (Map.Entry<String, String> need : needs.entrySet()) {
      boolean present = has(need.getKey());
      String all =
          "SELECT bool_and(has_table_privilege(?::text, trim(one))) FROM unnest(string_to_array(?, ',')) AS one";
      if (present
          ? !Sql.holds(connection(), all, need.getKey(), need.getValue())
          : !Sql.holds(connection(), "SELECT has_schema_privilege(?::text, 'CREATE')", schema)) {
        String grant =
            present
                ? need.getValue() + " ON " + need.getKey()
                : "CREATE ON SCHEMA " + Sql.identifier(schema);
        problems.add(
            Problem.of(
                "role "
                    + role
                    + " may not "
                    + (present ? "write" : "create")
                    + " table "
                    + need.getKey(),
                "run: GRANT " + grant + " TO " + role + ";"));
      }
    }
    return problems;
  }
}
