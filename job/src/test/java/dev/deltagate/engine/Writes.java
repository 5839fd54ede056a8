package dev.deltagate.engine;

import dev.deltagate.model.change.Change;
import dev.deltagate.model.change.TableLayout;
import dev.deltagate.model.value.Projection;
import dev.deltagate.model.value.Row;
import dev.deltagate.model.value.Value;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;

/** Works out what a source would send. */
public final class Writes {
  private Writes() {}

  /** A whole row as a layout holds it. */
  public static Row captured(TableLayout layout, Row row) {
    int width = layout.columns().stream().mapToInt(field -> field.position() + 1).max().orElse(0);
    Value[] values = new Value[width];
    Arrays.fill(values, Value.NULL);
    layout.columns().forEach(field -> values[field.position()] = row.get(field.position()));
    return Row.of(values);
  }

  /** Deletes, updates and inserts that lead from one content to another. */
  public static List<Change> between(TableLayout layout, List<Row> before, List<Row> after) {
    long table = layout.id();
    Projection identity = new Projection(layout.identity());
    Function<Row, Row> key = layout.identity().isEmpty() ? row -> row : identity::apply;
    Map<Row, ArrayDeque<Row>> left = new LinkedHashMap<>();
    before.forEach(
        row -> left.computeIfAbsent(key.apply(row), unused -> new ArrayDeque<>(1)).add(row));
    List<Change> changes = new ArrayList<>();
    for (Row row : after) {
      ArrayDeque<Row> twins = left.get(key.apply(row));
      Row old = twins == null ? null : twins.poll();
      if (old == null) {
        changes.add(new Change.Insert(table, row));
      } else if (!old.equals(row)) {
        changes.add(new Change.Update(table, null, row, List.of()));
      }
    }
    left.values().forEach(rows -> rows.forEach(row -> changes.add(new Change.Delete(table, row))));
    return changes;
  }
}
