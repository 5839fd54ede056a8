package dev.deltagate.engine.result;

import dev.deltagate.engine.state.Backend;
import dev.deltagate.engine.state.Cell;
import dev.deltagate.engine.state.Store;
import dev.deltagate.model.codec.ByteReader;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.function.Function;
import org.apache.commons.lang3.ArrayUtils;
import org.jspecify.annotations.Nullable;

/**
 * The keys that have changed since the query last published, each with the row that it had then.
 * They are kept on the heap, and spill to the store when there are many. A small present row is
 * kept beside the former one, so that publishing need not look it up.
 */
final class TouchedKeys {
  static final int SMALL_BYTES = 4096;

  private static final long HEAP_BYTES = 2 << 20;
  private static final int ENTRY_BYTES = 150;

  /** Removing a range costs later reads a little, so fewer keys than this go one by one. */
  private static final int LEAST_KEYS_TO_ABANDON = 10_000;

  private static final Comparator<Entry> BY_KEY = (a, b) -> Backend.KEY_ORDER.compare(a.key, b.key);

  /** Sees a key with what it held and what it holds. */
  @FunctionalInterface
  interface Visitor {
    void visit(byte[] key, RowCopies before, RowCopies now);
  }

  private static final class Entry {
    final byte[] key;
    final RowCopies before;
    final @Nullable RowCopies now;

    Entry(byte[] key, RowCopies before, @Nullable RowCopies now) {
      this.key = key;
      this.before = before;
      this.now = now;
    }
  }

  private final Store store;
  private final long base;
  private final int bucket;
  private final Function<byte[], RowCopies> present;
  private final List<Entry> entries = new ArrayList<>();
  private long bytes;

  /** How many keys this object has put in the store. */
  private long spilledKeys;

  /** Odd while the store holds entries. Each spill uses a new space, to avoid old tombstones. */
  private long generation;

  /** {@code present} looks up what a key holds. */
  TouchedKeys(
      Store store, long base, int bucket, long generation, Function<byte[], RowCopies> present) {
    this.store = store;
    this.base = base;
    this.bucket = bucket;
    this.generation = generation;
    this.present = present;
  }

  boolean isEmpty() {
    return entries.isEmpty() && !isSpilled();
  }

  /**
   * Notes a change. Of several to one key, the first {@code before} and the last {@code now} count.
   *
   * @param now null to have it looked up when it is needed
   */
  void add(byte[] key, RowCopies before, @Nullable RowCopies now) {
    entries.add(new Entry(key, before, now));
    bytes += ENTRY_BYTES + key.length + before.row().bytes().length;
    bytes += now == null ? 0 : now.row().bytes().length;
    if (bytes > HEAP_BYTES) {
      spill();
    }
  }

  /** Moves the entries to the store, and returns the generation by which they are found again. */
  long spill() {
    generation |= entries.isEmpty() ? 0 : 1;
    entries.forEach(this::spill);
    entries.clear();
    bytes = 0;
    return generation;
  }

  /** A stored entry is the former row, and then the present one if that is kept. */
  private void spill(Entry entry) {
    Cell cell = store.cell(space(), bucket, entry.key);
    byte[] stored = cell.value();
    spilledKeys += stored == null ? 1 : 0;
    byte[] before = stored == null ? entry.before.encode() : RowCopies.firstOf(stored);
    if (entry.now != null && before.length < SMALL_BYTES) {
      store.set(cell, ArrayUtils.addAll(before, entry.now.encode()));
    } else if (stored == null || before.length < stored.length) {
      store.set(cell, before);
    }
  }

  /** Visits the keys in the same order whether or not they have spilled, as a replay needs. */
  void forEach(Visitor visitor) {
    if (isSpilled()) {
      spill();
      store.scan(
          space(),
          bucket,
          (key, stored) -> {
            ByteReader in = new ByteReader(stored);
            RowCopies before = RowCopies.read(in);
            visitor.visit(key, before, in.hasMore() ? RowCopies.read(in) : present.apply(key));
            return true;
          });
      return;
    }
    entries.sort(BY_KEY);
    int first = 0;
    for (int i = 0; i < entries.size(); i++) {
      Entry last = entries.get(i);
      if (i + 1 == entries.size() || !Arrays.equals(last.key, entries.get(i + 1).key)) {
        visitor.visit(
            last.key,
            entries.get(first).before,
            last.now == null ? present.apply(last.key) : last.now);
        first = i + 1;
      }
    }
  }

  void clear() {
    entries.clear();
    bytes = 0;
    if (!isSpilled()) {
      return;
    }
    if (spilledKeys < LEAST_KEYS_TO_ABANDON) {
      store.clear(space(), bucket);
    } else {
      store.abandon(space(), bucket);
    }
    spilledKeys = 0;
    generation++;
  }

  private boolean isSpilled() {
    return (generation & 1) == 1;
  }

  private long space() {
    return base + (generation << 4);
  }
}
