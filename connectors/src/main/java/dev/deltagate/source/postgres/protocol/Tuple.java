package dev.deltagate.source.postgres.protocol;

import java.util.Arrays;

/**
 * A row of a {@link ReplicationMessage.RowWrite}: for each column, where its text is in the
 * message.
 */
public final class Tuple {
  static final int NULL = -1;

  /** A TOAST value that the write left alone, and that the log does not repeat. */
  static final int UNCHANGED = -2;

  final byte[] bytes;

  /** An offset, or one of the constants above, and a length for each column. */
  final int[] ranges;

  Tuple(byte[] bytes, int[] ranges) {
    this.bytes = bytes;
    this.ranges = ranges;
  }

  public int width() {
    return ranges.length / 2;
  }

  /** Whether an update from this row to {@code after} kept a column's value. */
  public boolean carriesOver(int column, Tuple after) {
    int from = ranges[2 * column];
    int to = after.ranges[2 * column];
    if (from < 0 || to < 0) {
      return to == UNCHANGED || from == to;
    }
    return Arrays.equals(
        bytes,
        from,
        from + ranges[2 * column + 1],
        after.bytes,
        to,
        to + after.ranges[2 * column + 1]);
  }
}
