package dev.deltagate.sink.kafka;

import dev.deltagate.model.delta.Position;
import dev.deltagate.sink.SinkQuery;
import org.apache.kafka.common.header.Headers;
import org.apache.kafka.common.header.internals.RecordHeaders;
import org.jspecify.annotations.Nullable;

/**
 * One Kafka record.
 *
 * @param value null for a tombstone
 * @param position null for a progress record that no batch has come before
 * @param partition null to let the key choose
 */
@SuppressWarnings("ArrayRecordComponent") // Neither compared nor changed.
record Message(
    String id,
    byte[] key,
    byte @Nullable [] value,
    @Nullable Position position,
    @Nullable Integer partition) {
  static final String ID = "deltagate-id";
  static final String WRITER = "deltagate-query";
  static final String POSITION = "deltagate-position-v1";

  Message(String id, byte[] key, byte @Nullable [] value, @Nullable Position position) {
    this(id, key, value, position, null);
  }

  /** The value of the {@link #WRITER} header. */
  static String writer(SinkQuery sinkQuery) {
    return sinkQuery.pipeline() + "/" + sinkQuery.query();
  }

  Headers headers(String writer) {
    Headers headers =
        new RecordHeaders().add(ID, Messages.utf8(id)).add(WRITER, Messages.utf8(writer));
    return position == null ? headers : headers.add(POSITION, Messages.utf8(position.toString()));
  }

  int sizeBytes() {
    return key.length + (value == null ? 0 : value.length);
  }
}
