package dev.deltagate.sink.deadletter;

import dev.deltagate.model.codec.ByteReader;
import dev.deltagate.model.codec.ByteWriter;
import dev.deltagate.model.delta.Delta;
import dev.deltagate.model.delta.Deltas;
import dev.deltagate.model.delta.Event;
import dev.deltagate.model.delta.Position;
import dev.deltagate.model.delta.ResultSchema;
import dev.deltagate.sink.KeyJson;
import java.util.List;
import java.util.Objects;

/**
 * A rejected event that may be sent again.
 *
 * @param id unique among the sink's letters, and the same in a replay
 * @param key equal to that of every event that can supersede it
 * @param number its place in its batch
 */
record Letter(String id, String key, Position position, long number) {
  /** The event itself, as a part of its batch, and the query's columns at that time. */
  record Content(ResultSchema schema, Delta.Part part) {
    byte[] encode() {
      ByteWriter out = new ByteWriter();
      schema.write(out);
      new Deltas.Format().write(new Deltas(List.of(part)), out);
      return out.toArray();
    }

    static Content decode(byte[] bytes) {
      ByteReader in = new ByteReader(bytes);
      return new Content(
          ResultSchema.read(in), (Delta.Part) new Deltas.Format().read(in).items().get(0));
    }
  }

  /** Without a key, each event adds or removes a copy, so only its own replay supersedes it. */
  static Letter of(ResultSchema schema, Delta.Part part, int index) {
    Event event = part.events().get(index);
    ResultSchema shape =
        event.type() == Event.Type.EXIT
            ? Objects.requireNonNullElse(part.former(), schema)
            : schema;
    long number = part.offset() + index;
    String id = id(part, Long.toString(number));
    return new Letter(
        id, shape.keyed() ? KeyJson.of(shape, event.value()) : id, part.stamp().position(), number);
  }

  static String id(Delta delta, String place) {
    return delta.stamp().id() + ":" + place + "/" + delta.stamp().position().version();
  }

  boolean isAfter(Letter other) {
    return position.isAfter(other.position)
        || (!other.position.isAfter(position) && number > other.number);
  }

  void write(ByteWriter out) {
    out.writeString(id).writeString(key).writeString(position.toString()).writeUnsigned(number);
  }

  static Letter read(ByteReader in) {
    return new Letter(
        in.readString(), in.readString(), Position.parse(in.readString()), in.readUnsigned());
  }
}
