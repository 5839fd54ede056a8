package dev.deltagate.state;

import org.jspecify.annotations.Nullable;

/** One key's place in a {@link Store}. Values are never changed in place. */
public final class Cell {
  /** The cell itself, the headers of its two arrays, and its share of the hash table. */
  private static final int OVERHEAD_BYTES = 104;

  final long space;
  final byte bucket;
  final int hash;
  final byte[] key;
  byte @Nullable [] value;
  @Nullable Cell next;
  boolean dirty;
  boolean stored;
  boolean recent;
  boolean evicted;

  Cell(long space, int bucket, byte[] key, int hash) {
    this.space = space;
    this.bucket = (byte) bucket;
    this.key = key;
    this.hash = hash;
  }

  public byte[] key() {
    return key;
  }

  public byte @Nullable [] value() {
    return value;
  }

  int sizeBytes() {
    return OVERHEAD_BYTES + key.length + (value == null ? 0 : value.length);
  }
}
