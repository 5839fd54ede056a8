package dev.deltagate.model.catalog;

import java.io.Serializable;
import java.util.List;

/**
 * What a query can know of a table.
 *
 * @param primaryKey its column names, or empty
 * @param identity the columns by which the log names a row, or empty if it gives the whole old row
 *     and rows may repeat. They are unique at every moment, inside a transaction too.
 */
public record Table(
    TableName name, List<Column> columns, List<String> primaryKey, List<String> identity)
    implements Catalog.Entry, Serializable {

  public Table {
    columns = List.copyOf(columns);
    primaryKey = List.copyOf(primaryKey);
    identity = List.copyOf(identity);
  }

  public Column column(String columnName) {
    return columns.stream().filter(c -> c.name().equals(columnName)).findAny().orElseThrow();
  }
}
