package dev.deltagate.model.delta;

import java.io.Serializable;

/**
 * A checksum of a query's result after one batch. Cursors alone cannot tell a replay from another
 * history, or from another query, so a sink stores this with its position.
 *
 * @param rows a hash of the columns and of all rows, in any order; 0 if it is not known
 * @param transaction a hash of the batch's transaction id and commit time; 0 if it had none, or if
 *     a replay may end with another transaction, as with several sources
 */
public record Checksum(int rows, int transaction) implements Serializable {
  /** Format 1 stored none. */
  public static final Checksum UNKNOWN = new Checksum(0, 0);

  /** Whether the two are equal, leaving out any part that one of them does not know. */
  public boolean agreesWith(Checksum other) {
    return agree(rows, other.rows) && agree(transaction, other.transaction);
  }

  private static boolean agree(int a, int b) {
    return a == b || a == 0 || b == 0;
  }

  public boolean isKnown() {
    return rows != 0;
  }

  public long bits() {
    return (long) rows << Integer.SIZE | Integer.toUnsignedLong(transaction);
  }

  public static Checksum ofBits(long bits) {
    return new Checksum((int) (bits >>> Integer.SIZE), (int) bits);
  }
}
