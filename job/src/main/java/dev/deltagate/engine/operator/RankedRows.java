package dev.deltagate.engine.operator;

import dev.deltagate.engine.state.SortedBag;
import dev.deltagate.engine.state.Store;
import dev.deltagate.model.value.Row;
import dev.deltagate.plan.Relation;
import java.util.Arrays;

/**
 * The rows of one top-k partition in their order. Each has a place, which counts from 0. They stand
 * in a counting tree, so finding a row's place, or the row at a place, does not read the others.
 */
sealed interface RankedRows {
  /** Sees the rows at a range of places. */
  @FunctionalInterface
  interface Visitor {
    void visit(Row row, long copies, long place);
  }

  static RankedRows open(
      Relation.TopK.Ranking ranking, Store store, long space, int bucket, byte[] key) {
    SortedBag rows = new SortedBag(store, space, bucket, key);
    return ranking == Relation.TopK.Ranking.ROW_NUMBER
        ? new Numbered(rows)
        : new Tied(
            rows,
            new SortedBag(store, space + SortedBag.SPACES, bucket, key),
            ranking == Relation.TopK.Ranking.DENSE_RANK);
  }

  SortedBag rows();

  /** Adds or removes copies of an item, and returns by how many places the later rows move. */
  long add(byte[] item, long weight);

  /** The first place of an item, or the one that it had if it was just removed. */
  long placeOf(byte[] item);

  /** The place of the first row that a change to this item, at this place, has moved. */
  long firstMoved(byte[] item, long place, long weight);

  /** Shows the visitor those copies of a row, from this place on, that lie in a range of places. */
  void visitCopies(Row row, long place, long weight, long from, long until, Visitor visitor);

  /** How many places the rows take up. */
  long places();

  void visit(long from, long until, Visitor visitor);

  /** LIMIT and ROW_NUMBER: each copy of a row has a place of its own. */
  record Numbered(SortedBag rows) implements RankedRows {
    @Override
    public long add(byte[] item, long weight) {
      rows.add(item, weight);
      return weight;
    }

    @Override
    public long placeOf(byte[] item) {
      return rows.rank(item);
    }

    @Override
    public long firstMoved(byte[] item, long place, long weight) {
      return place + Math.max(weight, 0);
    }

    @Override
    public void visitCopies(
        Row row, long place, long weight, long from, long until, Visitor visitor) {
      long end = Math.min(place + Math.abs(weight), until);
      for (long copy = Math.max(place, from); copy < end; copy++) {
        visitor.visit(row, Long.signum(weight), copy);
      }
    }

    @Override
    public long places() {
      return rows.total();
    }

    @Override
    public void visit(long from, long until, Visitor visitor) {
      rows.visitFrom(
          from,
          (item, copies, rank) -> {
            visitCopies(SortedItems.row(item), rank, copies, from, until, visitor);
            return rank + copies < until;
          });
    }
  }

  /**
   * RANK, DENSE_RANK and WITH TIES: rows with equal sort keys, which SQL calls peers, share a
   * place.
   *
   * @param sortKeys each distinct sort key, weighted by the places that its rows take up
   * @param dense whether peers take up one place together, rather than one each
   */
  record Tied(SortedBag rows, SortedBag sortKeys, boolean dense) implements RankedRows {
    @Override
    public long add(byte[] item, long weight) {
      rows.add(item, weight);
      byte[] sortKey = SortedItems.sortKey(item);
      long shift = dense ? denseShift(sortKey, weight) : weight;
      if (shift != 0) {
        sortKeys.add(sortKey, shift);
      }
      return shift;
    }

    /** 1 if the sort key is new, -1 if its last row has gone, and otherwise 0. */
    private long denseShift(byte[] sortKey, long weight) {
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

    @Override
    public long placeOf(byte[] item) {
      return sortKeys.rank(SortedItems.sortKey(item));
    }

    @Override
    public long firstMoved(byte[] item, long place, long weight) {
      byte[] sortKey = SortedItems.sortKey(item);
      // With a zero byte added, it is the least key that sorts after this one.
      return sortKeys.rank(Arrays.copyOf(sortKey, sortKey.length + 1));
    }

    @Override
    public void visitCopies(
        Row row, long place, long weight, long from, long until, Visitor visitor) {
      if (place >= from && place < until) {
        visitor.visit(row, weight, place);
      }
    }

    @Override
    public long places() {
      return sortKeys.total();
    }

    @Override
    public void visit(long from, long until, Visitor visitor) {
      sortKeys.visitFrom(
          from,
          (sortKey, places, place) -> {
            if (place >= from) {
              visitPeers(sortKey, place, visitor);
            }
            return place + places < until;
          });
    }

    private void visitPeers(byte[] sortKey, long place, Visitor visitor) {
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
  }
}
