package dev.deltagate.source.debezium;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.MissingNode;
import dev.deltagate.model.catalog.Column;
import dev.deltagate.model.codec.ByteReader;
import dev.deltagate.model.codec.ByteWriter;
import dev.deltagate.model.codec.Codec;
import dev.deltagate.model.value.SqlType;
import dev.deltagate.source.debezium.input.Envelope;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;

/**
 * The rows that may hold a value out of line, in columns for which Debezium has no placeholder.
 * When an update leaves such a value alone, Debezium writes NULL, exactly as if the update had set
 * it to NULL. For any other row, NULL can only mean NULL.
 */
final class ToastedValues {
  /**
   * Stands for the key of the row that was deleted last. If that was half of a change of key, the
   * create that follows inherits its TOAST values.
   */
  static final String LAST_DELETED = "-";

  private static final int MOST_ROWS = 10_000;

  /**
   * Stands for all keys of a column, once there are too many to list. No real key is spelled like
   * this.
   */
  private static final String ANY_ROW = "*";

  private final Map<String, Set<String>> keysByColumn = new TreeMap<>();

  void set(String column, String key, boolean toasted) {
    Set<String> keys = keysByColumn.computeIfAbsent(column, name -> new TreeSet<>());
    if (!toasted) {
      keys.remove(key);
    } else if (keys.size() >= MOST_ROWS) {
      keys.clear();
      keys.add(ANY_ROW);
    } else if (!keys.contains(ANY_ROW)) {
      keys.add(key);
    }
  }

  /** Takes over what is known of other columns. */
  void addAll(ToastedValues other) {
    keysByColumn.putAll(other.keysByColumn);
  }

  boolean has(String column, String key) {
    Set<String> keys = keysByColumn.getOrDefault(column, Set.of());
    return keys.contains(key) || keys.contains(ANY_ROW);
  }

  /** Whether Debezium writes NULL for a value of the type that is out of line and unchanged. */
  static boolean lacksPlaceholder(Column column, Envelope event, Encodings encodings) {
    SqlType type = column.type();
    return switch (type.kind()) {
      case ARRAY ->
          !type.elementType().name().matches("text|varchar|jsonb?|bytea|int4|int8|date|uuid")
              || event.isOlderThan(2, 5);
      case BYTEA -> {
        JsonNode field =
            TableDecoder.fields(event).getOrDefault(column.name(), MissingNode.getInstance());
        yield encodings.binary().equals("hex")
            ? event.isOlderThan(3, 1)
            : encodings.binary().startsWith("base64")
                || field.path("type").asText().equals("string");
      }
      case NUMERIC -> true;
      default ->
          type.name().equals("bit") || (type.name().equals("hstore") && event.isOlderThan(2, 5));
    };
  }

  /**
   * Whether PostgreSQL may have moved the value out of line. It does so only in a row of about
   * 2,000 bytes, and with a numeric only if the row would not fit a page.
   */
  static boolean mayBeOutOfLine(SqlType type, JsonNode value, JsonNode row) {
    return !value.isNull()
        && (type.kind() == SqlType.Kind.NUMERIC ? size(value) > 2000 : size(row) > 1500);
  }

  /** At least about as many bytes as PostgreSQL stores. */
  private static long size(JsonNode node) {
    long size =
        node.isTextual()
            ? node.textValue().getBytes(StandardCharsets.UTF_8).length + 8
            : node.isNull() ? 0 : 12;
    for (JsonNode part : node) {
      size += size(part);
    }
    return size;
  }

  void write(ByteWriter out) {
    out.writeUnsigned(keysByColumn.size());
    keysByColumn.forEach(
        (column, keys) ->
            Codec.writeList(
                List.copyOf(keys), out.writeString(column), (key, o) -> o.writeString(key)));
  }

  static ToastedValues read(ByteReader in) {
    ToastedValues toasted = new ToastedValues();
    for (int count = in.readCount(); count > 0; count--) {
      toasted.keysByColumn.put(
          in.readString(), new TreeSet<>(Codec.readList(in, ByteReader::readString)));
    }
    return toasted;
  }
}
