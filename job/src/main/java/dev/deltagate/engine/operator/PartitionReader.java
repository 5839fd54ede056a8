package dev.deltagate.engine.operator;

import static java.util.Objects.requireNonNull;

import dev.deltagate.engine.state.SortedBag;
import dev.deltagate.model.value.Row;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.function.LongPredicate;

/**
 * Reads a partition's rows by their place, counted from 0, while the partition does not change. It
 * keeps the rows that were read last on the heap, up to a size.
 */
final class PartitionReader {
  private static final int BLOCK_ROWS = 16;
  private static final int BLOCK_BYTES = 64 << 10;
  private static final int MOST_BYTES = 1 << 20;
  private static final int ENTRY_BYTES = 200;

  private final WindowPartition partition;
  private final long size;
  private final Map<Long, Entry> entries = new LinkedHashMap<>(16, 0.75f, true);
  private long heldBytes;
  private long lastItemBytes;
  private Span lastPeers = Span.NONE;

  /** The places from {@code from} up to, but not including, {@code until}. */
  record Span(long from, long until) {
    static final Span NONE = new Span(0, 0);

    long size() {
      return until - from;
    }

    boolean contains(long place) {
      return place >= from && place < until;
    }
  }

  /** A row, and the place of the first of its copies. */
  private static final class Entry {
    final byte[] item;
    final Row row;
    final long firstPlace;

    Entry(byte[] item, long firstPlace) {
      this.item = item;
      this.row = SortedItems.row(item);
      this.firstPlace = firstPlace;
    }

    long sizeBytes() {
      return ENTRY_BYTES + 2L * item.length;
    }
  }

  PartitionReader(WindowPartition partition) {
    this.partition = partition;
    this.size = partition.rows().total();
  }

  long size() {
    return size;
  }

  Row row(long place) {
    return entry(place).row;
  }

  /** How many rows before this one are equal to it. */
  long copy(long place) {
    return place - entry(place).firstPlace;
  }

  /** A row and its peers. */
  Span peers(long place) {
    if (!lastPeers.contains(place)) {
      byte[] key = partition.order().peerKey(row(place));
      LongPredicate isPeer = other -> WindowPartition.isPeer(entry(other).item, key);
      lastPeers =
          new Span(
              first(place, other -> other >= place || isPeer.test(other)),
              first(place, other -> other > place && !isPeer.test(other)));
    }
    return lastPeers;
  }

  /** Where the group begins that is so many after a row's, or else the partition's nearer end. */
  long groupStart(long place, long offset) {
    if (offset == 0 || offset == 1) {
      return offset == 0 ? peers(place).from() : peers(place).until();
    }
    SortedBag groups = partition.groups();
    long group = groups.rank(partition.order().peerKey(row(place))) + offset;
    if (group <= 0 || group >= groups.total()) {
      return group <= 0 ? 0 : size;
    }
    return partition.rows().rank(WindowPartition.itemAt(groups, group));
  }

  /**
   * The first place that passes a test which all later ones pass too, or the size if there is none.
   * The number of tests grows with the logarithm of the answer's distance from the guess.
   */
  long first(long guess, LongPredicate test) {
    long fails = -1;
    long passes = size;
    long probe = Math.min(guess, size - 1);
    for (long step = 1; probe > fails && probe < passes; step *= 2) {
      if (test.test(probe)) {
        passes = probe;
        probe -= step;
      } else {
        fails = probe;
        probe += step;
      }
    }
    while (passes - fails > 1) {
      long middle = fails + (passes - fails) / 2;
      if (test.test(middle)) {
        passes = middle;
      } else {
        fails = middle;
      }
    }
    return passes;
  }

  private Entry entry(long place) {
    Entry entry = entries.get(place);
    if (entry == null) {
      for (Iterator<Entry> oldest = entries.values().iterator();
          heldBytes > MOST_BYTES;
          oldest.remove()) {
        heldBytes -= oldest.next().sizeBytes();
      }
      // Narrow rows are read with their neighbours on both sides, since those are usually wanted
      // next.
      if (lastItemBytes * BLOCK_ROWS < BLOCK_BYTES) {
        read(place - place % BLOCK_ROWS, BLOCK_ROWS);
      }
      if (!entries.containsKey(place)) {
        read(place, 1);
      }
      entry = requireNonNull(entries.get(place));
    }
    return entry;
  }

  /** Reads so many places, or fewer if their rows are wide. */
  private void read(long start, int places) {
    long limitBytes = heldBytes + BLOCK_BYTES;
    partition
        .rows()
        .visitFrom(
            start,
            (item, copies, rank) -> {
              Entry entry = new Entry(item, rank);
              lastItemBytes = item.length;
              long end = Math.min(start + places, rank + copies);
              for (long place = Math.max(start, rank); place < end; place++) {
                heldBytes += entries.putIfAbsent(place, entry) == null ? entry.sizeBytes() : 0;
              }
              return end < start + places && heldBytes < limitBytes;
            });
  }
}
