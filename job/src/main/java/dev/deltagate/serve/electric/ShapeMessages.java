package dev.deltagate.serve.electric;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonGenerator;
import dev.deltagate.model.cursor.Transaction;
import dev.deltagate.model.delta.Delta;
import dev.deltagate.model.delta.Event;
import dev.deltagate.model.delta.ResultSchema;
import dev.deltagate.model.value.Row;
import dev.deltagate.model.value.SqlType;
import dev.deltagate.model.value.Value;
import dev.deltagate.model.value.ValueText;
import dev.deltagate.serve.copy.LogEntry;
import dev.deltagate.serve.copy.StreamPosition;
import dev.deltagate.serve.http.HttpError;
import dev.deltagate.serve.spec.ServedQuery;
import dev.deltagate.sink.JsonBytes;
import java.io.IOException;
import java.time.Duration;
import java.time.Period;
import java.time.temporal.ChronoUnit;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Spells a shape's schema and messages. Values are PostgreSQL's text, which the client parses. */
final class ShapeMessages {
  private final ServedQuery query;
  private final ResultSchema schema;
  private final List<Integer> columns;
  private final boolean wholeRows;

  ShapeMessages(ServedQuery query, ShapeRequest request) {
    this.query = query;
    this.schema = query.schema();
    this.wholeRows = request.wholeRows();
    List<String> names = request.columns().isEmpty() ? schema.names() : request.columns();
    if (!query.hasUniqueKeys()) {
      throw HttpError.badRequest(
          "query " + query.name() + " cannot be a shape, which has one row for each key",
          "give it a key, and leave out mode: events");
    } else if (!schema.names().containsAll(names) || !names.containsAll(schema.keyNames())) {
      throw HttpError.badRequest(
          "columns must be the query's, and include its key",
          "the key is " + schema.keyNames() + ", and the columns are " + schema.names());
    }
    this.columns = names.stream().distinct().map(schema.names()::indexOf).toList();
  }

  boolean isFor(ServedQuery other) {
    return schema.equals(other.schema()) && other.hasUniqueKeys();
  }

  /** A header holds only ASCII, so other characters are escaped. */
  String schemaHeader() {
    return new String(
        JsonBytes.of(
            json -> {
              json.setHighestNonEscapedChar(126).writeStartObject();
              for (int column : columns) {
                SqlType type = schema.types().get(column);
                json.writeObjectFieldStart(schema.names().get(column));
                json.writeStringField(
                    "type", (type.element() == null ? type : type.elementType()).name());
                if (type.element() != null) {
                  json.writeNumberField("dims", 1);
                }
                if (schema.key().contains(column)) {
                  json.writeNumberField("pk_index", schema.key().indexOf(column));
                }
                json.writeEndObject();
              }
              json.writeEndObject();
            }),
        UTF_8);
  }

  /** Empty for an update of none of the shape's columns. {@code entry} is null in a snapshot. */
  Optional<byte[]> change(Event event, @Nullable LogEntry entry, long ordinal) {
    Row row = event.value();
    Row previous = event.previous();
    List<Integer> changed =
        previous == null
            ? List.of()
            : columns.stream().filter(column -> !row.sameColumn(column, previous)).toList();
    if (previous != null && changed.isEmpty()) {
      return Optional.empty();
    }
    List<Integer> sent =
        wholeRows || event.type() == Event.Type.ENTER
            ? columns
            : columns.stream()
                .filter(column -> schema.key().contains(column) || changed.contains(column))
                .toList();
    return Optional.of(
        JsonBytes.of(
            json -> {
              json.writeStartObject();
              json.writeStringField("key", key(row));
              writeValues("value", sent, row, json);
              if (wholeRows && previous != null) {
                writeValues("old_value", changed, previous, json);
              }
              writeHeaders(event.type(), entry, ordinal, json);
              json.writeEndObject();
            }));
  }

