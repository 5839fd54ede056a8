package dev.deltagate.model.delta;

import dev.deltagate.model.codec.ByteReader;
import dev.deltagate.model.codec.ByteWriter;
import dev.deltagate.model.value.Row;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/**
 * A row that entered, changed in or left a result.
 *
 * @param value the row as it now is; for an exit, the row that left
 * @param previous for an update, the row as it was
 */
public record Event(Type type, Row value, @Nullable Row previous) {
  /** What happened to the row. */
  public enum Type {
    ENTER,
    UPDATE,
    EXIT;

    private final String spelled = name().toLowerCase(Locale.ROOT);

    @Override
    public String toString() {
      return spelled;
    }
  }

  public static Event enter(Row value) {
    return new Event(Type.ENTER, value, null);
  }

  public static Event update(Row previous, Row value) {
    return new Event(Type.UPDATE, value, previous);
  }

  public static Event exit(Row value) {
    return new Event(Type.EXIT, value, null);
  }

  public int sizeBytes() {
    return 8 + value.bytes().length + (previous == null ? 0 : previous.bytes().length);
  }

  public void write(ByteWriter out) {
    out.writeByte(previous != null ? 1 : type == Type.ENTER ? 0 : 2).writeSized(value.bytes());
    if (previous != null) {
      out.writeSized(previous.bytes());
    }
  }

  public static Event read(ByteReader in) {
    int tag = in.readByte();
    Row value = Row.wrap(in.readSized());
    return tag == 1
        ? update(Row.wrap(in.readSized()), value)
        : tag == 0 ? enter(value) : exit(value);
  }
}
