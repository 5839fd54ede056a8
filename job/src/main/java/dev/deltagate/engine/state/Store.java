package dev.deltagate.engine.state;

import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A bounded write-back cache over a {@link Backend}. A key that changes many times between two
 * checkpoints is written once, and one that comes and goes is never written. One thread may use it.
 */
public final class Store {
  /** More entries than this holds would overflow the index. */
  private static final long LARGEST_BUDGET_BYTES = 4L << 30;

  private static final int CELLS_PER_WRITE = 2048;

  private final Backend backend;
  private final long budgetBytes;
  private final Slabs slabs;
  private final SlabIndex index;
  private final DirtyEntries unwritten = new DirtyEntries();

  /** Whether all that the backend holds is also here, so that a miss needs no read. */
  private boolean complete;

  private long reads;

  public Store(Backend backend, long budgetBytes, boolean backendIsEmpty) {
    this.backend = backend;
    this.budgetBytes = Math.min(budgetBytes, LARGEST_BUDGET_BYTES);
    this.slabs = new Slabs(budgetBytes);
    this.index = new SlabIndex(slabs);
    this.complete = backendIsEmpty;
  }

  /** How many cells were asked for, whether cached or not. */
  public long reads() {
    return reads;
  }

  public Cell cell(long space, int bucket, byte[] key) {
    Cell cell = newCell(space, bucket, key);
    long address = index.find(cell);
    if (address != 0) {
      slabs.setFlags(address, slabs.flags(address) | Slabs.RECENT);
      cell.value = slabs.value(address);
    } else if (!complete) {
      makeRoom();
      cell.value = backend.get(space, bucket, key);
      index.put(cell, slabs.add(cell, cell.value == null ? 0 : Slabs.STORED, 0));
    }
    return cell;
  }

  /** As {@link #cell}, for a key that the caller knows was never written. */
  public Cell newCell(long space, int bucket, byte[] key) {
    reads++;
    return new Cell(space, bucket, key, Buckets.hash(space, key));
  }

  /** Gives a cell a value, or with null removes it. */
  public void set(Cell cell, byte @Nullable [] value) {
    makeRoom();
    long address = index.find(cell);
    int flags = address != 0 ? slabs.flags(address) : cell.value != null ? Slabs.STORED : 0;
    cell.value = value;
    if (address == 0 || !slabs.setValue(address, value)) {
      // A value that has grown is likely to grow again.
      long moved = slabs.add(cell, flags, address == 0 || value == null ? 0 : value.length / 2);
      index.put(cell, moved);
      if (address != 0) {
        slabs.setValue(address, null);
        slabs.setFlags(address, Slabs.DEAD);
      }
      address = moved;
      flags &= ~Slabs.DIRTY;
    }
    if ((flags & Slabs.DIRTY) == 0) {
      slabs.setFlags(address, flags | Slabs.DIRTY);
      unwritten.add(cell, address);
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
          long address =
              stays ? 0 : index.find(new Cell(space, bucket, key, Buckets.hash(space, key)));
          if (address != 0) {
            slabs.setValue(address, null);
            slabs.setFlags(address, 0);
          }
          return stays;
        });
  }

  public void clear(long space, int bucket) {
    scan(space, bucket, (key, value) -> false);
  }

  /** Writes every change to the backend. */
  public void flush() {
    unwritten.drain(this::write);
  }

  private void write(long space, int bucket, long[] addresses) {
    List<Cell> cells = new ArrayList<>();
    for (long address : addresses) {
      int flags = slabs.flags(address);
      if ((flags & Slabs.DIRTY) == 0) {
        continue;
      }
      Cell cell = slabs.cell(address);
      slabs.setFlags(address, (flags & Slabs.RECENT) | (cell.value == null ? 0 : Slabs.STORED));
      if (cell.value != null || (flags & Slabs.STORED) != 0) {
        cells.add(cell);
      }
      if (cells.size() == CELLS_PER_WRITE) {
        backend.write(space, bucket, cells);
        cells = new ArrayList<>();
      }
    }
    if (!cells.isEmpty()) {
      backend.write(space, bucket, cells);
    }
  }

  /**
   * Over budget, frees a quarter of it, oldest entries first. It keeps every value if they all fit
   * well, and otherwise spares once each entry that was asked for again.
   */
  private void makeRoom() {
    if (slabs.sizeBytes() + index.sizeBytes() <= budgetBytes) {
      if (unwritten.sizeBytes() > budgetBytes / 4) {
        flush();
      }
      return;
    }
    flush();
    long targetBytes = Math.max(0, budgetBytes - budgetBytes / 4 - index.sizeBytes());
    // Arrays may be only half full.
    boolean roomy = 2 * slabs.valuedBytes() + budgetBytes / 16 < targetBytes;
    complete &= roomy;
    while (slabs.sizeBytes() > targetBytes) {
      slabs.freeOldest(
          address -> {
            Cell cell = slabs.cell(address);
            if (roomy ? cell.value != null : slabs.has(address, Slabs.RECENT)) {
              index.put(cell, slabs.add(cell, slabs.flags(address) & Slabs.STORED, 0));
            } else {
              index.remove(cell);
            }
          });
    }
  }
}
