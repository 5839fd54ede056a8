package dev.deltagate.model.delta;

import dev.deltagate.model.codec.ByteReader;
import dev.deltagate.model.codec.ByteWriter;
import dev.deltagate.model.cursor.Cursors;
import dev.deltagate.model.cursor.Lsn;
import java.util.List;
import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;

/**
 * Where a delta stands in a query's output, and which earlier result it changes.
 *
 * @param source the source that caused it, if a single one did
 * @param since the cursors of the result that it changes, or none if it starts from nothing
 * @param before the checksum of that result
 * @param skipped the cursors of the last change that start-after or skip-initial left out
 */
public record Stamp(
    Position position, @Nullable String source, Cursors since, Checksum before, Cursors skipped) {
  /**
   * The first byte of the present format. Format 1 began with a count of cursors, which is never 0.
   * Both must be read, since users keep batches in their own Flink state.
   */
  private static final int AFTER_FORMAT_1 = 0;

  /** A stamp that says nothing of the result before it. */
  public Stamp(Position position, @Nullable String source, Cursors since) {
    this(position, source, since, Checksum.UNKNOWN, Cursors.NONE);
  }

  /** The triggering source's cursor, or the only source's. */
  public OptionalLong cursor() {
    Cursors cursors = position.cursors();
    if (source != null) {
      return cursors.find(source);
    }
    List<String> sources = cursors.sources();
    return sources.size() == 1 ? cursors.find(sources.get(0)) : OptionalLong.empty();
  }

  /** Unique within the query, and the same on every delivery. Record ids start with it. */
  public String id() {
    String place =
        source != null && position.step() == 0
            ? source + "=" + Lsn.format(position.cursors().get(source))
            : position.cursors() + "+" + position.step();
    return position.epoch() == 0 ? place : place + "~" + position.epoch();
  }

  void write(ByteWriter out) {
    position.cursors().write(out.writeByte(AFTER_FORMAT_1));
    out.writeUnsigned(position.step()).writeString(position.version());
    out.writeString(source == null ? "" : source);
    since.write(out);
    out.writeUnsigned(position.epoch()).writeFixed(position.checksum().bits(), 8);
    skipped.write(out.writeFixed(before.bits(), 8));
  }

  static Stamp read(ByteReader in) {
    Cursors first = Cursors.read(in);
    Cursors cursors = first.isEmpty() ? Cursors.read(in) : first;
    long step = in.readUnsigned();
    String version = in.readString();
    String named = in.readString();
    String source = named.isEmpty() ? null : named;
    Cursors since = Cursors.read(in);
    if (!first.isEmpty()) {
      return new Stamp(new Position(cursors, step, version), source, since);
    }
    Position position =
        new Position(cursors, step, version, in.readUnsigned(), Checksum.ofBits(in.readFixed(8)));
    return new Stamp(position, source, since, Checksum.ofBits(in.readFixed(8)), Cursors.read(in));
  }
}
