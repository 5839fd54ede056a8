package dev.deltagate.engine.state;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A bounded write-back cache over a {@link Backend}. A key that changes many times between two
 * checkpoints is written once, and one that comes and goes is never written. One thread may use it.
 */
public final class Store {
  private final Backend backend;
  private final EntryCache cache;

  /** Whether the cache has all that the backend holds, so that a miss needs no read. */
  private boolean cachesAll;

  private long reads;

  public Store(Backend backend, long budgetBytes, boolean backendIsEmpty) {
    this.backend = backend;
    this.cache = new EntryCache(budgetBytes);
    this.cachesAll = backendIsEmpty;
  }

  /** How many cells were asked for, whether cached or not. */
  public long reads() {
    return reads;
  }

  public Cell cell(long space, int bucket, byte[] key) {
    Cell cell = newCell(space, bucket, key);
    if (!cache.read(cell) && !cachesAll) {
      makeRoom();
      cell.value = backend.get(space, bucket, key);
      if (cache.fits(cell.key, cell.value)) {
        cache.addClean(cell);
      }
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
    if (cache.fits(cell.key, value)) {
      makeRoom();
      cache.set(cell, value);
      return;
    }
    cache.forget(cell);
    cachesAll = false;
    cell.value = value;
    backend.write(cell.space, cell.bucket, List.of(cell));
  }

  /** Visits a bucket's entries in {@link Backend#KEY_ORDER}. */
  public void scan(long space, int bucket, Backend.Visitor visitor) {
    flush();
    backend.scan(
        space,
        bucket,
        (key, value) -> {
          boolean stays = visitor.visit(key, value);
          if (!stays) {
            cache.removed(new Cell(space, bucket, key, Buckets.hash(space, key)));
          }
          return stays;
        });
  }

  public void clear(long space, int bucket) {
    scan(space, bucket, (key, value) -> false);
  }

  /**
   * As {@link #clear}, in one step. The cache is not told, so this store must never use the space
   * again.
   */
  public void abandon(long space, int bucket) {
    flush();
    backend.drop(space, bucket);
  }

  /** Writes every change to the backend. */
  public void flush() {
    cache.writeTo(backend);
  }

  private void makeRoom() {
    if (cache.isOverBudget()) {
      flush();
      cachesAll &= cache.shrink();
    } else if (cache.hasManyChanges()) {
      flush();
    }
  }
}
