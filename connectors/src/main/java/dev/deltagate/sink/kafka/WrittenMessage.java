package dev.deltagate.sink.kafka;

import dev.deltagate.model.codec.ByteReader;
import dev.deltagate.model.codec.ByteWriter;
import dev.deltagate.model.delta.Position;

/** A message that was written, and when. Format 1 stored the same bytes. */
record WrittenMessage(String topic, Position position, boolean tombstone, long millis) {
  void write(ByteWriter out) {
    out.writeString(topic).writeString(position.toString());
    out.writeBoolean(tombstone).writeUnsigned(millis);
  }

  static WrittenMessage read(ByteReader in) {
    return new WrittenMessage(
        in.readString(), Position.parse(in.readString()), in.readBoolean(), in.readUnsigned());
  }
}
