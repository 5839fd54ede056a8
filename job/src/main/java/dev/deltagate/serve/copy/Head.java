package dev.deltagate.serve.copy;

import dev.deltagate.model.codec.ByteReader;
import dev.deltagate.model.codec.ByteWriter;
import dev.deltagate.model.codec.Codec;
import dev.deltagate.model.delta.ResultSchema;
import java.util.List;

/**
 * Where one query's copy stands.
 *
 * @param omitted as in the last batch's footer
 * @param indexes those that are complete
 */
public record Head(
    Generation generation,
    LogBounds log,
    long rows,
    long omitted,
    long largestEventBytes,
    List<FilterIndex> indexes) {
  /**
   * The rows and indexes since the whole result was last sent.
   *
   * @param version see {@code ServedQuery}
   * @param epoch of the last resend
   * @param startedAt the last batch before these rows; the indexes hold only later events
   * @param replacedAt the last batch that was a resend, or after which the columns changed
   */
  public record Generation(
      long number,
      String version,
      ResultSchema schema,
      long epoch,
      long startedAt,
      long replacedAt) {}

  /**
   * The positions from which a stream can go on.
   *
   * @param broadcastAt the last batch that concerns every filter, whichever rows it has
   */
  public record LogBounds(StreamPosition first, StreamPosition last, long bytes, long broadcastAt) {
    static final LogBounds NONE = new LogBounds(StreamPosition.NONE, StreamPosition.NONE, 0, 0);
  }

  byte[] encode() {
    ByteWriter out = new ByteWriter();
    generation.schema.write(out.writeUnsigned(generation.number).writeString(generation.version));
    out.writeUnsigned(generation.epoch)
        .writeUnsigned(generation.startedAt)
        .writeUnsigned(generation.replacedAt);
    log.first.write(out);
    log.last.write(out);
    out.writeUnsigned(log.bytes)
        .writeUnsigned(log.broadcastAt)
        .writeUnsigned(rows)
        .writeSigned(omitted)
        .writeUnsigned(largestEventBytes);
    Codec.writeList(indexes, out, FilterIndex::write);
    return out.toArray();
  }

  static Head decode(byte[] bytes) {
    ByteReader in = new ByteReader(bytes);
    return new Head(
        new Generation(
            in.readUnsigned(),
            in.readString(),
            ResultSchema.read(in),
            in.readUnsigned(),
            in.readUnsigned(),
            in.readUnsigned()),
        new LogBounds(
            StreamPosition.read(in), StreamPosition.read(in), in.readUnsigned(), in.readUnsigned()),
        in.readUnsigned(),
        in.readSigned(),
        in.readUnsigned(),
        Codec.readList(in, FilterIndex::read));
  }
}
