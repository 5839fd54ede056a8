package dev.deltagate.engine.state;

import org.jspecify.annotations.Nullable;

/**
 * One key of a {@link Store}, with the value that was last read or set through it. It does not see
 * what is set through another cell of the same key.
 */
public final class Cell {
  final long space;
  final int bucket;
  final byte[] key;
  final int hash;
  byte @Nullable [] value;

  Cell(long space, int bucket, byte[] key, int hash) {
    this.space = space;
    this.bucket = bucket;
    this.key = key;
    this.hash = hash;
  }

  public long sizeBytes() {
    return key.length + (value == null ? 0L : value.length);
  }

  public byte[] key() {
    return key;
  }

  public byte @Nullable [] value() {
    return value;
  }
}
