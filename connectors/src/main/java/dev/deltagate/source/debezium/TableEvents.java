package dev.deltagate.source.debezium;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.MissingNode;
import dev.deltagate.catalog.Column;
import dev.deltagate.catalog.Table;
import dev.deltagate.catalog.TableName;
import dev.deltagate.change.Change;
import dev.deltagate.change.Layout;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.source.debezium.journal.Envelope;
import dev.deltagate.value.DataException;
import dev.deltagate.value.Row;
import dev.deltagate.value.RowBuilder;
import dev.deltagate.value.Value;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Turns one captured table's events into changes. */
final class TableEvents {
  private final Layout layout;
  private final long id;
  private final List<Column> columns;
  private final Encodings encodings;
  private final int width;
  private final RowBuilder row = new RowBuilder();

  TableEvents(Layout layout, Table table, Encodings encodings) {
    this.layout = layout;
    this.id = layout.id();
    this.columns = layout.columns().stream().map(field -> table.column(field.name())).toList();
    this.encodings = encodings;
    this.width = columns.stream().mapToInt(Column::position).max().orElse(-1) + 1;
  }

  static String collection(TableName name) {
    return name.schema() + "." + name.table();
  }

  /** The schema of each column, if the event has one. */
  static Map<String, JsonNode> fields(Envelope event) {
    Map<String, JsonNode> fields = new LinkedHashMap<>();
    for (JsonNode part : event.schema().path("fields")) {
      if (part.path("field").asText().equals("after")) {
        part.path("fields").forEach(field -> fields.put(field.path("field").asText(), field));
      }
    }
    return fields;
  }

  long id() {
    return id;
  }

  /**
   * The change that an event is.
   *
   * @param oldKey if the event is the second half of a change of key, the row that the first
   *     deleted
   */
  Change translate(Envelope event, @Nullable Row oldKey) {
    char operation = event.operation();
    if (operation == 't') {
      return new Change.Truncate(id);
    }
    if (operation == 'd') {
      return new Change.Delete(id, before(event));
    }
    if (operation != 'u' && oldKey == null) {
      return new Change.Insert(id, row(event, "after", columns, null));
    }
    List<Integer> unchanged = new ArrayList<>();
    Row after = row(event, "after", columns, unchanged);
    Row before = oldKey;
    if (before == null && (layout.identity().isEmpty() || event.payload().hasNonNull("before"))) {
      Row old = before(event);
      boolean sameKey =
          !layout.identity().isEmpty()
              && layout.identity().stream().allMatch(at -> old.get(at).equals(after.get(at)));
      before = sameKey ? null : old;
    }
    return new Change.Update(id, before, after, unchanged);
  }

  /**
   * Unless the table's identity is FULL, Debezium makes up the old values that are not in the key.
   */
  private Row before(Envelope event) {
    List<Integer> identity = layout.identity();
    return row(
        event,
        "before",
        columns.stream()
            .filter(c -> identity.isEmpty() || identity.contains(c.position()))
            .toList(),
        null);
  }

  private Row row(
      Envelope event, String side, List<Column> wanted, @Nullable List<Integer> unchanged) {
    JsonNode values = event.payload().path(side);
    if (!values.isObject()) {
      throw event.malformed(
          "it has no \""
              + side
              + "\""
              + (layout.identity().isEmpty()
                  ? "; a table without a key needs REPLICA IDENTITY FULL"
                  : ""));
    }
    Map<String, JsonNode> fields = fields(event);
    row.reset();
    int next = 0;
    for (Column column : wanted) {
      for (; next < column.position(); next++) {
        row.addNull();
      }
      next++;
      JsonNode value = values.path(column.name());

      if (unchanged != null && encodings.isPlaceholder(column.type(), value)) {
        if (!layout.identity().isEmpty()) {
          unchanged.add(column.position());
          row.addNull();
          continue;
        }
        value = event.payload().path("before").path(column.name());
      }
      row.add(
          decode(
              event, column, fields.getOrDefault(column.name(), MissingNode.getInstance()), value));
    }
    for (; next < width; next++) {
      row.addNull();
    }
    return row.build();
  }

  private Value decode(Envelope event, Column column, JsonNode schema, JsonNode value) {
    try {
      if (value.isMissingNode() || (value.isNull() && !column.nullable())) {
        throw new DataException("it is missing");
      }
      return encodings.decode(column.type(), column.modifier(), schema, value);
    } catch (DataException e) {
      throw DeltagateException.failed(
          "column "
              + column.name()
              + " of the event at "
              + event.where()
              + " cannot be read: "
              + e.getMessage(),
          "declare the column's type under the source's tables, or leave it out of the queries");
    }
  }
}
