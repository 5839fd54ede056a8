package dev.deltagate.source.postgres;

import dev.deltagate.client.postgres.ServerErrors;
import dev.deltagate.client.postgres.Sql;
import dev.deltagate.model.catalog.Column;
import dev.deltagate.model.catalog.TableName;
import dev.deltagate.problem.Problem;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.Optional;

/**
 * Compares a generated column with its expression, which is what a query computes in its place.
 * {@code ALTER COLUMN TYPE} casts the stored values and does not compute them again, so after a
 * change of precision the two differ in every row that has not been written since.
 */
final class GeneratedColumns {
  /** The rows that were not written since a rewrite are at the table's start. */
  private static final int SAMPLED_ROWS = 10_000;

  private static final String INSUFFICIENT_PRIVILEGE = "42501";

  private static final String TYPE =
      "SELECT format_type(atttypid, atttypmod) FROM pg_attribute WHERE attrelid = ?::regclass AND attname = ?";

  private static final String DIFFERS =
      """
      SELECT true FROM (SELECT %s::text, ((%s)::%s)::text FROM %s LIMIT %d) AS sample (stored, computed)
      WHERE stored IS DISTINCT FROM computed LIMIT 1
      """;

  private GeneratedColumns() {}

  static Optional<Problem> drift(Connection connection, TableName table, Column column)
      throws SQLException {
    String name = Sql.identifier(table.schema(), table.table());
    String query =
        DIFFERS.formatted(
            Sql.identifier(column.name()),
            column.generation(),
            Sql.text(connection, TYPE, name, column.name()),
            name,
            SAMPLED_ROWS);
    // A plain statement, since a prepared one would take a jsonb operator for a parameter.
    try (Statement statement = connection.createStatement()) {
      statement.setEscapeProcessing(false);
      if (!statement.executeQuery(query).next()) {
        return Optional.empty();
      }
    } catch (SQLException e) {
      if (ServerErrors.isOutage(e)) {
        throw e;
      }
      return Optional.of(
          Problem.of(
              "generated column %s of %s cannot be compared with its expression: %s"
                  .formatted(column.name(), table, ServerErrors.message(e)),
              (ServerErrors.state(e).equals(INSUFFICIENT_PRIVILEGE)
                      ? "grant SELECT on it and on the columns that it is computed from, or "
                      : "")
                  + "write its expression in the query"));
    }
    return Optional.of(
        Problem.of(
            "generated column %s of %s holds other values than its expression gives, as after a change of its type"
                .formatted(column.name(), table),
            "have the server compute it again, by an UPDATE of every row that sets a column of the"
                + " expression to itself; or write the expression in the query"));
  }
}
