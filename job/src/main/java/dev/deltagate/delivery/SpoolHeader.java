package dev.deltagate.delivery;

import dev.deltagate.model.codec.ByteReader;
import dev.deltagate.model.codec.ByteWriter;
import dev.deltagate.model.codec.Codec;
import dev.deltagate.model.cursor.Cursors;
import dev.deltagate.model.delta.ResultSchema;
import dev.deltagate.savepoint.SinkSummary;
import java.util.List;

/**
 * What a checkpoint holds of a spool besides its deltas.
 *
 * @param destination a digest of where the sink writes
 * @param senderState what the sink said when it last flushed
 * @param upTo the cursors of the last transaction that was added, unless the spool is empty
 * @param sections cover the stored deltas, in order
 */
record SpoolHeader(
    String sink,
    long destination,
    String senderState,
    long sizeBytes,
    Cursors upTo,
    List<Section> sections) {

  /**
   * Consecutive deltas whose rows have the same columns. An edit of the query starts a new section.
   *
   * @param end the number of the first delta after it, counted from the spool's oldest
   */
  record Section(long end, ResultSchema schema) {}

  static SpoolHeader empty(SpooledSink sink) {
    return new SpoolHeader(sink.name(), sink.destination(), "", 0, Cursors.NONE, List.of());
  }

  SinkSummary summary() {
    return new SinkSummary(sink, destination, sizeBytes, upTo.spelled());
  }

  void write(ByteWriter out) {
    out.writeString(sink).writeFixed(destination, 8).writeString(senderState);
    upTo.write(out.writeUnsigned(sizeBytes));
    Codec.writeList(
        sections, out, (section, o) -> section.schema.write(o.writeUnsigned(section.end)));
  }

  static SpoolHeader read(ByteReader in) {
    return new SpoolHeader(
        in.readString(),
        in.readFixed(8),
        in.readString(),
        in.readUnsigned(),
        Cursors.read(in),
        Codec.readList(in, i -> new Section(i.readUnsigned(), ResultSchema.read(i))));
  }
}
