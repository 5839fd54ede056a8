package dev.deltagate.engine.operator;

import dev.deltagate.engine.exchange.RowOutput;
import dev.deltagate.engine.state.SortedBag;
import dev.deltagate.engine.state.Store;
import dev.deltagate.model.value.DataException;
import dev.deltagate.model.value.Row;
import dev.deltagate.model.value.Value;
import dev.deltagate.plan.Relation;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * A partition's rows stand in a counting tree. A change moves every later row by the same number of
 * places, so only rows next to the window's two edges can enter or leave it, and only those are
 * read. If rows show their rank, the moved rows inside the window are read too.
 *
 * <p>Places count from 0. Under RANK and DENSE_RANK a second bag holds each distinct sort key, with
 * the number of places that its rows take up.
 */
public final class TopKOperator implements IncrementalOperator {
  /** After this many renumberings in a tick, a partition's window is compared once at its end. */
  private static final int CHANGES_BEFORE_BATCHING = 8;

  private static final int MOST_OPEN_PARTITIONS = 20_000;

  private final Store store;
  private final long space;
  private final RowOutput output;
  private final SortedItems items;
  private final Relation.TopK.Ranking ranking;
  private final boolean numbered;
  private final long low;
  private final long high;
  private final Map<ByteBuffer, Partition> open = new LinkedHashMap<>();

  @FunctionalInterface
  private interface PlaceVisitor {
    void visit(Row row, long copies, long place);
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
    if (open.size() > MOST_OPEN_PARTITIONS) {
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
    private final SortedBag rows;
    private final @Nullable SortedBag peers;
    private int renumberings;

    /** While batching: the window as it was last emitted, which may be too large for the heap. */
    private @Nullable SortedBag emitted;

    private final int bucket;
    private final byte[] key;

    Partition(int bucket, byte[] key) {
      this.bucket = bucket;
      this.key = key;
      rows = new SortedBag(store, space, bucket, key);
      peers =
          ranking == Relation.TopK.Ranking.ROW_NUMBER
              ? null
              : new SortedBag(store, space + SortedBag.SPACES, bucket, key);
    }

    void apply(byte[] item, Row row, long weight) {
      if (renumberings >= CHANGES_BEFORE_BATCHING && emitted == null) {
        SortedBag window = new SortedBag(store, space + 2L * SortedBag.SPACES, bucket, key);
        visit(low, high, (held, copies, place) -> window.add(shown(held, place).bytes(), copies));
        emitted = window;
      }
      rows.add(item, weight);
      byte[] sortKey = SortedItems.sortKey(item);
      long shift =
          ranking == Relation.TopK.Ranking.DENSE_RANK ? densityChange(sortKey, weight) : weight;
      if (peers != null && shift != 0) {
        peers.add(sortKey, shift);
      }
      if (emitted != null) {
        return;
      }
      long place = peers == null ? rows.rank(item) : peers.rank(sortKey);
      if (place >= high) {
        return;
      }

      if (peers == null) {
        for (long copy = Math.max(place, low);
            copy < Math.min(place + Math.abs(weight), high);
            copy++) {
          emitIfShown(row, copy, Long.signum(weight));
        }
        move(place + Math.max(weight, 0), shift);
      } else {
        emitIfShown(row, place, weight);
        move(peers.rank(Arrays.copyOf(sortKey, sortKey.length + 1)), shift);
      }
    }

    /** 1 if the sort key is new, -1 if its last row has gone. */
    private long densityChange(byte[] sortKey, long weight) {
      long[] copies = {0};
      rows.visitFrom(
          rows.rank(sortKey),
          (item, itemCopies, rank) -> {
            boolean peer = SortedItems.hasSortKey(item, sortKey);
            copies[0] += peer ? itemCopies : 0;
            return peer && copies[0] <= weight;
          });
      return copies[0] == 0 ? -1 : copies[0] == weight ? 1 : 0;
    }

    /** The rows that are now at {@code from} or later have moved by {@code shift} places. */
    private void move(long from, long shift) {
      if (shift == 0 || from >= (peers == null ? rows : peers).total()) {
        return;
      }
      renumberings++;
      PlaceVisitor mover =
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

    private void visit(long from, long until, PlaceVisitor visitor) {
      if (from >= until) {
        return;
      }
      if (peers == null) {
        rows.visitFrom(
            from,
            (item, copies, rank) -> {
              Row row = SortedItems.row(item);
              for (long place = Math.max(rank, from);
                  place < Math.min(rank + copies, until);
                  place++) {
                visitor.visit(row, 1, place);
              }
              return rank + copies < until;
            });
        return;
      }
      peers.visitFrom(
          from,
          (sortKey, places, place) -> {
            if (place >= from) {
              visitPeers(sortKey, place, visitor);
            }
            return place + places < until;
          });
    }

    private void visitPeers(byte[] sortKey, long place, PlaceVisitor visitor) {
      rows.visitFrom(
          rows.rank(sortKey),
          (item, copies, rank) -> {
            boolean peer = SortedItems.hasSortKey(item, sortKey);
            if (peer) {
              visitor.visit(SortedItems.row(item), copies, place);
            }
            return peer;
          });
    }

    void flush() {
      SortedBag before = emitted;
      if (before == null) {
        return;
      }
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
