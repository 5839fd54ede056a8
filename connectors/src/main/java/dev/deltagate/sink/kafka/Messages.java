package dev.deltagate.sink.kafka;

import dev.deltagate.model.codec.ByteWriter;
import dev.deltagate.model.cursor.Transaction;
import dev.deltagate.model.delta.Cause;
import dev.deltagate.model.delta.Delta;
import dev.deltagate.model.delta.Event;
import dev.deltagate.model.delta.Position;
import dev.deltagate.model.value.Json;
import dev.deltagate.model.value.Row;
import dev.deltagate.sink.RecordWriter;
import dev.deltagate.sink.SinkQuery;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Spells deltas as messages in one of the formats. */
final class Messages {
  private static final Logger LOG = LoggerFactory.getLogger(Messages.class);

  private final KafkaTopicSink.Format format;
  private final SinkQuery sinkQuery;
  private final RecordWriter writer;

  Messages(KafkaTopicSink.Format format, SinkQuery sinkQuery) {
    this.format = format;
    this.sinkQuery = sinkQuery;
    this.writer = new RecordWriter(sinkQuery);
  }

  /**
   * Each message carries {@code position}, which a committed one proves the topic to have reached.
   */
  List<Message> of(Delta delta, @Nullable Position position) throws IOException {
    List<Message> messages = new ArrayList<>();
    if (format == KafkaTopicSink.Format.JSON) {
      for (RecordWriter.Spelled record : writer.records(delta)) {
        Event event = record.event();
        // The records that are about no row share a key, and so keep their order.
        byte[] key =
            event == null
                ? utf8(new Json.Text(sinkQuery.query()).toString())
                : writer.key((Delta.Part) delta, event);
        messages.add(new Message(record.id(), key, record.json(), position));
      }
    } else if (delta instanceof Delta.Part part) {
      for (Event event : part.events()) {
        String id = part.stamp().id() + ":" + (part.offset() + messages.size());
        byte[] row =
            event.type() == Event.Type.EXIT ? null : writer.row(part, event.value(), false);
        byte[] value = format == KafkaTopicSink.Format.UPSERT ? row : envelope(part, event, row);
        messages.add(new Message(id, writer.key(part, event), value, position));
      }
    } else if (delta instanceof Delta.Failure failure) {
      LOG.warn(
          "query {}: its topic keeps the last result: {}", sinkQuery.query(), failure.message());
    }
    return messages;
  }

  /** Takes a row that the topic holds from its consumers, as part of a resend. */
  Message removal(Delta.Part part, long number, byte[] key, byte[] row) {
    return new Message(
        part.stamp().id() + ":delete:" + number,
        key,
        format == KafkaTopicSink.Format.UPSERT ? null : envelope(part, "d", row, null),
        part.stamp().position());
  }

  /** Debezium's truncate. It has a key, because a compacted topic takes no message without. */
  Message truncation(Delta.Part part, int partition) {
    return new Message(
        part.stamp().id() + ":truncate:" + partition,
        utf8(new Json.Text(sinkQuery.query()).toString()),
        envelope(part, "t", null, null),
        part.stamp().position(),
        partition);
  }

  private static boolean isSnapshot(Delta.Part part) {
    return part.cause() == Cause.SNAPSHOT || part.cause() == Cause.RESEND;
  }

  private byte[] envelope(Delta.Part part, Event event, byte @Nullable [] after)
      throws IOException {
    Row old = event.type() == Event.Type.EXIT ? event.value() : event.previous();
    String operation = after == null ? "d" : old != null ? "u" : isSnapshot(part) ? "r" : "c";
    return envelope(part, operation, old == null ? null : writer.row(part, old, true), after);
  }

  private byte[] envelope(
      Delta.Part part, String operation, byte @Nullable [] before, byte @Nullable [] after) {
    Transaction transaction = part.transaction();
    OptionalLong cursor = part.stamp().cursor();
    String millis =
        transaction == null
            ? "null"
            : Long.toString(Math.floorDiv(transaction.commitMicros(), 1000));
    String rest =
        ",\"source\":{\"connector\":\"deltagate\",\"name\":"
            + new Json.Text(sinkQuery.pipeline())
            + ",\"table\":"
            + new Json.Text(sinkQuery.query())
            + ",\"snapshot\":\""
            + isSnapshot(part)
            + "\",\"ts_ms\":"
            + millis
            + ",\"txId\":"
            + (transaction == null ? "null" : Long.toString(transaction.xid()))
            + ",\"lsn\":"
            + (cursor.isPresent() ? Long.toUnsignedString(cursor.getAsLong()) : "null")
            + "},\"op\":\""
            + operation
            + "\",\"ts_ms\":"
            + millis
            + "}";
    return new ByteWriter()
        .write(utf8("{\"before\":"))
        .write(before == null ? utf8("null") : before)
        .write(utf8(",\"after\":"))
        .write(after == null ? utf8("null") : after)
        .write(utf8(rest))
        .toArray();
  }

  static byte[] utf8(String text) {
    return text.getBytes(StandardCharsets.UTF_8);
  }
}
