package dev.deltagate.model.change;

import dev.deltagate.model.catalog.Column;
import dev.deltagate.model.catalog.Table;
import dev.deltagate.model.catalog.TableName;
import java.io.Serializable;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;

/**
 * A table that queries read, with the columns that they read and its identity, by position.
 *
 * @param views those that queries read in the table's source
 */
public record CapturedTable(Table table, List<Column> columns, List<TableName> views)
    implements Serializable {
  public static CapturedTable of(Table table, Collection<Column> read) {
    return new CapturedTable(
        table,
        table.columns().stream()
            .filter(column -> read.contains(column) || table.identity().contains(column.name()))
            .sorted(Comparator.comparingInt(Column::position))
            .toList(),
        List.of());
  }

  public CapturedTable through(List<TableName> read) {
    return new CapturedTable(table, columns, read);
  }

  public TableLayout layout() {
    return new TableLayout(
        table.name(),
        columns.stream().map(TableLayout.Field::of).toList(),
        table.identity().stream().map(name -> table.column(name).position()).toList());
  }
}
