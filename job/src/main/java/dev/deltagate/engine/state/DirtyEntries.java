package dev.deltagate.engine.state;

import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The entries that a {@link Store} has yet to write, by space and bucket. */
final class DirtyEntries {
  private final Map<Long, @Nullable Shard[]> bySpace = new HashMap<>();

  private int entries;

  /** Takes the addresses of one space and bucket. */
  @FunctionalInterface
  interface Writer {
    void write(long space, int bucket, long[] addresses);
  }

  /**
   * RocksDB inserts keys much faster in order. Sorting by length and first bytes is near enough.
   */
  private static final class Shard {
    long[] prefixes = new long[8];
    long[] addresses = new long[8];
    int size;

    void add(byte[] key, long address) {
      if (size == addresses.length) {
        prefixes = Arrays.copyOf(prefixes, 2 * size);
        addresses = Arrays.copyOf(addresses, 2 * size);
      }
      long prefix = Math.min(key.length, Byte.MAX_VALUE);
      for (int at = 0; at < Long.BYTES - 1; at++) {
        prefix = prefix << 8 | (at < key.length ? key[at] & 0xFF : 0);
      }
      prefixes[size] = prefix;
      addresses[size++] = address;
    }

    long[] roughlySorted() {
      long indexMask = 2L * Integer.highestOneBit(size) - 1;
      long[] order = new long[size];
      Arrays.setAll(order, i -> (prefixes[i] & ~indexMask) | i);
      Arrays.sort(order);
      Arrays.setAll(order, i -> addresses[(int) (order[i] & indexMask)]);
      return order;
    }
  }

  /** An upper bound on the memory used, reached while half-empty arrays are being sorted. */
  long sizeBytes() {
    return 5L * Long.BYTES * entries;
  }

  void add(Cell cell, long address) {
    entries++;
    @Nullable Shard[] shards =
        bySpace.computeIfAbsent(cell.space, unused -> new Shard[Buckets.COUNT]);
    Shard shard = shards[cell.bucket];
    if (shard == null) {
      shard = new Shard();
      shards[cell.bucket] = shard;
    }
    shard.add(cell.key, address);
  }

  void drain(Writer writer) {
    bySpace.forEach(
        (space, shards) -> {
          for (int bucket = 0; bucket < Buckets.COUNT; bucket++) {
            Shard shard = shards[bucket];
            if (shard != null) {
              writer.write(space, bucket, shard.roughlySorted());
            }
          }
        });
    bySpace.clear();
    entries = 0;
  }
}
