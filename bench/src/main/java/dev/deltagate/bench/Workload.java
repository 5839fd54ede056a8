package dev.deltagate.bench;

import dev.deltagate.client.postgres.Sql;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.stream.Collectors;

/**
 * Tables, queries over them, and a backlog of writes.
 *
 * @param marker a transaction that changes the result through every table; {@code %1$d} is a number
 *     that differs each time. A result that shows it has seen all that came before.
 * @param flinkSql the queries as one in Flink SQL, and then with another join order if there is
 *     one. Flink SQL joins in the order that is written.
 * @param changes how many changes the backlog makes to the tables that the queries read
 */
record Workload(
    String name,
    List<Table> tables,
    Fill fill,
    String backlog,
    String marker,
    List<String> queries,
    List<String> flinkSql,
    long changes) {

  /** Writes the first rows. Workloads with equal fills share one template database. */
  interface Fill {
    void into(Connection connection) throws SQLException, IOException;
  }

  record Statements(String sql) implements Fill {
    @Override
    public void into(Connection connection) throws SQLException {
      Sql.execute(connection, sql);
    }
  }

  /** A workload whose queries are the same in Flink SQL. */
  static Workload of(
      String name,
      List<Table> tables,
      String fill,
      String backlog,
      String marker,
      List<String> queries,
      long changes) {
    return new Workload(
        name,
        tables,
        new Statements(fill),
        backlog,
        marker,
        queries,
        List.of(union(queries)),
        changes);
  }

  /** Flink SQL needs whole old rows, so every contender's tables have them. */
  String schema() {
    return tables.stream()
        .map(
            table ->
                "CREATE TABLE %1$s (%2$s, PRIMARY KEY (%3$s)); ALTER TABLE %1$s REPLICA IDENTITY FULL;"
                    .formatted(table.name(), table.columns(), table.key()))
        .collect(Collectors.joining());
  }

  /** All queries as one, which lets Flink SQL share their sources and subplans. */
  static String union(List<String> queries) {
    return String.join(" UNION ALL ", queries);
  }
}
