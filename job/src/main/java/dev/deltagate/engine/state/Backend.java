package dev.deltagate.engine.state;

import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Durable storage under a {@link Store}. A <em>space</em> belongs to one table, operator or query;
 * a <em>bucket</em> is a Flink key group, the unit that moves on rescaling.
 */
public interface Backend {
  /** The order of {@link #scan}. */
  Comparator<byte[]> KEY_ORDER =
      (a, b) -> a.length != b.length ? a.length - b.length : Arrays.compareUnsigned(a, b);

  byte @Nullable [] get(long space, int bucket, byte[] key);

  /** Writes the cells, which are all of this space and bucket; one without a value is removed. */
  void write(long space, int bucket, List<Cell> cells);

  void scan(long space, int bucket, Visitor visitor);

  /** Removes all of a space's entries in a bucket. */
  default void drop(long space, int bucket) {
    scan(space, bucket, (key, value) -> false);
  }

  /** Sees each entry of a scan. */
  @FunctionalInterface
  interface Visitor {
    /** Returns whether the entry stays. It must not add to or remove from the space otherwise. */
    boolean visit(byte[] key, byte[] value);
  }
}
