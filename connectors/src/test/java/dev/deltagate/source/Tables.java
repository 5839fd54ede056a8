package dev.deltagate.source;

import static org.assertj.core.api.Assertions.assertThat;

import dev.deltagate.client.postgres.Sql;
import dev.deltagate.model.catalog.TableName;
import dev.deltagate.model.change.CapturedTable;
import dev.deltagate.model.change.Change;
import dev.deltagate.model.change.TableLayout;
import dev.deltagate.model.value.Row;
import dev.deltagate.model.value.RowBuilder;
import dev.deltagate.model.value.ValueText;
import dev.deltagate.testing.TestDatabase;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.IntFunction;
import java.util.stream.Collectors;

/** What a source's changes add up to. It is as strict about them as the job's mirror is. */
public final class Tables {
  private final Map<Long, TableLayout> layouts = new HashMap<>();
  private final Map<Long, Map<Row, List<Row>>> rows = new HashMap<>();
  private final Set<Long> loading = new HashSet<>();
  private long cursor;
  private boolean open;
  private boolean resumed;

  private boolean overwrites;

  /** For a source whose loads replace a row by inserting its key again, as the mirror allows. */
  public static Tables overwritingInLoads() {
    Tables tables = new Tables();
    tables.overwrites = true;
    return tables;
  }

  /** Whether the table is there with all these columns. */
  public boolean holds(CapturedTable capture) {
    TableLayout held = layouts.get(capture.layout().id());
    return held != null && held.covers(capture.layout());
  }

  public void apply(Change change) {
    if (change instanceof Change.Insert insert) {
      if (overwrites && loading.contains(insert.table())) {
        rows.get(insert.table()).remove(key(insert.table(), insert.row()));
      }
      if (resumed && !layouts.get(insert.table()).identity().isEmpty()) {
        assertThat(loading.contains(insert.table())).as("a table that is being loaded").isTrue();
        discard(insert.table(), insert.row());
      }
      add(insert.table(), insert.row());
    } else if (change instanceof Change.Delete delete) {
      remove(delete.table(), delete.before());
    } else if (change instanceof Change.Update update) {
      Row old = remove(update.table(), update.before() == null ? update.after() : update.before());
      add(
          update.table(),
          pick(
              layouts.get(update.table()),
              at -> update.unchanged().contains(at) ? old : update.after()));
    } else if (change instanceof Change.Resumed) {
      resumed = true;
    } else if (change instanceof Change.Upsert upsert) {
      discard(upsert.table(), upsert.row());
      add(upsert.table(), upsert.row());
    } else if (change instanceof Change.Discard discard) {
      discard(discard.table(), discard.before());
    } else if (change instanceof Change.Truncate truncate) {
      rows.get(truncate.table()).clear();
      open = true;
    } else if (change instanceof Change.Narrow narrow) {
      narrow(narrow.layouts());
    } else if (change instanceof Change.Load load) {
      for (TableLayout layout : load.layouts()) {
        layouts.put(layout.id(), layout);
        rows.put(layout.id(), new HashMap<>());
        loading.add(layout.id());
      }
    } else if (change instanceof Change.Mark mark) {
      assertThat(mark.cursor()).as("a cursor").isGreaterThanOrEqualTo(cursor);
      assertThat(loading.isEmpty() || mark instanceof Change.Loaded)
          .as("only Loaded ends a load")
          .isTrue();
      assertThat(open && mark instanceof Change.Progress).as("progress in a transaction").isFalse();
      cursor = mark.cursor();
      loading.clear();
      resumed = false;
      open = false;
    }
  }

  /** A table's rows, each as the texts of its captured columns with a bar between. */
  public List<String> rows(CapturedTable capture) {
    return rows.get(capture.layout().id()).values().stream()
        .flatMap(List::stream)
        .map(row -> spell(capture, row))
        .sorted()
        .toList();
  }

  /** The same, as the database has it. */
  public static List<String> rows(TestDatabase database, CapturedTable capture) {
    TableName name = capture.table().name();
    String columns =
        capture.columns().stream()
            .map(column -> Sql.identifier(column.name()))
            .map(
                column ->
                    "CASE WHEN num_nulls(%1$s) = 1 THEN 'NULL' ELSE format('%%s', %1$s) END"
                        .formatted(column))
            .collect(Collectors.joining(", "));
    return database
        .column(
            "SELECT array_to_string(ARRAY["
                + columns
                + "]::text[], '|') FROM "
                + Sql.identifier(name.schema(), name.table()))
        .stream()
        .sorted()
        .toList();
  }

  private static String spell(CapturedTable capture, Row row) {
    return capture.columns().stream()
        .map(
            c ->
                row.isNull(c.position())
                    ? "NULL"
                    : ValueText.format(c.type(), row.get(c.position())))
        .collect(Collectors.joining("|"));
  }

  private void narrow(List<TableLayout> narrowed) {
    layouts.keySet().retainAll(narrowed.stream().map(TableLayout::id).toList());
    for (TableLayout layout : narrowed) {
      assertThat(withoutTypes(layouts.put(layout.id(), layout)).covers(withoutTypes(layout)))
          .as("a narrowing")
          .isTrue();
      boolean wasOpen = open;
      rows.put(layout.id(), new HashMap<>()).values().stream()
          .flatMap(List::stream)
          .forEach(row -> add(layout.id(), pick(layout, at -> row)));
      open = wasOpen;
    }
  }

  private void add(long table, Row row) {
    TableLayout layout = layouts.get(table);
    if (!row.equals(pick(layout, at -> row))) {
      throw new AssertionError(row + " does not fit " + layout);
    }
    List<Row> copies = rows.get(table).computeIfAbsent(key(table, row), key -> new ArrayList<>());
    if (!layout.identity().isEmpty() && !copies.isEmpty()) {
      throw new AssertionError(row + " is already in " + layout.table());
    }
    copies.add(row);
    open = true;
  }

  private Row remove(long table, Row row) {
    List<Row> copies = rows.get(table).getOrDefault(key(table, row), List.of());
    if (copies.isEmpty()) {
      throw new AssertionError(row + " is not in " + layouts.get(table).table());
    }
    open = true;
    return copies.remove(copies.size() - 1);
  }

  private void discard(long table, Row row) {
    if (!resumed || layouts.get(table).identity().isEmpty()) {
      throw new AssertionError("only a resumed load may replace " + row + ", and only by a key");
    }
    rows.get(table).remove(key(table, row));
  }

  private Row key(long table, Row row) {
    List<Integer> identity = layouts.get(table).identity();
    return identity.isEmpty() ? row : Row.of(identity.stream().map(row::get).toList());
  }

  private static Row pick(TableLayout layout, IntFunction<Row> holder) {
    RowBuilder row = new RowBuilder();
    int next = 0;
    for (TableLayout.Field field : layout.columns()) {
      for (; next < field.position(); next++) {
        row.addNull();
      }
      row.addColumn(holder.apply(next), next);
      next++;
    }
    return row.build();
  }

  private static TableLayout withoutTypes(TableLayout layout) {
    return new TableLayout(
        layout.table(),
        layout.columns().stream()
            .map(field -> new TableLayout.Field(field.name(), field.position(), ""))
            .toList(),
        layout.identity());
  }
}
