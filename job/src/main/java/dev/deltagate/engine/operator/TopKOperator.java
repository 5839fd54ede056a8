package dev.deltagate.engine.operator;

import dev.deltagate.engine.exchange.RowOutput;
import dev.deltagate.engine.state.SortedBag;
import dev.deltagate.engine.state.Store;
import dev.deltagate.model.value.DataException;
import dev.deltagate.model.value.Row;
import dev.deltagate.model.value.Value;
import dev.deltagate.plan.Relation;
import java.nio.ByteBuffer;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.Map;

/**
 * Keeps the window of each partition that LIMIT and OFFSET, or a bound on a rank, select. A change
 * moves every later row by the same number of places, so only rows next to the window's two edges
 * can enter or leave it, and only those are read. If rows show their rank, the moved rows inside
 * the window are read too.
 */
public final class TopKOperator implements IncrementalOperator {
  /** After this many renumberings in a tick, a partition's window is compared once at its end. */
  private static final int CHANGES_BEFORE_BATCHING = 8;

  private static final int MOST_OPEN_BYTES = 8 << 20;
  private static final int PARTITION_BYTES = 400;

  private final Store store;
  private final long space;
  private final RowOutput output;
  private final SortedItems items;
  private final Relation.TopK.Ranking ranking;
  private final boolean numbered;
  private final long low;
  private final long high;
  private final Map<ByteBuffer, Partition> open = new LinkedHashMap<>();
  private long openBytes;

  /** How a partition emits its changes during one tick. */
  private enum Emission {
    /** Each change emits the rows that it moves. */
    EACH_CHANGE,
    /** Changes emit nothing. At the tick's end the window is compared with a copy from before. */
    AT_FLUSH
  }

  public TopKOperator(Relation.TopK top, Store store, long space, RowOutput output) {
    this.store = store;
    this.space = space;
    this.output = output;
    this.items = new SortedItems(top.order(), top.input().types());
    this.ranking = top.ranking();
    this.numbered = top.numbered();
    long unreachable = Long.MAX_VALUE / 4;
    this.low = Math.min(top.offset(), unreachable);
    this.high = low + Math.min(top.limit(), unreachable);
  }

  @Override
  public void apply(int port, int bucket, byte[] key, Row row, long weight) {
    byte[] item;
    try {
      item = items.item(row, row);
    } catch (DataException e) {
      output.fail(String.valueOf(e.getMessage()), row, weight);
      return;
    }
    Partition partition =
        numbered
            ? open.computeIfAbsent(ByteBuffer.wrap(key), unused -> new Partition(bucket, key))
            : new Partition(bucket, key);
    partition.apply(item, row, weight);
    openBytes += numbered ? partition.growth() : 0;
    if (openBytes > MOST_OPEN_BYTES) {
      flush();
    }
  }

  @Override
  public void flush() {
    for (Iterator<Partition> partitions = open.values().iterator();
        partitions.hasNext();
        partitions.remove()) {
      partitions.next().flush();
    }
    openBytes = 0;
  }

  private boolean shows(long place) {
    return place >= low && place < high;
  }

  private Row shown(Row row, long place) {
    return numbered ? row.concat(Row.of(Value.of(place + 1))) : row;
  }

  private void emitIfShown(Row row, long place, long weight) {
    if (shows(place)) {
      output.emit(shown(row, place), weight);
    }
  }

  private final class Partition {
    private final RankedRows rows;
    private final int bucket;
    private final byte[] key;
    private Emission emission = Emission.EACH_CHANGE;
    private int renumberings;
    private long countedBytes;

    Partition(int bucket, byte[] key) {
      this.rows = RankedRows.open(ranking, store, space, bucket, key);
      this.bucket = bucket;
      this.key = key;
    }

    /** How much more of the heap the partition holds than when it was last asked. */
    long growth() {
      long before = countedBytes;
      countedBytes = Math.max(before, PARTITION_BYTES + rows.rows().heldBytes());
      return countedBytes - before;
    }

    /** The copy of the window is kept in the store, since it may be too large for the heap. */
    private SortedBag windowCopy() {
      return new SortedBag(store, space + 2L * SortedBag.SPACES, bucket, key);
    }

    void apply(byte[] item, Row row, long weight) {
      if (emission == Emission.EACH_CHANGE && renumberings >= CHANGES_BEFORE_BATCHING) {
        SortedBag copy = windowCopy();
        visit(low, high, (held, copies, place) -> copy.add(shown(held, place).bytes(), copies));
        emission = Emission.AT_FLUSH;
      }
      long shift = rows.add(item, weight);
      if (emission == Emission.AT_FLUSH) {
        return;
      }
      long place = rows.placeOf(item);
      if (place < high) {
        rows.visitCopies(
            row,
            place,
            weight,
            low,
            high,
            (same, copies, at) -> output.emit(shown(same, at), copies));
        move(rows.firstMoved(item, place, weight), shift);
      }
    }

    /** The rows that are now at {@code from} or later have moved by {@code shift} places. */
    private void move(long from, long shift) {
      if (shift == 0 || from >= rows.places()) {
        return;
      }
      renumberings++;
      RankedRows.Visitor mover =
          (row, copies, place) -> {
            if (numbered || shows(place) != shows(place - shift)) {
              emitIfShown(row, place, copies);
              emitIfShown(row, place - shift, -copies);
            }
          };
      long before = Math.min(shift, 0);
      long after = Math.max(shift, 0);
      if (numbered || low + after >= high + before) {
        visit(Math.max(from, low + before), high + after, mover);
      } else {
        visit(Math.max(from, low + before), low + after, mover);
        visit(Math.max(from, high + before), high + after, mover);
      }
    }

    private void visit(long from, long until, RankedRows.Visitor visitor) {
      if (from < until) {
        rows.visit(from, until, visitor);
      }
    }

    void flush() {
      if (emission == Emission.EACH_CHANGE) {
        return;
      }
      SortedBag before = windowCopy();
      visit(
          low,
          high,
          (row, copies, place) -> {
            Row now = shown(row, place);
            long kept = Math.min(copies, before.weight(now.bytes()));
            if (kept > 0) {
              before.add(now.bytes(), -kept);
            }
            if (copies > kept) {
              output.emit(now, copies - kept);
            }
          });
      while (!before.isEmpty()) {
        byte[] gone = before.first();
        long copies = before.weight(gone);
        before.add(gone, -copies);
        output.emit(Row.wrap(gone), -copies);
      }
    }
  }
}
