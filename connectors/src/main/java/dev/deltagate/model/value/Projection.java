package dev.deltagate.model.value;

import dev.deltagate.model.codec.ByteWriter;
import java.util.Arrays;
import java.util.List;

/** Copies some columns of rows without decoding them, in one pass. One thread may use it. */
public final class Projection {
  private final int[] columns;
  private final int[] offsets;
  private final ByteWriter out = new ByteWriter();

  public Projection(List<Integer> columns) {
    this.columns = columns.stream().mapToInt(Integer::intValue).toArray();
    this.offsets = new int[Arrays.stream(this.columns).max().orElse(-1) + 2];
  }

  public Row apply(Row row) {
    byte[] bytes = row.bytes();
    int offset = 0;
    for (int i = 1; i < offsets.length; i++) {
      offset = offset < bytes.length ? RowFormat.end(bytes, offset) : offset;
      offsets[i] = offset;
    }
    out.reset();
    for (int column : columns) {
      int length = offsets[column + 1] - offsets[column];
      if (length == 0) {
        out.writeByte(RowFormat.NULL);
      } else {
        out.write(bytes, offsets[column], length);
      }
    }
    return Row.wrap(out.toArray());
  }
}
