package dev.deltagate.model.value;

import dev.deltagate.model.codec.ByteWriter;

/** Builds rows one column at a time. It can be reused after {@link #build}. */
public final class RowBuilder {
  private final ByteWriter out = new ByteWriter();

  public RowBuilder add(Value value) {
    RowFormat.write(value, out);
    return this;
  }

  public RowBuilder addNull() {
    out.writeByte(RowFormat.NULL);
    return this;
  }

  /** Adds a mark in place of a value that is larger than {@link ValueLimits#VALUE_BYTES}. */
  public RowBuilder addOversized() {
    out.writeByte(RowFormat.OVERSIZED);
    return this;
  }

  public RowBuilder addInt(long value) {
    RowFormat.writeInt(value, out);
    return this;
  }

  public RowBuilder addNumeric(long unscaled, int scale) {
    RowFormat.writeNumeric(unscaled, scale, out);
    return this;
  }

  /** Adds a {@link Value.Text} from its UTF-8 bytes. */
  public RowBuilder addText(byte[] utf8, int offset, int length) {
    out.writeByte(RowFormat.TEXT).writeUnsigned(length).write(utf8, offset, length);
    return this;
  }

  public RowBuilder addColumn(Row row, int column) {
    row.copyColumn(column, out);
    return this;
  }

  /** Forgets a row that was begun and not built. */
  public RowBuilder reset() {
    out.reset();
    return this;
  }

  public Row build() {
    return Row.wrap(out.take());
  }
}
