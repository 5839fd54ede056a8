package dev.deltagate.source.debezium;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.MissingNode;
import dev.deltagate.model.catalog.Column;
import dev.deltagate.model.catalog.Table;
import dev.deltagate.model.catalog.TableName;
import dev.deltagate.model.change.Change;
import dev.deltagate.model.change.TableLayout;
import dev.deltagate.model.value.DataException;
import dev.deltagate.model.value.Row;
import dev.deltagate.model.value.RowBuilder;
import dev.deltagate.model.value.SqlType;
import dev.deltagate.model.value.Times;
import dev.deltagate.model.value.Value;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.problem.Reason;
import dev.deltagate.source.debezium.input.DebeziumHints;
import dev.deltagate.source.debezium.input.Envelope;
import java.io.IOException;
import java.time.LocalDate;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Turns one captured table's events into changes. */
final class TableDecoder {
  /**
   * Debezium can move a date from before the Gregorian calendar, which began on 15 October 1582,
   * forward by up to ten days. A date from this day on cannot be the result of that.
   */
  private static final long GREGORIAN_DAY = LocalDate.of(1582, 10, 25).toEpochDay();

  private final TableLayout layout;
  private final long id;
  private final List<Column> columns;
  private final Encodings encodings;
  private final int width;
  private final String collection;
  private final List<String> key;
  private final DeletedKeys deletedKeys;
  private final DebeziumCatalog.Declared declared;
  private final Set<String> declaredNames;
  private final AmbiguousTypes ambiguousTypes;
  private final EmbeddedTypes embeddedTypes;
  private final RowBuilder row = new RowBuilder();

  /**
   * The columns for which Debezium writes NULL in place of an unchanged TOAST value. Null until the
   * first event, since it depends on Debezium's version.
   */
  private @Nullable List<Column> withoutPlaceholder;

  /**
   * Whether the latest update came with its old row, from which Debezium takes what was left alone.
   */
  private boolean hadOldRow;

  TableDecoder(TableLayout layout, Table table, DebeziumSource<?> source) {
    this.layout = layout;
    this.id = layout.id();
    this.columns = layout.columns().stream().map(field -> table.column(field.name())).toList();
    this.encodings = source.encodings();
    this.width = columns.stream().mapToInt(Column::position).max().orElse(-1) + 1;
    this.collection = collection(table.name());
    this.key = table.identity();
    this.declared = source.declared(collection);
    this.declaredNames = declared.columns().stream().map(Column::name).collect(Collectors.toSet());
    this.embeddedTypes =
        new EmbeddedTypes(
            columns.stream().filter(column -> !declaredNames.contains(column.name())).toList());
    this.ambiguousTypes = new AmbiguousTypes(source.input(), collection, encodings);
    this.deletedKeys = new DeletedKeys(source.input(), key, declared.key() != null);
  }

