package dev.deltagate.engine.state;

import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The entries that a {@link Store} holds in memory, and which of them to evict. It is written by
 * hand, on {@link Slabs}, so that the garbage collector has no object to trace for each entry.
 */
final class EntryCache {
  /** More entries than this holds would overflow the index. */
  private static final long LARGEST_BUDGET_BYTES = 4L << 30;

  private static final int CELLS_PER_WRITE = 2048;
  private static final int BYTES_PER_WRITE = 1 << 20;
  private static final int MOST_SPARE_BYTES = 64 << 10;

  private final long budgetBytes;
  private final Slabs slabs;
  private final SlabIndex index;
  private final DirtyEntries dirty = new DirtyEntries();

  EntryCache(long budgetBytes) {
    this.budgetBytes = Math.min(budgetBytes, LARGEST_BUDGET_BYTES);
    this.slabs = new Slabs(budgetBytes);
    this.index = new SlabIndex(slabs);
  }

  /** Fills in a cell's value. Returns false if the cache does not know the key. */
  boolean read(Cell cell) {
    long address = index.find(cell);
    if (address == 0) {
      return false;
    }
    slabs.markReused(address);
    cell.value = slabs.value(address);
    return true;
  }

  /** Whether an entry is small enough to cache. */
  boolean fits(byte[] key, byte @Nullable [] value) {
    return (long) key.length + (value == null ? 0 : value.length) <= budgetBytes / 8;
  }

  /** Drops what the cache knows of a cell, written or not. */
  void forget(Cell cell) {
    long address = index.find(cell);
    if (address != 0) {
      index.remove(cell);
      slabs.setValue(address, null);
      slabs.setState(address, EntryState.MOVED);
    }
  }

  /** Remembers what the backend has for a cell, even if that is nothing. */
  void addClean(Cell cell) {
    index.put(cell, slabs.add(cell, EntryState.CLEAN, 0));
  }

  /** Changes a cell's value, and notes that the backend must be told. */
  void set(Cell cell, byte @Nullable [] value) {
    long address = index.find(cell);
    EntryState before = address == 0 ? EntryState.CLEAN : slabs.state(address);
    EntryState after = before;
    if (before == EntryState.CLEAN) {
      boolean stored = address == 0 ? cell.value != null : slabs.hasValue(address);
      after = stored ? EntryState.CHANGED : EntryState.NEW;
    }
    cell.value = value;
    if (address != 0 && slabs.setValue(address, value)) {
      if (before == EntryState.CLEAN) {
        slabs.setState(address, after);
        dirty.add(cell, address);
      }
      return;
    }
    // A value that has grown is likely to grow again, so it is given room to spare.
    long added =
        slabs.add(
            cell,
            after,
            address == 0 || value == null ? 0 : Math.min(value.length / 2, MOST_SPARE_BYTES));
    index.put(cell, added);
    dirty.add(cell, added);
    if (address != 0) {
      if (slabs.isReused(address)) {
        slabs.markReused(added);
      }
      slabs.setValue(address, null);
      slabs.setState(address, EntryState.MOVED);
    }
  }

  /** Notes that a scan has removed a cell from the backend. */
  void removed(Cell cell) {
    long address = index.find(cell);
    if (address != 0) {
      slabs.setValue(address, null);
      slabs.reset(address);
    }
  }

  /** Writes every changed entry to the backend. */
  void writeTo(Backend backend) {
    dirty.drain((space, bucket, addresses) -> write(backend, space, bucket, addresses));
  }

  private void write(Backend backend, long space, int bucket, long[] addresses) {
    List<Cell> cells = new ArrayList<>();
    long bytes = 0;
    for (long address : addresses) {
      EntryState state = slabs.state(address);
      if (state == EntryState.CLEAN || state == EntryState.MOVED) {
        continue;
      }
      slabs.setState(address, EntryState.CLEAN);
      if (state == EntryState.CHANGED || slabs.hasValue(address)) {
        Cell cell = slabs.unhashedCell(address);
        cells.add(cell);
        bytes += cell.sizeBytes();
      }
      if (cells.size() == CELLS_PER_WRITE || bytes >= BYTES_PER_WRITE) {
        backend.write(space, bucket, cells);
        cells = new ArrayList<>();
        bytes = 0;
      }
    }
    if (!cells.isEmpty()) {
      backend.write(space, bucket, cells);
    }
  }

  boolean isOverBudget() {
    return slabs.sizeBytes() + index.sizeBytes() > budgetBytes;
  }

  boolean hasManyChanges() {
    return dirty.sizeBytes() > budgetBytes / 4;
  }

  /**
   * Frees a quarter of the budget, oldest entries first. All entries must be clean. If the values
   * fit easily, only the room of removed and moved ones is freed. Otherwise values are evicted, but
   * one that was read again gets a second chance.
   *
   * @return whether every value was kept
   */
  boolean shrink() {
    long targetBytes = Math.max(0, budgetBytes - budgetBytes / 4 - index.sizeBytes());
    // The factor allows for arrays that are only half full.
    boolean keepValues = 2 * slabs.valuedBytes() + budgetBytes / 16 < targetBytes;
    while (slabs.sizeBytes() > targetBytes) {
      slabs.freeOldest(
          address -> {
            Cell cell = slabs.cell(address);
            if (keepValues ? cell.value != null : slabs.isReused(address)) {
              addClean(cell);
            } else {
              index.remove(cell);
            }
          });
    }
    return keepValues;
  }
}
