package dev.deltagate.sink.postgres;

import dev.deltagate.client.postgres.Sql;
import dev.deltagate.model.delta.ResultSchema;
import dev.deltagate.model.value.Row;
import dev.deltagate.model.value.SqlType;
import dev.deltagate.model.value.Value;
import dev.deltagate.model.value.ValueJson;
import dev.deltagate.model.value.ValueText;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.sink.SinkQuery;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import java.util.function.BiFunction;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Applies row changes of one schema, and insists that each finds the row it is meant for. */
final class RowStatements {
  private final SinkTable destination;
  private final SinkQuery sinkQuery;
  private final ResultSchema schema;
  private final List<String> casts = new ArrayList<>();

  RowStatements(SinkTable destination, SinkQuery sinkQuery, ResultSchema schema)
      throws SQLException {
    this.destination = destination;
    this.sinkQuery = sinkQuery;
    this.schema = schema;
    Map<String, String> types = destination.columnTypes();
    for (String name : schema.names()) {
      // A column that an edit has removed is never read, so its type does not matter. If any other
      // is missing, the server reports it.
      casts.add("given.c" + casts.size() + "::" + types.getOrDefault(name, "text"));
    }
  }

  void insert(List<Row> rows) throws SQLException {
    TextColumns given = gather(rows);
    given.run(
        destination.connection(),
        "INSERT INTO %s (%s) SELECT %s FROM %s"
            .formatted(
                destination.name(),
                Sql.identifiers(schema.names()),
                String.join(", ", casts),
                given.from()));
  }

  void update(List<Row> rows) throws SQLException {
    changeEach(rows, this::updateStatement);
  }

  private String updateStatement(String from, String match) {
    String assignments =
        IntStream.range(0, casts.size())
            .mapToObj(i -> Sql.identifier(schema.names().get(i)) + " = " + casts.get(i))
            .collect(Collectors.joining(", "));
    return "UPDATE %s AS t SET %s FROM %s WHERE %s"
        .formatted(destination.name(), assignments, from, match);
  }

  /** Updates the rows whose keys the table has, and inserts the others. */
  void upsert(List<Row> rows) throws SQLException {
    if (change(rows, this::updateStatement) < rows.size()) {
      change(
          rows,
          (from, match) ->
              "INSERT INTO %1$s (%2$s) SELECT %3$s FROM %4$s WHERE NOT EXISTS (SELECT FROM %1$s AS t WHERE %5$s)"
                  .formatted(
                      destination.name(),
                      Sql.identifiers(schema.names()),
                      String.join(", ", casts),
                      from,
                      match));
    }
  }

  void deleteIfPresent(List<Row> rows) throws SQLException {
    change(rows, this::deleteStatement);
  }

  private String deleteStatement(String from, String match) {
    return "DELETE FROM %s AS t USING %s WHERE %s".formatted(destination.name(), from, match);
  }

  /** Removes one row for each of these. */
  void delete(List<Row> rows) throws SQLException {
    if (schema.keyed()) {
      changeEach(rows, this::deleteStatement);
      return;
    }
    String columns =
        IntStream.range(0, casts.size()).mapToObj(i -> "c" + i).collect(Collectors.joining(", "));
    changeEach(
        rows,
        (from, match) ->
            """
            DELETE FROM %1$s AS doomed
            USING (SELECT %2$s, count(*) AS copies FROM %3$s GROUP BY %2$s) AS given,
              LATERAL (SELECT t.tableoid, t.ctid FROM %1$s AS t WHERE %4$s LIMIT given.copies) AS found
            WHERE doomed.ctid = found.ctid AND doomed.tableoid = found.tableoid
            """
                .formatted(destination.name(), columns, from, match));
  }

  private void changeEach(List<Row> rows, BiFunction<String, String, String> statement)
      throws SQLException {
    long found = change(rows, statement);
    if (found != rows.size()) {
      throw DeltagateException.failed(
          "table %s no longer equals the query's result: %d changes found %d rows"
              .formatted(destination.name(), rows.size(), found),
          "nothing else may write it; " + sinkQuery.resendHint());
    }
  }

  /**
   * Returns how many rows were changed. They are grouped by which key columns are NULL, so that
   * each statement can use the index.
   */
  private long change(List<Row> rows, BiFunction<String, String, String> statement)
      throws SQLException {
    Map<List<Boolean>, List<Row>> groups = new HashMap<>();
    for (Row row : rows) {
      groups
          .computeIfAbsent(
              schema.key().stream().map(row::isNull).toList(), nulls -> new ArrayList<>())
          .add(row);
    }
    long changed = 0;
    for (List<Row> group : groups.values()) {
      TextColumns given = gather(group);
      changed +=
          given.run(destination.connection(), statement.apply(given.from(), match(group.get(0))));
    }
    return changed;
  }

  /** Keys are equal when their JSON is, which for some types is stricter than SQL's equality. */
  private String match(Row example) {
    StringJoiner conditions = new StringJoiner(" AND ").setEmptyValue("true");
    for (int column : schema.key()) {
      String stored = "t." + Sql.identifier(schema.names().get(column));
      SqlType type = schema.types().get(column);
      if (!TableDefinition.isComparable(type)
          || (!type.hasOneSpelling() && !example.isNull(column))) {
        conditions.add(
            "coalesce(to_jsonb(%s), 'null') = coalesce(to_jsonb(%s), 'null')"
                .formatted(stored, casts.get(column)));
      }
      if (TableDefinition.isComparable(type)) {
        conditions.add(stored + (example.isNull(column) ? " IS NULL" : " = " + casts.get(column)));
      }
    }
    return conditions.toString();
  }

  private TextColumns gather(List<Row> rows) {
    TextColumns given = new TextColumns(casts.size());
    for (Row row : rows) {
      List<Value> values = row.values();
      given.add(i -> i < values.size() ? text(schema.types().get(i), values.get(i)) : null);
    }
    return given;
  }

  private static @Nullable String text(SqlType type, Value value) {
    if (value == Value.NULL) {
      return null;
    }
    return TableDefinition.isStoredAsJson(type)
        ? ValueJson.toJsonb(type, value).toString()
        : ValueText.format(type, value);
  }
}