  /** The row that an event wrote, or else the one that it deleted. */
  static JsonNode image(Envelope event) {
    return event.payload().path(event.operation() == 'd' ? "before" : "after");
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

  boolean hasKey() {
    return !key.isEmpty();
  }

  List<String> key() {
    return key;
  }

  /** A column that is read, and that the event's row lacks or has with another type. */
  Optional<String> lackingColumn(Envelope event) {
    JsonNode values = image(event);
    if (event.operation() == 'd' || !values.isObject()) {
      return Optional.empty();
    }
    return columns.stream()
        .filter(column -> !values.has(column.name()))
        .findFirst()
        .or(() -> embeddedTypes.changed(event))
        .map(Column::name);
  }

  boolean isDeclaredUnpartitioned() {
    return declared.unpartitioned();
  }

  /** The columns that are read or declared. */
  Set<String> columnNames() {
    Set<String> names = new HashSet<>(declaredNames);
    columns.forEach(column -> names.add(column.name()));
    return names;
  }

  /** A row's key as Debezium spells it, or the whole row if the table has none. */
  JsonNode keyOf(JsonNode values) {
    if (key.isEmpty()) {
      return values;
    }
    ArrayNode parts = JsonNodeFactory.instance.arrayNode(key.size());
    key.forEach(name -> parts.add(values.get(name)));
    return parts;
  }

  /** The event's key as a row, which tells it from other changes that have the same LSN. */
  Row identify(Envelope event) {
    row.reset();
    row.add(Value.of(keyOf(image(event)).toString()));
    return row.build();
  }

  /** Whether a value of any type is Debezium's placeholder for an unchanged TOAST value. */
  boolean isPlaceholder(JsonNode value) {
    return encodings.isPlaceholder(SqlType.TEXT, value)
        || encodings.isPlaceholder(SqlType.BYTEA, value);
  }

  /**
   * Translates one event.
   *
   * @param oldKey Debezium splits an update of the key into a delete and a create. If this event is
   *     that create, the row that was deleted; otherwise null.
   */
  Change translate(Envelope event, @Nullable Row oldKey, ToastedValues toasted) throws IOException {
    char operation = event.operation();
    if (operation == 't') {
      return new Change.Truncate(id);
    }
    embeddedTypes.requireUnchanged(event);
    if (hasKey()) {
      trackToastedValues(event, oldKey != null, toasted);
    }
    if (operation == 'd') {
      deletedKeys.requireReal(event);
      return new Change.Delete(id, before(event));
    }
    if (operation != 'u' && oldKey == null) {
      return new Change.Insert(id, row(event, "after", columns, null));
    }
    hadOldRow = operation == 'u' ? event.payload().hasNonNull("before") : hadOldRow;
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
   * Whether the change that was translated last has a NULL that may stand for a large value, if its
   * row is unknown. A numeric is not doubted, since it would need thousands of digits.
   */
  boolean mayHideValue(Change change) {
    return change instanceof Change.Update update
        && !hadOldRow
        && withoutPlaceholder != null
        && withoutPlaceholder.stream()
            .anyMatch(
                column ->
                    column.type().kind() != SqlType.Kind.NUMERIC
                        && update.after().isNull(column.position()));
  }

  /**
   * Tracks which rows may hold a TOAST value, and fails if a NULL may stand for one that an update
   * left alone.
   */
  private void trackToastedValues(Envelope event, boolean changesKey, ToastedValues toasted) {
    if (withoutPlaceholder == null) {
      withoutPlaceholder =
          columns.stream()
              .filter(column -> ToastedValues.lacksPlaceholder(column, event, encodings))
              .toList();
    }
    if (withoutPlaceholder.isEmpty()) {
      return;
    }
    JsonNode after = image(event);
    String rowKey = keyOf(after).toString();
    for (Column column : withoutPlaceholder) {
      String name = collection + "." + column.name();
      JsonNode value = after.path(column.name());
      // With the old value in the event, Debezium takes an unchanged one from there.
      boolean wasToasted =
          !event.payload().path("before").hasNonNull(column.name()) && toasted.has(name, rowKey);
      if (event.operation() == 'd') {
        toasted.set(name, ToastedValues.LAST_DELETED, wasToasted);
        toasted.set(name, rowKey, false);
        continue;
      }
      boolean inDoubt =
          changesKey
              ? toasted.has(name, ToastedValues.LAST_DELETED)
              : event.operation() == 'u' && wasToasted;
      if (value.isNull() && inDoubt) {
        throw DeltagateException.refused(
            "column %s of the event at %s is NULL, which Debezium also writes for a large value that was left alone"
                .formatted(column.name(), event.where()),
            "leave the column out of the queries; or run ALTER TABLE %s REPLICA IDENTITY FULL, %s"
                .formatted(collection, DebeziumHints.NEW_SNAPSHOT));
      }
      // A value that is out of line stays there, though the rest of its row may shrink.
      boolean stays = inDoubt && column.type().kind() != SqlType.Kind.NUMERIC;
      toasted.set(name, rowKey, stays || ToastedValues.mayBeOutOfLine(column.type(), value, after));
    }
  }

  /**
   * Unless the table's identity is FULL, Debezium makes up the old values that are not in the key.
   */
  private Row before(Envelope event) throws IOException {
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
      Envelope event, String side, List<Column> wanted, @Nullable List<Integer> unchanged)
      throws IOException {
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
      if (value.isTextual() && value.textValue().length() > layout.mostValueBytes()) {
        row.addOversized();
        continue;
      }
      JsonNode field = fields.getOrDefault(column.name(), MissingNode.getInstance());
      row.add(decode(event, column, field, value));
      if (!declaredNames.contains(column.name())) {
        ambiguousTypes.require(event, column, field, value);
      }
    }
    for (; next < width; next++) {
      row.addNull();
    }
    return row.build();
  }

  private Value decode(Envelope event, Column column, JsonNode schema, JsonNode value) {
    if (value.isMissingNode()) {
      throw DeltagateException.failed(
          unreadable(event, column, "it is missing"),
          "leave the column out of the queries; or, if it was added after Debezium's snapshot, "
              + DebeziumHints.NEW_SNAPSHOT);
    }
    try {
      if (value.isNull() && !column.nullable()) {
        throw DeltagateException.failed(
            unreadable(event, column, "it is NULL, so " + key + " is not the table's key"),
            DebeziumHints.declareKey(collection, "usually its primary key"));
      }
      Value decoded = encodings.decode(column.type(), column.modifier(), schema, value);
      if ((decoded instanceof Value.Array || event.operation() == 'r')
          && isJulian(column.type(), decoded)) {
        requireGregorian(event, column);
      }
      return decoded;
    } catch (Encodings.Unreadable e) {
      throw DeltagateException.failed(
          unreadable(event, column, Reason.of(e)),
          "leave the column out of the queries; or, with "
              + e.setting
              + ", "
              + DebeziumHints.NEW_CONNECTOR);
    } catch (DataException e) {
      throw DeltagateException.failed(
          unreadable(event, column, Reason.of(e)),
          "declare the column's type under the source's tables, or leave it out of the queries");
    }
  }

  /** Whether a value has a day that the JDBC driver counts by the Julian calendar. */
  private static boolean isJulian(SqlType type, Value value) {
    if (value instanceof Value.Array array) {
      return array.elements().stream().anyMatch(element -> isJulian(type.elementType(), element));
    }
    if (!(value instanceof Value.Int number) || number.value() == Times.NEGATIVE_INFINITY) {
      return false;
    }
    return switch (type.kind()) {
      case DATE -> number.value() < GREGORIAN_DAY;
      case TIMESTAMP, TIMESTAMPTZ -> number.value() < Times.timestamp(GREGORIAN_DAY, 0);
      default -> false;
    };
  }

  private static void requireGregorian(Envelope event, Column column) {
    SqlType.Kind kind = column.type().kind();
    if (kind == SqlType.Kind.ARRAY) {
      throw new DataException("Debezium may move an array's days before November 1582");
    }
    if (kind != SqlType.Kind.DATE && event.isOlderThan(3, 7)) {
      throw new Encodings.Unreadable(
          "this Debezium's snapshot may move days before November 1582", "Debezium 3.7 or later");
    }
  }

  private static String unreadable(Envelope event, Column column, @Nullable String why) {
    return "column "
        + column.name()
        + " of the event at "
        + event.where()
        + " cannot be read: "
        + why;
  }
}
