package dev.deltagate.engine.operator;

import dev.deltagate.engine.state.SortedBag;
import dev.deltagate.model.value.Row;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.LongPredicate;

/**
 * Reads a partition's rows by their place, counted from 0, while the partition does not change. It
 * keeps a bounded number of recently read blocks of rows on the heap.
 */
final class PartitionReader {
  private static final int BLOCK_ROWS = 16;
  private static final int MOST_BLOCKS = 64;

  private final WindowPartition partition;
  private final long size;
  private final Map<Long, List<Entry>> blocks = new LinkedHashMap<>(16, 0.75f, true);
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
    long start = place - place % BLOCK_ROWS;
    List<Entry> block = blocks.get(start);
    if (block == null) {
      if (blocks.size() == MOST_BLOCKS) {
        blocks.remove(blocks.keySet().iterator().next());
      }
      block = read(start);
      blocks.put(start, block);
    }
    return block.get((int) (place - start));
  }

  private List<Entry> read(long start) {
    List<Entry> block = new ArrayList<>(BLOCK_ROWS);
    partition
        .rows()
        .visitFrom(
            start,
            (item, copies, rank) -> {
              Entry entry = new Entry(item, rank);
              while (block.size() < BLOCK_ROWS && start + block.size() < rank + copies) {
                block.add(entry);
              }
              return block.size() < BLOCK_ROWS;
            });
    return block;
  }
}
