package dev.deltagate.sink.kafka;

import com.fasterxml.jackson.core.JsonGenerator;
import dev.deltagate.model.cursor.Transaction;
import dev.deltagate.model.delta.Cause;
import dev.deltagate.model.delta.Delta;
import dev.deltagate.model.delta.Event;
import dev.deltagate.model.delta.Position;
import dev.deltagate.model.value.Row;
import dev.deltagate.sink.JsonBytes;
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

/** Turns deltas into Kafka messages in one of the formats. */
final class Messages {
  private static final Logger LOG = LoggerFactory.getLogger(Messages.class);

  private final KafkaTopicSink.Format format;
  private final SinkQuery sinkQuery;
  private final RecordWriter writer;

  /** The key of the messages that are about no row. */
  private final byte[] queryKey;

  Messages(KafkaTopicSink.Format format, SinkQuery sinkQuery) {
    this.format = format;
    this.sinkQuery = sinkQuery;
    this.writer = new RecordWriter(sinkQuery);
    this.queryKey = JsonBytes.of(json -> json.writeString(sinkQuery.query()));
  }

  /** Each message carries {@code position}. Once one is committed, the topic has reached it. */
  List<Message> of(Delta delta, @Nullable Position position) throws IOException {
    List<Message> messages = new ArrayList<>();
    if (format == KafkaTopicSink.Format.JSON) {
      for (RecordWriter.JsonRecord record : writer.records(delta)) {
        Event event = record.event();
        // The records that are about no row share a key, and so keep their order.
        byte[] key = event == null ? queryKey : writer.key((Delta.Part) delta, event);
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

  /** Deletes a row that the topic holds and a resent result does not. */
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
        queryKey,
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
        transaction == null ? null : Long.toString(Math.floorDiv(transaction.commitMicros(), 1000));
    return JsonBytes.of(
        json -> {
          json.writeStartObject();
          json.writeFieldName("before");
          JsonBytes.embed(json, before);
          json.writeFieldName("after");
          JsonBytes.embed(json, after);
          json.writeObjectFieldStart("source");
          json.writeStringField("connector", "deltagate");
          json.writeStringField("name", sinkQuery.pipeline());
          json.writeStringField("table", sinkQuery.query());
          json.writeStringField("snapshot", Boolean.toString(isSnapshot(part)));
          writeNumber(json, "ts_ms", millis);
          writeNumber(json, "txId", transaction == null ? null : Long.toString(transaction.xid()));
          writeNumber(
              json, "lsn", cursor.isPresent() ? Long.toUnsignedString(cursor.getAsLong()) : null);
          json.writeEndObject();
          json.writeStringField("op", operation);
          writeNumber(json, "ts_ms", millis);
          json.writeEndObject();
        });
  }

  private static void writeNumber(JsonGenerator json, String name, @Nullable String digits)
      throws IOException {
    json.writeFieldName(name);
    if (digits == null) {
      json.writeNull();
    } else {
      json.writeNumber(digits);
    }
  }

  static byte[] utf8(String text) {
    return text.getBytes(StandardCharsets.UTF_8);
  }
}
