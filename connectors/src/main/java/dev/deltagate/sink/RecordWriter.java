package dev.deltagate.sink;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.core.SerializableString;
import com.fasterxml.jackson.core.io.JsonStringEncoder;
import com.fasterxml.jackson.core.io.SerializedString;
import dev.deltagate.model.cursor.Cursors;
import dev.deltagate.model.cursor.Lsn;
import dev.deltagate.model.cursor.Transaction;
import dev.deltagate.model.delta.Cause;
import dev.deltagate.model.delta.Delta;
import dev.deltagate.model.delta.Event;
import dev.deltagate.model.delta.Footer;
import dev.deltagate.model.delta.ResultSchema;
import dev.deltagate.model.delta.Stamp;
import dev.deltagate.model.value.Json;
import dev.deltagate.model.value.Row;
import dev.deltagate.model.value.SqlType;
import dev.deltagate.model.value.Times;
import dev.deltagate.model.value.Value;
import dev.deltagate.model.value.ValueJson;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Writes deltas as the JSON records that users see. One thread may use it.
 *
 * <p>This runs for every event of every sink. What is the same in each record of a query or a batch
 * is therefore encoded once and copied, and only the values go through Jackson's generator.
 */
public final class RecordWriter {
  private static final int LARGEST_KEPT_BUFFER_BYTES = 1 << 20;
  private static final SerializableString VALUE = new SerializedString(",\"value\":");
  private static final SerializableString PREVIOUS = new SerializedString(",\"previousValue\":");

  private static final Map<Cause, SerializableString> CAUSES =
      Arrays.stream(Cause.values())
          .collect(
              Collectors.toUnmodifiableMap(
                  cause -> cause, cause -> new SerializedString(",\"cause\":\"" + cause + "\"")));

  /**
   * One record.
   *
   * @param type enter, update, exit, commit, error or progress
   * @param json UTF-8, without a line break
   */
  @SuppressWarnings("ArrayRecordComponent") // Neither compared nor changed.
  public record JsonRecord(String id, String type, @Nullable Event event, byte[] json) {}

  /** How the rows of one schema are written. */
  private static final class Shape {
    final SqlType[] types;
    final SerializableString[] names;
    final int[] key;
    final int[] all;

    Shape(ResultSchema schema) {
      types = schema.types().toArray(SqlType[]::new);
      names =
          schema.names().stream()
              .map(name -> new SerializedString(quote(name) + ":"))
              .toArray(SerializableString[]::new);
      key = schema.key().stream().mapToInt(Integer::intValue).toArray();
      all = IntStream.range(0, types.length).toArray();
    }
  }

  private ByteArrayOutputStream buffer = new ByteArrayOutputStream();
  private JsonGenerator out;
  private final String afterId;
  private final Shape shape;
  private final Map<Event.Type, SerializableString> afterEventId = new EnumMap<>(Event.Type.class);

