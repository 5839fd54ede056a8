package dev.deltagate.source;

import dev.deltagate.catalog.Column;
import dev.deltagate.catalog.Table;
import dev.deltagate.catalog.TableName;
import dev.deltagate.change.Layout;
import java.io.Serializable;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;

/**
 * A table that queries read, with the columns that they read and its identity, by position.
 *
 * @param views those that queries read in the table's source
 */
public record Capture(Table table, List<Column> columns, List<TableName> views)
    implements Serializable {
  public static Capture of(Table table, Collection<Column> read) {
    return new Capture(
        table,
        table.columns().stream()
            .filter(column -> read.contains(column) || table.identity().contains(column.name()))
            .sorted(Comparator.comparingInt(Column::position))
            .toList(),
        List.of());
  }

  public Capture through(List<TableName> read) {
    return new Capture(table, columns, read);
  }

  public Layout layout() {
    return new Layout(
        table.name(),
        columns.stream().map(Layout.Field::of).toList(),
        table.identity().stream().map(name -> table.column(name).position()).toList());
  }
}
