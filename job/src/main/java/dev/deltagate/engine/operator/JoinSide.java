package dev.deltagate.engine.operator;

import dev.deltagate.engine.dataflow.Port;
import dev.deltagate.engine.state.SortedBag;
import dev.deltagate.engine.state.Store;
import dev.deltagate.model.value.Row;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BiConsumer;
import java.util.function.ObjLongConsumer;

/** One input of a join, by key. It is stored once, however many joins read it. */
public final class JoinSide implements IncrementalOperator {
  private static final byte[] NO_ITEM = new byte[0];

  private final int side;
  private final Store store;
  private final long space;
  private final List<JoinOperator> joins = new ArrayList<>();

  public JoinSide(int side, Store store, long space) {
    this.side = side;
    this.store = store;
    this.space = space;
  }

  void addReader(JoinOperator join) {
    joins.add(join);
  }

  @Override
  public void apply(int port, int bucket, byte[] key, Row row, long weight) {
    if (port == Port.UNMATCHABLE) {
      new SortedBag(store, unmatchableSpace(), bucket, row.bytes()).add(NO_ITEM, weight);
      joins.forEach(join -> join.emitUnpaired(side, row, false, weight));
      return;
    }
    SortedBag rows = rows(bucket, key);
    boolean wasEmpty = rows.isEmpty();
    boolean gone = rows.add(row.bytes(), weight) == 0;
    for (int i = 0; i < joins.size(); i++) {
      joins.get(i).changed(side, bucket, key, row, weight, gone, wasEmpty != rows.isEmpty());
    }
  }

  SortedBag rows(int bucket, byte[] key) {
    return new SortedBag(store, space, bucket, key);
  }

  /** Visits each key of a bucket, with its rows. */
  void forEachKey(int bucket, BiConsumer<byte[], SortedBag> visitor) {
    SortedBag.scan(store, space, bucket, visitor);
  }

  void forEachUnmatchable(int bucket, ObjLongConsumer<Row> visitor) {
    SortedBag.scan(
        store,
        unmatchableSpace(),
        bucket,
        (row, copies) -> visitor.accept(Row.wrap(row), copies.total()));
  }

  private long unmatchableSpace() {
    return space + SortedBag.SPACES;
  }
}
