package dev.deltagate.engine.result;

import dev.deltagate.engine.state.Backend;
import dev.deltagate.engine.state.Cell;
import dev.deltagate.engine.state.Store;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.function.BiConsumer;

/** What each changed key held when the query last published: on the heap, then in the store. */
final class TouchedKeys {
  private static final long HEAP_BYTES = 2 << 20;
  private static final int NOTE_BYTES = 100;
  private static final Comparator<Note> BY_KEY = (a, b) -> Backend.KEY_ORDER.compare(a.key, b.key);

  private static final class Note {
    final byte[] key;
    final RowCopies before;

    Note(byte[] key, RowCopies before) {
      this.key = key;
      this.before = before;
    }
  }

  private final Store store;
  private final long base;
  private final int bucket;
  private final List<Note> notes = new ArrayList<>();
  private long bytes;

  /** Odd while the store holds notes. Each spill has its own space, free of old tombstones. */
  private long epoch;

  TouchedKeys(Store store, long base, int bucket, long epoch) {
    this.store = store;
    this.base = base;
    this.bucket = bucket;
    this.epoch = epoch;
  }

  boolean isEmpty() {
    return notes.isEmpty() && !isSpilled();
  }

  /** Only a key's first note counts. */
  void add(byte[] key, RowCopies before) {
    notes.add(new Note(key, before));
    bytes += NOTE_BYTES + key.length + before.row().bytes().length;
    if (bytes > HEAP_BYTES) {
      spill();
    }
  }

  /** Moves the notes to the store, and returns the epoch under which they are. */
  long spill() {
    epoch |= notes.isEmpty() ? 0 : 1;
    for (Note note : notes) {
      Cell cell = store.cell(space(), bucket, note.key);
      if (cell.value() == null) {
        store.set(cell, note.before.encode());
      }
    }
    notes.clear();
    bytes = 0;
    return epoch;
  }

  /** Visits the keys in an order that does not depend on where their notes are. */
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
    notes.sort(BY_KEY);
    for (int i = 0; i < notes.size(); i++) {
      if (i == 0 || !Arrays.equals(notes.get(i - 1).key, notes.get(i).key)) {
        visitor.accept(notes.get(i).key, notes.get(i).before);
      }
    }
  }

  void clear() {
    notes.clear();
    bytes = 0;
    if (isSpilled()) {
      store.clear(space(), bucket);
      epoch++;
    }
  }

  private boolean isSpilled() {
    return (epoch & 1) == 1;
  }

  private long space() {
    return base + (epoch << 4);
  }
}
