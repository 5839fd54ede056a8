package dev.deltagate.serve.copy;

import java.util.OptionalLong;
import java.util.concurrent.atomic.AtomicLongArray;

/**
 * Remembers the last two batches for each value of an index, so that a reader who is up to date
 * need not search RocksDB, which costs more than all else that it does. Values share slots, so a
 * batch that is named here may have no event for the value. One thread writes, and any may read.
 */
final class RecentMatches {
  /** There is no such batch. */
  static final long NONE = Long.MAX_VALUE;

  private static final int SLOT_BITS = 14;

  private final AtomicLongArray last = new AtomicLongArray(1 << SLOT_BITS);
  private final AtomicLongArray previous = new AtomicLongArray(1 << SLOT_BITS);
  private final long knownAfter;

  /** It is told of every event in the batches after this one. */
  RecentMatches(long knownAfter) {
    this.knownAfter = knownAfter;
  }

  void add(byte[] value, long batch) {
    int slot = slot(value);
    if (last.get(slot) != batch) {
      previous.set(slot, last.get(slot));
      last.set(slot, batch);
    }
  }

  /** The only batch from this one on that can have the value, or NONE. Empty if that is unknown. */
  OptionalLong onlyFrom(byte[] value, long batch) {
    int slot = slot(value);
    // The writer sets these in the other order, so a race can only make the answer unknown.
    long candidate = last.get(slot);
    return batch <= knownAfter || previous.get(slot) >= batch
        ? OptionalLong.empty()
        : OptionalLong.of(candidate >= batch ? candidate : NONE);
  }

  private static int slot(byte[] value) {
    int hash = 0;
    for (byte next : value) {
      hash = (hash + next) * 0x9E3779B1;
    }
    return hash >>> (Integer.SIZE - SLOT_BITS);
  }
}