  public RecordWriter(SinkQuery sinkQuery) {
    this.shape = new Shape(sinkQuery.schema());
    this.afterId = "\",\"query\":" + quote(sinkQuery.query()) + ",\"type\":\"";
    for (Event.Type type : Event.Type.values()) {
      afterEventId.put(type, new SerializedString(afterId + type + "\",\"key\":"));
    }
    try {
      this.out = JsonBytes.FACTORY.createGenerator(buffer);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Writes a delta's records, each followed by a line break. */
  public void writeLines(Delta delta, OutputStream lines) throws IOException {
    aimAt(lines);
    write(delta, null);
    out.flush();
  }

  /** A delta's records: a part's events, and after the last part's the commit. */
  public List<JsonRecord> records(Delta delta) throws IOException {
    List<JsonRecord> records = new ArrayList<>();
    aimAt(buffer);
    write(delta, records);
    return records;
  }

  /** The JSON object of an event's key. */
  public byte[] key(Delta.Part part, Event event) throws IOException {
    Shape of = event.type() == Event.Type.EXIT ? former(part) : shape;
    aimAt(buffer);
    writeObject(of, of.key, event.value());
    return take();
  }

  /** The JSON object of a row; {@code old} if it is an exit's value or a previous value. */
  public byte[] row(Delta.Part part, Row row, boolean old) throws IOException {
    Shape of = old ? former(part) : shape;
    aimAt(buffer);
    writeObject(of, of.all, row);
    return take();
  }

  /** A commit time as {@code to_jsonb} spells a timestamptz. */
  public static String commitTime(Transaction transaction) {
    return time(transaction.commitMicros());
  }

  private static String time(long sinceEpoch) {
    long micros = sinceEpoch - Times.EPOCH_DAY * Times.DAY;
    return ((Json.Text) ValueJson.toJsonb(SqlType.TIMESTAMPTZ, Value.of(micros))).value();
  }

  private void aimAt(OutputStream target) throws IOException {
    if (!target.equals(out.getOutputTarget())) {
      out = JsonBytes.FACTORY.createGenerator(target);
    }
  }

  private void write(Delta delta, @Nullable List<JsonRecord> records) throws IOException {
    String batch = delta.stamp().id() + ":";
    SerializableString start = new SerializedString("{\"id\":\"" + batch);
    SerializableString end = new SerializedString(cursors(delta.stamp()));
    String type;
    String fields;
    if (delta instanceof Delta.Part part) {
      Shape former = former(part);
      long number = part.offset();
      SerializableString cause = requireNonNull(CAUSES.get(part.cause()));
      for (Event event : part.events()) {
        out.writeRaw(start);
        out.writeNumber(number);
        writeEvent(event, former);
        out.writeRaw(cause);
        out.writeRaw(end);
        if (records == null) {
          out.writeRaw('\n');
        } else {
          records.add(new JsonRecord(batch + number, event.type().toString(), event, take()));
        }
        number++;
      }
      if (!part.last()) {
        return;
      }
      type = "commit";
      fields =
          ",\"cause\":\""
              + part.cause()
              + "\",\"events\":"
              + number
              + transaction(part.transaction())
              + footer(part.footer());
    } else if (delta instanceof Delta.Failure failure) {
      type = "error";
      fields = ",\"message\":" + quote(failure.message()) + ",\"row\":" + quote(failure.row());
    } else {
      type = "progress";
      fields = "";
    }
    out.writeRaw(start);
    out.writeRaw(new SerializedString(type + afterId + type + "\"" + fields));
    out.writeRaw(end);
    if (records == null) {
      out.writeRaw('\n');
    } else {
      records.add(new JsonRecord(batch + type, type, null, take()));
    }
  }

  private void writeEvent(Event event, Shape former) throws IOException {
    Shape of = event.type() == Event.Type.EXIT ? former : shape;
    out.writeRaw(afterEventId.get(event.type()));
    writeObject(of, of.key, event.value());
    out.writeRaw(VALUE);
    writeObject(of, of.all, event.value());
    Row previous = event.previous();
    if (previous != null) {
      out.writeRaw(PREVIOUS);
      writeObject(former, former.all, previous);
    }
  }

  private void writeObject(Shape of, int[] columns, Row row) throws IOException {
    out.writeRaw('{');
    for (int i = 0; i < columns.length; i++) {
      if (i > 0) {
        out.writeRaw(',');
      }
      out.writeRaw(of.names[columns[i]]);
      ValueJson.write(of.types[columns[i]], row, columns[i], out);
    }
    out.writeRaw('}');
  }

  private Shape former(Delta.Part part) {
    ResultSchema former = part.former();
    return former == null ? shape : new Shape(former);
  }

  private static String transaction(@Nullable Transaction transaction) {
    if (transaction == null) {
      return ",\"xid\":null,\"commitLsn\":null,\"commitTime\":null";
    }
    String commitLsn =
        transaction.commitLsn() == 0 ? "null" : "\"" + Lsn.format(transaction.commitLsn()) + "\"";
    return ",\"xid\":"
        + transaction.xid()
        + ",\"commitLsn\":"
        + commitLsn
        + ",\"commitTime\":\""
        + commitTime(transaction)
        + "\"";
  }

  private static String footer(Footer footer) {
    String clock =
        footer.clockMicros() == 0 ? "" : ",\"clock\":\"" + time(footer.clockMicros()) + "\"";
    return footer.omitted() < 0
        ? clock
        : footer.newlyOmitted().stream()
            .map(
                omission ->
                    "{\"message\":"
                        + quote(omission.message())
                        + ",\"row\":"
                        + quote(omission.row())
                        + "}")
            .collect(
                Collectors.joining(
                    ",", clock + ",\"omitted\":" + footer.omitted() + ",\"errors\":[", "]"));
  }

  /** The end of a record. Source names are plain words, and need no escaping. */
  private static String cursors(Stamp stamp) {
    OptionalLong cursor = stamp.cursor();
    StringBuilder json = new StringBuilder(96).append(",\"cursor\":");
    json.append(cursor.isPresent() ? "\"" + Lsn.format(cursor.getAsLong()) + "\"" : "null")
        .append(",\"cursors\":{");
    Cursors cursors = stamp.position().cursors();
    String separator = "\"";
    for (String source : cursors.sources()) {
      json.append(separator)
          .append(source)
          .append("\":\"")
          .append(Lsn.format(cursors.get(source)))
          .append('"');
      separator = ",\"";
    }
    String source = stamp.source();
    return json.append("},\"triggeringSource\":")
        .append(source == null ? "null" : "\"" + source + "\"")
        .append('}')
        .toString();
  }

  private byte[] take() throws IOException {
    out.flush();
    byte[] bytes = buffer.toByteArray();
    buffer.reset();
    if (bytes.length > LARGEST_KEPT_BUFFER_BYTES) {
      buffer = new ByteArrayOutputStream();
      aimAt(buffer);
    }
    return bytes;
  }

  private static String quote(String text) {
    return "\"" + new String(JsonStringEncoder.getInstance().quoteAsString(text)) + "\"";
  }
}
