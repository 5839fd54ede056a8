package dev.deltagate.engine.result;

import dev.deltagate.engine.state.Backend;
import dev.deltagate.engine.state.Cell;
import dev.deltagate.engine.state.Store;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.function.BiConsumer;

/**
 * The keys that have changed since the query last published, each with the row that it had then.
 * They are kept on the heap, and spill to the store when there are many.
 */
final class TouchedKeys {
  private static final long HEAP_BYTES = 2 << 20;
  private static final int ENTRY_BYTES = 100;
  private static final Comparator<Entry> BY_KEY = (a, b) -> Backend.KEY_ORDER.compare(a.key, b.key);

  private static final class Entry {
    final byte[] key;
    final RowCopies before;

    Entry(byte[] key, RowCopies before) {
      this.key = key;
      this.before = before;
    }
  }

  private final Store store;
  private final long base;
  private final int bucket;
  private final List<Entry> entries = new ArrayList<>();
  private long bytes;

  /** Odd while the store holds entries. Each spill uses a new space, to avoid old tombstones. */
  private long generation;

  TouchedKeys(Store store, long base, int bucket, long generation) {
    this.store = store;
    this.base = base;
    this.bucket = bucket;
    this.generation = generation;
  }

  boolean isEmpty() {
    return entries.isEmpty() && !isSpilled();
  }

  /** Of several entries for one key, only the first counts. */
  void add(byte[] key, RowCopies before) {
    entries.add(new Entry(key, before));
    bytes += ENTRY_BYTES + key.length + before.row().bytes().length;
    if (bytes > HEAP_BYTES) {
      spill();
    }
  }

  /** Moves the entries to the store, and returns the generation by which they are found again. */
  long spill() {
    generation |= entries.isEmpty() ? 0 : 1;
    for (Entry entry : entries) {
      Cell cell = store.cell(space(), bucket, entry.key);
      if (cell.value() == null) {
        store.set(cell, entry.before.encode());
      }
    }
    entries.clear();
    bytes = 0;
    return generation;
  }

  /** Visits the keys in the same order whether or not they have spilled, as a replay needs. */
  void forEach(BiConsumer<byte[], RowCopies> visitor) {
    if (isSpilled()) {
      spill();
      store.scan(
          space(),
          bucket,
          (key, before) -> {
            visitor.accept(key, RowCopies.decode(before));
            return true;
          });
      return;
    }
    entries.sort(BY_KEY);
    for (int i = 0; i < entries.size(); i++) {
      if (i == 0 || !Arrays.equals(entries.get(i - 1).key, entries.get(i).key)) {
        visitor.accept(entries.get(i).key, entries.get(i).before);
      }
    }
  }

  void clear() {
    entries.clear();
    bytes = 0;
    if (isSpilled()) {
      store.clear(space(), bucket);
      generation++;
    }
  }

  private boolean isSpilled() {
    return (generation & 1) == 1;
  }

  private long space() {
    return base + (generation << 4);
  }
}
