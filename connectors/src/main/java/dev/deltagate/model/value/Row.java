package dev.deltagate.model.value;

import dev.deltagate.model.codec.ByteReader;
import dev.deltagate.model.codec.ByteWriter;
import java.io.Serializable;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * An immutable list of values, held as the bytes that state and the network carry. Rows are equal
 * when their bytes are. A column past the end reads as NULL.
 */
public final class Row implements Serializable {
  private static final long serialVersionUID = 1L;
  public static final Row EMPTY = new Row(new byte[0]);

  private final byte[] bytes;

  private Row(byte[] bytes) {
    this.bytes = bytes;
  }

  /** Takes over the bytes of an earlier {@link #bytes}. */
  public static Row wrap(byte[] bytes) {
    return new Row(bytes);
  }

  public static Row of(Value... values) {
    return of(Arrays.asList(values));
  }

  public static Row of(List<Value> values) {
    RowBuilder row = new RowBuilder();
    values.forEach(row::add);
    return row.build();
  }

  public static Row nulls(int width) {
    return new Row(new byte[width]);
  }

  /** The encoded form, which the caller must not change. */
  public byte[] bytes() {
    return bytes;
  }

  public Value get(int column) {
    int offset = offset(column);
    return offset == bytes.length ? Value.NULL : RowFormat.read(new ByteReader(bytes, offset));
  }

  public boolean isNull(int column) {
    int offset = offset(column);
    return offset == bytes.length || bytes[offset] == RowFormat.NULL;
  }

  /** Whether the column has the mark of {@link RowBuilder#addOversized} in place of a value. */
  public boolean isOversized(int column) {
    int offset = offset(column);
    return offset < bytes.length && bytes[offset] == RowFormat.OVERSIZED;
  }

  public boolean hasOversizedColumn() {
    for (int offset = 0; offset < bytes.length; offset = RowFormat.end(bytes, offset)) {
      if (bytes[offset] == RowFormat.OVERSIZED) {
        return true;
      }
    }
    return false;
  }

  /** How many columns it stores. */
  public int width() {
    int width = 0;
    for (int offset = 0; offset < bytes.length; offset = RowFormat.end(bytes, offset)) {
      width++;
    }
    return width;
  }

  public List<Value> values() {
    return RowFormat.readAll(new ByteReader(bytes));
  }

  /** This row's columns followed by the other's. */
  public Row concat(Row other) {
    if (bytes.length == 0) {
      return other;
    }
    byte[] both = Arrays.copyOf(bytes, bytes.length + other.bytes.length);
    System.arraycopy(other.bytes, 0, both, bytes.length, other.bytes.length);
    return new Row(both);
  }

  /** Appends one column's encoded form without decoding it. */
  public void copyColumn(int column, ByteWriter out) {
    int offset = offset(column);
    if (offset == bytes.length) {
      out.writeByte(RowFormat.NULL);
    } else {
      out.write(bytes, offset, RowFormat.end(bytes, offset) - offset);
    }
  }

  /** Whether a column has the same bytes in both rows, which must have it. */
  public boolean sameColumn(int column, Row other) {
    int mine = offset(column);
    int theirs = other.offset(column);
    return Arrays.equals(
        bytes,
        mine,
        RowFormat.end(bytes, mine),
        other.bytes,
        theirs,
        RowFormat.end(other.bytes, theirs));
  }

  int offset(int column) {
    int offset = 0;
    for (int i = 0; i < column && offset < bytes.length; i++) {
      offset = RowFormat.end(bytes, offset);
    }
    return offset;
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof Row row && Arrays.equals(bytes, row.bytes);
  }

  @Override
  public int hashCode() {
    return Arrays.hashCode(bytes);
  }

  @Override
  public String toString() {
    return values().toString();
  }
}
