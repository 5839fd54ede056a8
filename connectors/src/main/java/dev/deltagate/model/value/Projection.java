package dev.deltagate.model.value;

import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;

/** Copies some columns of rows without decoding them, in one pass. One thread may use it. */
public final class Projection {
  private final int[] columns;
  private final int[] offsets;

  /** Whether the columns are the first ones, in order, and so may be all of a row. */
  private final boolean isPrefix;

  public Projection(List<Integer> columns) {
    this.columns = columns.stream().mapToInt(Integer::intValue).toArray();
    this.offsets = new int[Arrays.stream(this.columns).max().orElse(-1) + 2];
    this.isPrefix = Arrays.equals(this.columns, IntStream.range(0, columns.size()).toArray());
  }

  public Row apply(Row row) {
    byte[] bytes = row.bytes();
    int offset = 0;
    for (int i = 1; i < offsets.length; i++) {
      offset = offset < bytes.length ? RowFormat.end(bytes, offset) : offset;
      offsets[i] = offset;
    }
    int size = 0;
    for (int column : columns) {
      size += Math.max(1, offsets[column + 1] - offsets[column]);
    }
    if (isPrefix && size == bytes.length && offset == size) {
      return row;
    }
    // A column past the row's end is left as the byte 0, which is NULL.
    byte[] projected = new byte[size];
    int at = 0;
    for (int column : columns) {
      int length = offsets[column + 1] - offsets[column];
      System.arraycopy(bytes, offsets[column], projected, at, length);
      at += Math.max(1, length);
    }
    return Row.wrap(projected);
  }
}
