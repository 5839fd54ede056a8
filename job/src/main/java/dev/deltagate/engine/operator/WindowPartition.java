package dev.deltagate.engine.operator;

import dev.deltagate.engine.state.Cell;
import dev.deltagate.engine.state.SortedBag;
import dev.deltagate.engine.state.Store;
import dev.deltagate.model.codec.ByteWriter;
import dev.deltagate.model.value.Row;
import java.util.Arrays;

/** What a window stores for one partition. */
final class WindowPartition {
  /** Those of the bags, and one for the results. */
  static final int SPACES = SortedBag.SPACES + 1;

  private static final int ROWS = -1;
  private static final int GROUPS = -2;

  private final WindowOrder order;
  private final Store store;
  private final long space;
  private final int bucket;
  private final byte[] key;
  private final SortedBag rows;

  WindowPartition(WindowOrder order, Store store, long space, int bucket, byte[] key) {
    this.order = order;
    this.store = store;
    this.space = space;
    this.bucket = bucket;
    this.key = key;
    this.rows = bag(ROWS);
  }

  WindowOrder order() {
    return order;
  }

  SortedBag rows() {
    return rows;
  }

  /** Each peer key once. It is kept only if the order {@link WindowOrder#countsGroups}. */
  SortedBag groups() {
    return bag(GROUPS);
  }

  /** A bag for one call's use during a sweep, which must leave it empty. */
  SortedBag scratch(int call) {
    return bag(call);
  }

  /** Holds the results of one copy of a row. Equal rows are numbered from 0. */
  Cell results(Row row, long copy) {
    byte[] name = new ByteWriter().write(key).writeUnsigned(copy).writeSized(row.bytes()).toArray();
    return store.cell(space + SortedBag.SPACES, bucket, name);
  }

  Store store() {
    return store;
  }

  void add(byte[] item, long weight) {
    rows.add(item, weight);
    if (order.countsGroups()) {
      byte[] peerKey = order.peerKey(SortedItems.row(item));
      SortedBag groups = groups();
      long change = (hasGroup(peerKey) ? 1 : 0) - groups.weight(peerKey);
      if (change != 0) {
        groups.add(peerKey, change);
      }
    }
  }

  private boolean hasGroup(byte[] peerKey) {
    long first = rows.rank(peerKey);
    return first < rows.total() && isPeer(itemAt(rows, first), peerKey);
  }

  static boolean isPeer(byte[] item, byte[] peerKey) {
    return item.length >= peerKey.length
        && Arrays.equals(item, 0, peerKey.length, peerKey, 0, peerKey.length);
  }

  /** The item that covers a rank, which must be below the bag's total. */
  static byte[] itemAt(SortedBag bag, long rank) {
    ByteWriter found = new ByteWriter();
    bag.visitFrom(
        rank,
        (item, weight, at) -> {
          found.write(item);
          return false;
        });
    return found.toArray();
  }

  private SortedBag bag(int number) {
    return new SortedBag(
        store, space, bucket, new ByteWriter().write(key).writeSigned(number).toArray());
  }
}
