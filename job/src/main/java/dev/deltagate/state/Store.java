package dev.deltagate.state;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * A bounded write-back cache over a {@link Backend}. A key that changes many times between two
 * checkpoints is written once, and one that comes and goes is never written. One thread may use it.
 */
public final class Store {
  private final Backend backend;
  private final long budgetBytes;
  private final List<Cell> dirty = new ArrayList<>();
  private @Nullable Cell[] table = new Cell[1024];
  private int cells;
  private long usedBytes;
  private int clockHand;

  /** Whether all that the backend holds is also here, so that a miss needs no read. */
  private boolean complete;

  private long reads;

  public Store(Backend backend, long budgetBytes, boolean backendIsEmpty) {
    this.backend = backend;
    this.budgetBytes = budgetBytes;
    this.complete = backendIsEmpty;
  }

  /** How many cells were asked for, whether cached or not. */
  public long reads() {
    return reads;
  }

  public Cell cell(long space, int bucket, byte[] key) {
    return cell(space, bucket, key, false);
  }

  /** As {@link #cell}, for a key that the caller knows was never written. */
  public Cell newCell(long space, int bucket, byte[] key) {
    return cell(space, bucket, key, true);
  }

  private Cell cell(long space, int bucket, byte[] key, boolean absent) {
    reads++;
    int hash = Buckets.hash(space, key);
    Cell cell = cached(space, bucket, key, hash);
    if (cell != null) {
      cell.recent = true;
      return cell;
    }
    if (usedBytes > budgetBytes) {
      evict();
    }
    cell = new Cell(space, bucket, key, hash);
    if (!complete && !absent) {
      cell.value = backend.get(space, bucket, key);
      cell.stored = cell.value != null;
    }
    link(cell);
    return cell;
  }

  /** Gives a cell a value, or with null removes it. */
  public void set(Cell held, byte @Nullable [] value) {
    Cell cell = held.evicted ? cell(held.space, held.bucket, held.key) : held;
    usedBytes -= cell.sizeBytes();
    cell.value = value;
    held.value = value;
    usedBytes += cell.sizeBytes();
    if (!cell.dirty) {
      cell.dirty = true;
      dirty.add(cell);
    }
    if (usedBytes > budgetBytes) {
      evict();
    }
  }

  /** Visits a bucket's entries in {@link Backend#KEY_ORDER}. */
  public void scan(long space, int bucket, Backend.Visitor visitor) {
    flush();
    backend.scan(
        space,
        bucket,
        (key, value) -> {
          boolean stays = visitor.visit(key, value);
          Cell cell = stays ? null : cached(space, bucket, key, Buckets.hash(space, key));
          if (cell != null) {
            usedBytes -= cell.value == null ? 0 : cell.value.length;
            cell.value = null;
            cell.stored = false;
          }
          return stays;
        });
  }

  public void clear(long space, int bucket) {
    scan(space, bucket, (key, value) -> false);
  }

  /** Writes every change to the backend. */
  public void flush() {
    Map<Long, List<List<Cell>>> bySpace = new HashMap<>();
    List<List<Cell>> byBucket = List.of();
    long space = 0;
    for (Cell cell : dirty) {
      cell.dirty = false;
      if (cell.value != null || cell.stored) {
        cell.stored = cell.value != null;
        if (byBucket.isEmpty() || cell.space != space) {
          space = cell.space;
          byBucket = bySpace.computeIfAbsent(space, unused -> emptyBuckets());
        }
        byBucket.get(cell.bucket).add(cell);
      }
    }
    dirty.clear();
    bySpace.forEach(
        (changed, buckets) -> {
          for (int bucket = 0; bucket < Buckets.COUNT; bucket++) {
            if (!buckets.get(bucket).isEmpty()) {
              backend.write(changed, bucket, roughlySorted(buckets.get(bucket)));
            }
          }
        });
  }

  /** RocksDB inserts keys much faster in order. Their length and first bytes are near enough. */
  private static List<Cell> roughlySorted(List<Cell> cells) {
    int indexBits = 32 - Integer.numberOfLeadingZeros(cells.size());
    long[] order = new long[cells.size()];
    for (int i = 0; i < order.length; i++) {
      byte[] key = cells.get(i).key;
      long prefix = Math.min(key.length, Byte.MAX_VALUE);
      for (int at = 0; at < Long.BYTES - 1; at++) {
        prefix = prefix << 8 | (at < key.length ? key[at] & 0xFF : 0);
      }
      order[i] = prefix >>> indexBits << indexBits | i;
    }
    Arrays.sort(order);
    List<Cell> sorted = new ArrayList<>(order.length);
    for (long entry : order) {
      sorted.add(cells.get((int) (entry & ((1L << indexBits) - 1))));
    }
    return sorted;
  }

  private static List<List<Cell>> emptyBuckets() {
    List<List<Cell>> buckets = new ArrayList<>(Buckets.COUNT);
    for (int i = 0; i < Buckets.COUNT; i++) {
      buckets.add(new ArrayList<>());
    }
    return buckets;
  }

  private @Nullable Cell cached(long space, int bucket, byte[] key, int hash) {
    Cell cell = table[hash & (table.length - 1)];
    while (cell != null
        && !(cell.hash == hash
            && cell.space == space
            && cell.bucket == bucket
            && Arrays.equals(cell.key, key))) {
      cell = cell.next;
    }
    return cell;
  }

  private void link(Cell cell) {
    if (++cells > table.length) {
      @Nullable Cell[] old = table;
      table = new Cell[old.length * 4];
      for (Cell chain : old) {
        while (chain != null) {
          Cell moved = chain;
          chain = chain.next;
          chain(moved);
        }
      }
    }
    chain(cell);
    usedBytes += cell.sizeBytes();
  }

  private void chain(Cell cell) {
    int slot = cell.hash & (table.length - 1);
    cell.next = table[slot];
    table[slot] = cell;
  }

  /** Frees a quarter of the budget, sparing once each cell that was asked for again. */
  private void evict() {
    flush();
    complete = false;
    while (usedBytes > budgetBytes - budgetBytes / 4) {
      clockHand = (clockHand + 1) & (table.length - 1);
      Cell chain = table[clockHand];
      table[clockHand] = null;
      while (chain != null) {
        Cell cell = chain;
        chain = chain.next;
        if (cell.recent) {
          cell.recent = false;
          chain(cell);
        } else {
          cell.evicted = true;
          cell.next = null;
          cells--;
          usedBytes -= cell.sizeBytes();
        }
      }
    }
  }
}
