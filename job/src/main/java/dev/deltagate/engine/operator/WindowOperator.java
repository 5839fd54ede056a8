package dev.deltagate.engine.operator;

import dev.deltagate.engine.exchange.RowOutput;
import dev.deltagate.engine.state.SortedBag;
import dev.deltagate.engine.state.Store;
import dev.deltagate.model.codec.ByteReader;
import dev.deltagate.model.codec.ByteWriter;
import dev.deltagate.model.value.DataException;
import dev.deltagate.model.value.Row;
import dev.deltagate.plan.Relation;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import java.util.stream.IntStream;

/**
 * Keeps each partition's rows in order, and the results that each row last emitted. A change only
 * updates the rows and notes which one it was. When the tick ends, a {@link WindowSweep} computes
 * the results again near the noted rows, so each row emits at most once however many changes reach
 * its frame. The notes are stored, since a tick can be larger than the heap and can span
 * checkpoints.
 */
public final class WindowOperator implements IncrementalOperator {
  private static final int NOTES_READ_AT_ONCE = 64;

  private final Relation.Window window;
  private final Store store;
  private final long space;
  private final RowOutput output;
  private final WindowOrder order;
  private final List<FrameFunction> functions;

  /** The buckets that may hold notes. After a start, any of the worker's may. */
  private final BitSet noted = new BitSet();

  /** A changed row, as its partition's key and its item, and how often it changed. */
  private static final class Note {
    final byte[] bytes;
    final long times;

    Note(byte[] bytes, long times) {
      this.bytes = bytes;
      this.times = times;
    }
  }

  public WindowOperator(
      Relation.Window window,
      Store store,
      long space,
      int firstBucket,
      int endBucket,
      RowOutput output) {
    this.window = window;
    this.store = store;
    this.space = space;
    this.output = output;
    this.order = new WindowOrder(window);
    this.functions =
        IntStream.range(0, window.calls().size())
            .mapToObj(number -> FrameFunction.of(window, number))
            .toList();
    noted.set(firstBucket, endBucket);
  }

  @Override
  public void apply(int port, int bucket, byte[] key, Row row, long weight) {
    byte[] item;
    try {
      item = order.item(row);
      for (FrameFunction function : functions) {
        function.check(row);
      }
    } catch (DataException e) {
      output.fail(String.valueOf(e.getMessage()), row, weight);
      return;
    }
    new WindowPartition(order, store, space, bucket, key).add(item, weight);
    notes(bucket).add(new ByteWriter().writeSized(key).write(item).toArray(), 1);
    noted.set(bucket);
  }

  @Override
  public void endTick() {
    for (int bucket = noted.nextSetBit(0); bucket >= 0; bucket = noted.nextSetBit(bucket + 1)) {
      sweep(bucket);
    }
    noted.clear();
  }

  /** A bucket's notes sort by partition, and within one in the window's order. */
  private void sweep(int bucket) {
    SortedBag notes = notes(bucket);
    WindowSweep sweep = null;
    byte[] sweptKey = null;
    while (!notes.isEmpty()) {
      for (Note note : first(notes)) {
        notes.add(note.bytes, -note.times);
        ByteReader in = new ByteReader(note.bytes);
        byte[] key = in.readSized();
        if (sweep == null || !Arrays.equals(key, sweptKey)) {
          if (sweep != null) {
            sweep.close();
          }
          sweptKey = key;
          sweep =
              new WindowSweep(
                  window, functions, new WindowPartition(order, store, space, bucket, key), output);
        }
        sweep.changed(in.read(note.bytes.length - in.position()));
      }
    }
    if (sweep != null) {
      sweep.close();
    }
  }

  private static List<Note> first(SortedBag notes) {
    List<Note> first = new ArrayList<>();
    notes.forEach(
        (bytes, times, rank) ->
            first.add(new Note(bytes, times)) && first.size() < NOTES_READ_AT_ONCE);
    return first;
  }

  private SortedBag notes(int bucket) {
    return new SortedBag(store, space + WindowPartition.SPACES, bucket, new byte[0]);
  }
}
