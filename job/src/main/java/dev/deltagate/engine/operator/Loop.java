package dev.deltagate.engine.operator;

import dev.deltagate.engine.dataflow.Node;
import dev.deltagate.engine.state.Store;
import dev.deltagate.engine.state.StoredQueue;
import dev.deltagate.model.codec.ByteReader;
import dev.deltagate.model.codec.ByteWriter;
import dev.deltagate.model.value.Row;
import java.util.BitSet;
import java.util.function.IntFunction;

/**
 * Runs one recursion's nodes to their fixpoint at the end of a tick. Rows between them wait in a
 * stored queue, since an operator must not be entered while it is emitting.
 */
final class Loop {
  private final RecursionOperator recursion;
  private final int index;
  private final int bucket;
  private final StoredQueue queue;
  private final IntFunction<IncrementalOperator> operators;
  private final BitSet unfinished = new BitSet();

  /** Whether there may be work, as there can be from before a checkpoint. */
  private boolean touched = true;

  Loop(
      int index,
      Node node,
      RecursionOperator recursion,
      Store store,
      IntFunction<IncrementalOperator> operators) {
    this.recursion = recursion;
    this.index = index;
    this.bucket = node.loopBucket();
    this.queue = new StoredQueue(store, node.space() + RecursionOperator.QUEUE, bucket);
    this.operators = operators;
  }

  /** Notes a row that one of the nodes has been given from outside. */
  void read(Row row, long weight) {
    touched = true;
    recursion.limit().read(row, weight);
  }

  void add(int target, int port, byte[] key, Row row, long weight) {
    touched = true;
    if (target == index) {
      recursion.apply(port, bucket, key, row, weight);
    } else {
      queue.add(
          new ByteWriter()
              .writeUnsigned(target)
              .writeByte(port)
              .writeSized(key)
              .writeSized(row.bytes())
              .writeSigned(weight)
              .toArray());
    }
  }

  void flush() {
    if (touched) {
      recursion.flush();
    }
  }

  void run() {
    if (touched) {
      do {
        drain();
      } while (recursion.step());
      touched = false;
    }
  }

  private void drain() {
    while (!queue.isEmpty()) {
      while (!queue.isEmpty()) {
        ByteReader in = new ByteReader(queue.remove());
        int target = in.readCount();
        unfinished.set(target);
        operators
            .apply(target)
            .apply(
                in.readByte(), bucket, in.readSized(), Row.wrap(in.readSized()), in.readSigned());
      }
      for (int i = unfinished.nextSetBit(0); i >= 0; i = unfinished.nextSetBit(i + 1)) {
        operators.apply(i).flush();
        operators.apply(i).endTick();
      }
      unfinished.clear();
    }
  }
}
