package dev.deltagate.api;

import dev.deltagate.model.catalog.Column;
import dev.deltagate.model.catalog.Table;
import dev.deltagate.model.change.Change;
import dev.deltagate.model.value.DataException;
import dev.deltagate.model.value.Row;
import dev.deltagate.model.value.RowBuilder;
import dev.deltagate.model.value.Value;
import dev.deltagate.model.value.ValueText;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.problem.Spelling;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * The writes of one transaction in a {@link QueryTester}. Values are given as PostgreSQL prints
 * them, one for each column in order, and null for NULL.
 */
public final class TestWrites {
  private final List<Table> tables;
  private final List<Change> changes = new ArrayList<>();

  TestWrites(List<Table> tables) {
    this.tables = tables;
  }

  /** Inserts a row. */
  public TestWrites insert(String table, @Nullable String... values) {
    Table into = table(table);
    changes.add(new Change.Insert(into.name().id(), row(into, into.columns(), values)));
    return this;
  }

  /** Replaces the row that has the same primary key. */
  public TestWrites update(String table, @Nullable String... values) {
    Table in = table(table);
    if (in.identity().isEmpty()) {
      throw DeltagateException.invalid(
          "table " + table + " has no primary key to update by",
          "delete the row and insert the new one");
    }
    changes.add(new Change.Update(in.name().id(), null, row(in, in.columns(), values), List.of()));
    return this;
  }

  /** Deletes a row, given its primary key, or all of its values if the table has none. */
  public TestWrites delete(String table, @Nullable String... key) {
    Table from = table(table);
    List<Column> given =
        from.identity().isEmpty()
            ? from.columns()
            : from.identity().stream().map(from::column).toList();
    changes.add(new Change.Delete(from.name().id(), row(from, given, key)));
    return this;
  }

  List<Change> changes() {
    return changes;
  }

  private Table table(String name) {
    List<String> names = tables.stream().map(table -> table.name().table()).toList();
    if (!names.contains(name)) {
      throw DeltagateException.invalid(
          "there is no table \"" + name + "\"", Spelling.suggest(name, names));
    }
    return tables.get(names.indexOf(name));
  }

  private static Row row(Table table, List<Column> given, @Nullable String[] values) {
    String hint =
        "give "
            + given.stream()
                .map(column -> column.name() + " " + column.type().displayName())
                .collect(Collectors.joining(", "));
    if (values.length != given.size()) {
      throw DeltagateException.invalid(
          "table " + table.name().table() + " was given " + values.length + " values", hint);
    }
    RowBuilder row = new RowBuilder();
    for (Column column : table.columns()) {
      String text = given.contains(column) ? values[given.indexOf(column)] : null;
      try {
        row.add(text == null ? Value.NULL : ValueText.parse(column.type(), text));
      } catch (DataException e) {
        throw DeltagateException.invalid("column " + column.name() + ": " + e.getMessage(), hint);
      }
    }
    return row.build();
  }
}
