package dev.deltagate.delta;

import dev.deltagate.cursor.Cursors;
import dev.deltagate.cursor.Lsn;
import dev.deltagate.value.ByteReader;
import dev.deltagate.value.ByteWriter;
import java.util.List;
import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;

/**
 * When a delta happened.
 *
 * @param source the source that caused it, if a single one did
 * @param since the cursors from which it leads on, or none if it is the query's first
 */
public record Stamp(Position position, @Nullable String source, Cursors since) {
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
    if (source != null && position.step() == 0) {
      return source + "=" + Lsn.format(position.cursors().get(source));
    }
    return position.cursors() + "+" + position.step();
  }

  void write(ByteWriter out) {
    position.cursors().write(out);
    out.writeUnsigned(position.step()).writeString(position.version());
    out.writeString(source == null ? "" : source);
    since.write(out);
  }

  static Stamp read(ByteReader in) {
    Position position = new Position(Cursors.read(in), in.readUnsigned(), in.readString());
    String source = in.readString();
    return new Stamp(position, source.isEmpty() ? null : source, Cursors.read(in));
  }
}
