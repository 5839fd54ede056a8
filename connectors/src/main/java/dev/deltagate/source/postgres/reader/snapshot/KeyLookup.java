package dev.deltagate.source.postgres.reader.snapshot;

import dev.deltagate.client.postgres.ServerErrors;
import dev.deltagate.client.postgres.Sql;
import dev.deltagate.model.catalog.Column;
import dev.deltagate.model.catalog.Table;
import dev.deltagate.model.value.Row;
import dev.deltagate.model.value.ValueText;
import dev.deltagate.source.postgres.protocol.RowDecoder;
import dev.deltagate.source.postgres.reader.offset.StaleTables;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Collection;
import java.util.List;
import java.util.StringJoiner;
import org.postgresql.copy.CopyOut;

/** Reads a table's rows from a snapshot by their identity. */
final class KeyLookup {
  private static final String TYPES =
      """
      SELECT format_type(atttypid, atttypmod)
      FROM unnest(?::int[]) WITH ORDINALITY AS identity (position, place)
        JOIN pg_attribute ON attrelid = ? AND attnum - 1 = position
      ORDER BY place
      """;

  private final Connection connection;
  private final TableScan scan;

  /** Takes rows one by one, since those with TOAST values can be large. */
  interface RowHandler {
    void accept(Row row) throws SQLException, InterruptedException;
  }

  KeyLookup(Connection connection, TableScan scan) {
    this.connection = connection;
    this.scan = scan;
  }

  /**
   * Hands over the rows that have these keys, each of which holds just the identity's values.
   * Throws {@link StaleTables} if the server cannot search by them, as when their type has no
   * {@code =} operator on the search path.
   */
  void find(Collection<Row> keys, RowHandler handler) throws SQLException, InterruptedException {
    String condition = condition(keys);
    RowDecoder decoder = scan.newDecoder();
    Sql.execute(connection, "SAVEPOINT lookup");
    CopyOut copy;
    try {
      copy = scan.copyWhere(connection, condition);
    } catch (SQLException e) {
      if (ServerErrors.isOutage(e)) {
        throw e;
      }
      Sql.execute(connection, "ROLLBACK TO lookup; RELEASE lookup");
      throw StaleTables.rows(
          scan.table().name(), "its rows cannot be read by key: " + ServerErrors.message(e));
    }
    for (byte[] line = copy.readFromCopy(); line != null; line = copy.readFromCopy()) {
      handler.accept(decoder.decodeCopy(line));
    }
    Sql.execute(connection, "RELEASE lookup");
  }

  private String condition(Collection<Row> keys) throws SQLException {
    Table table = scan.capture().table();
    List<Column> columns = table.identity().stream().map(table::column).toList();
    List<String> types =
        Sql.texts(
            connection,
            TYPES,
            Sql.numbers(scan.table().layout().identity()),
            Long.toString(scan.table().version().oid()));
    StringJoiner rows = new StringJoiner(", ");
    for (Row key : keys) {
      StringJoiner values = new StringJoiner(", ", "(", ")");
      for (int i = 0; i < columns.size(); i++) {
        values.add(
            Sql.literal(ValueText.format(columns.get(i).type(), key.get(i))) + "::" + types.get(i));
      }
      rows.add(values.toString());
    }
    return "(%s) IN (VALUES %s)".formatted(Sql.identifiers(table.identity()), rows);
  }
}
