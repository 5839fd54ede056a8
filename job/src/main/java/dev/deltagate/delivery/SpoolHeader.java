package dev.deltagate.delivery;

import dev.deltagate.model.codec.ByteReader;
import dev.deltagate.model.codec.ByteWriter;
import dev.deltagate.model.codec.Codec;
import dev.deltagate.model.delta.ResultSchema;
import java.util.List;

/**
 * What a checkpoint holds of a spool besides its deltas.
 *
 * @param senderState what the sink said when it last flushed
 * @param sections cover the stored deltas, in order
 */
record SpoolHeader(String sink, String senderState, long sizeBytes, List<Section> sections) {

  /**
   * Consecutive deltas whose rows have the same columns. An edit of the query starts a new section.
   *
   * @param end the number of the first delta after it, counted from the spool's oldest
   */
  record Section(long end, ResultSchema schema) {}

  static SpoolHeader empty(String sink) {
    return new SpoolHeader(sink, "", 0, List.of());
  }

  void write(ByteWriter out) {
    out.writeString(sink).writeString(senderState).writeUnsigned(sizeBytes);
    Codec.writeList(
        sections, out, (section, o) -> section.schema.write(o.writeUnsigned(section.end)));
  }

  static SpoolHeader read(ByteReader in) {
    return new SpoolHeader(
        in.readString(),
        in.readString(),
        in.readUnsigned(),
        Codec.readList(in, i -> new Section(i.readUnsigned(), ResultSchema.read(i))));
  }
}
