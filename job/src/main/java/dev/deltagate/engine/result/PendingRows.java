package dev.deltagate.engine.result;

import dev.deltagate.engine.state.Backend;
import dev.deltagate.model.value.Row;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.function.Consumer;

/**
 * Weighted rows that have reached a result and are not yet stored. They are taken in the order of
 * their keys, with equal rows added up. So an update costs one visit to its key, and a large
 * transaction reads RocksDB in order.
 */
final class PendingRows {
  private static final long HEAP_BYTES = 2 << 20;
  private static final int ENTRY_BYTES = 80;
  private static final Comparator<Entry> REMOVALS_FIRST =
      (a, b) -> Long.compare(a.weight, b.weight);

  /** Copies of a row to add, or with a negative weight to remove. */
  static final class Entry {
    final byte[] key;
    final Row row;
    long weight;

    private Entry(byte[] key, Row row, long weight) {
      this.key = key;
      this.row = row;
      this.weight = weight;
    }
  }

  private final List<Entry> entries = new ArrayList<>();
  private final List<Entry> ofOneKey = new ArrayList<>();
  private long bytes;

  void add(byte[] key, Row row, long weight) {
    entries.add(new Entry(key, row, weight));
    bytes += ENTRY_BYTES + key.length + row.bytes().length;
  }

  boolean isFull() {
    return bytes > HEAP_BYTES;
  }

  /** Hands over the entries of each key whose rows do not all cancel, removals first. */
  void drain(Consumer<List<Entry>> consumer) {
    entries.sort(PendingRows::compare);
    for (int i = 0; i < entries.size(); i++) {
      Entry entry = entries.get(i);
      Entry next = i + 1 < entries.size() ? entries.get(i + 1) : null;
      boolean endsKey = next == null || !Arrays.equals(entry.key, next.key);
      if (next != null && !endsKey && entry.row.equals(next.row)) {
        next.weight += entry.weight;
      } else if (entry.weight != 0) {
        ofOneKey.add(entry);
      }
      if (endsKey && !ofOneKey.isEmpty()) {
        ofOneKey.sort(REMOVALS_FIRST);
        consumer.accept(ofOneKey);
        ofOneKey.clear();
      }
    }
    entries.clear();
    bytes = 0;
  }

  private static int compare(Entry a, Entry b) {
    int order = Backend.KEY_ORDER.compare(a.key, b.key);
    return order != 0 ? order : Arrays.compare(a.row.bytes(), b.row.bytes());
  }
}