  private void writeHeaders(
      Event.Type type, @Nullable LogEntry entry, long ordinal, JsonGenerator json)
      throws IOException {
    json.writeObjectFieldStart("headers");
    json.writeStringField(
        "operation",
        switch (type) {
          case ENTER -> "insert";
          case UPDATE -> "update";
          case EXIT -> "delete";
        });
    json.writeFieldName("relation");
    json.writeArray(new String[] {"public", query.name()}, 0, 2);
    if (entry != null) {
      json.writeStringField("lsn", entry.position().toString());
      json.writeNumberField("op_position", ordinal);
      Transaction transaction = ((Delta.Part) entry.delta()).transaction();
      // Two servers' ids could be taken for each other.
      if (transaction != null && query.sources().size() == 1) {
        json.writeFieldName("txids");
        json.writeArray(new long[] {transaction.xid() & 0xFFFFFFFFL}, 0, 1);
      }
    }
    json.writeEndObject();
  }

  private String key(Row row) {
    StringBuilder key = new StringBuilder("\"public\".").append(quote(query.name()));
    for (int column : schema.key()) {
      key.append('/').append(row.isNull(column) ? "_" : quote(text(row, column)));
    }
    return key.toString();
  }

  private static String quote(String text) {
    return "\"" + text.replace("\"", "\"\"").replace("/", "//") + "\"";
  }

  private void writeValues(String field, List<Integer> of, Row row, JsonGenerator json)
      throws IOException {
    json.writeObjectFieldStart(field);
    for (int column : of) {
      json.writeStringField(
          schema.names().get(column), row.isNull(column) ? null : text(row, column));
    }
    json.writeEndObject();
  }

  /**
   * The engine takes 1.0 and 1.00 for one key, and may emit either. A client would see two rows.
   */
  private String text(Row row, int column) {
    Value value = row.get(column);
    return text(
        schema.types().get(column),
        value instanceof Value.Numeric number && schema.key().contains(column)
            ? new Value.Numeric(number.value().stripTrailingZeros())
            : value);
  }

  private static String text(SqlType type, Value value) {
    if (value instanceof Value.Array array && type.elementType().kind() == SqlType.Kind.INTERVAL) {
      List<Value> spelled =
          array.elements().stream()
              .map(each -> each instanceof Value.Interval span ? Value.of(iso8601(span)) : each)
              .toList();
      return ValueText.format(
          SqlType.arrayOf(SqlType.TEXT),
          new Value.Array(array.lengths(), array.lowerBounds(), spelled));
    }
    return value instanceof Value.Interval span ? iso8601(span) : ValueText.format(type, value);
  }

  /** As PostgreSQL prints it under {@code IntervalStyle = iso_8601}. */
  private static String iso8601(Value.Interval span) {
    String date = Period.of(span.months() / 12, span.months() % 12, span.days()).toString();
    String time = Duration.of(span.micros(), ChronoUnit.MICROS).toString();
    return date.equals("P0D") ? time : span.micros() == 0 ? date : date + time.substring(1);
  }

  static byte[] upToDate(StreamPosition position) {
    return ("{\"headers\":{\"control\":\"up-to-date\",\"global_last_seen_lsn\":\""
            + position
            + "\"}}")
        .getBytes(UTF_8);
  }

  /** The client's ids have 32 bits. There is no message for a snapshot in which they wrap. */
  static Optional<byte[]> snapshotEnd(String snapshot) {
    List<Long> ids =
        Arrays.stream(snapshot.split("[:,]", -1))
            .filter(id -> !id.isEmpty())
            .map(id -> Long.parseLong(id) & 0xFFFFFFFFL)
            .toList();
    String running =
        ids.stream().skip(2).map(id -> "\"" + id + "\"").collect(Collectors.joining(","));
    return ids.get(0) > ids.get(1)
        ? Optional.empty()
        : Optional.of(
            ("{\"headers\":{\"control\":\"snapshot-end\",\"xmin\":\""
                    + ids.get(0)
                    + "\",\"xmax\":\""
                    + ids.get(1)
                    + "\",\"xip_list\":["
                    + running
                    + "]}}")
                .getBytes(UTF_8));
  }
}
