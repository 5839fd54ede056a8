package dev.deltagate.engine.operator;

import static java.util.Objects.requireNonNull;

import dev.deltagate.engine.dataflow.Port;
import dev.deltagate.engine.exchange.RowOutput;
import dev.deltagate.engine.state.Cell;
import dev.deltagate.engine.state.Corruption;
import dev.deltagate.engine.state.SortedBag;
import dev.deltagate.engine.state.Store;
import dev.deltagate.model.codec.ByteReader;
import dev.deltagate.model.codec.ByteWriter;
import dev.deltagate.model.value.DataException;
import dev.deltagate.model.value.Row;
import dev.deltagate.model.value.Value;
import dev.deltagate.plan.Relation;
import dev.deltagate.plan.TimedExpression;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * Each row is stored with the value that it last emitted, and with the time at which that may next
 * change. A bag for each bucket holds the rows in the order of those times, so a tick reads only
 * the rows that are due.
 *
 * <p>The time comes at the end of every tick, and is not stored. A row that comes before the first
 * time after a start emits nothing yet, and is due at once.
 */
final class ClockOperator implements IncrementalOperator {
  private static final long UNKNOWN = Long.MIN_VALUE;

  /** {@code outcome} is the value and the error that were emitted, or empty if none was. */
  private record Entry(long copies, long due, Row outcome) {}

  private final Store store;
  private final long space;
  private final int firstBucket;
  private final RowOutput output;
  private final TimedExpression.Timer timer;

  /** No row of a bucket is due before its time here, nor any row before {@link #earliest}. */
  private final long[] earliestOfBucket;

  private long earliest = UNKNOWN;
  private long clock = UNKNOWN;

  ClockOperator(
      Relation.Timed timed,
      Store store,
      long space,
      int firstBucket,
      int endBucket,
      RowOutput output) {
    this.store = store;
    this.space = space;
    this.firstBucket = firstBucket;
    this.output = output;
    this.timer = timed.expression().compile();
    this.earliestOfBucket = new long[endBucket - firstBucket];
    Arrays.fill(earliestOfBucket, UNKNOWN);
  }

  @Override
  public void apply(int port, int bucket, byte[] key, Row row, long weight) {
    if (port == Port.CLOCK) {
      clock = row.get(0).asLong();
      return;
    }
    Cell cell = store.cell(space, bucket, row.bytes());
    Entry entry = read(cell);
    if (entry == null) {
      entry = clock == UNKNOWN ? new Entry(0, UNKNOWN, Row.EMPTY) : evaluate(row, 0);
      schedule(bucket, row, entry.due, 1);
    }
    long copies = entry.copies + weight;
    if (copies < 0) {
      throw Corruption.of("a row was taken out of an operator that does not hold it");
    } else if (copies == 0) {
      schedule(bucket, row, entry.due, -1);
    }
    write(cell, new Entry(copies, entry.due, entry.outcome));
    emit(row, entry.outcome, weight);
  }

  @Override
  public void endTick() {
    if (clock == UNKNOWN || earliest > clock) {
      return;
    }
    for (int i = 0; i < earliestOfBucket.length; i++) {
      while (earliestOfBucket[i] <= clock) {
        earliestOfBucket[i] = refreshFirst(firstBucket + i);
      }
    }
    earliest = Arrays.stream(earliestOfBucket).min().orElse(TimedExpression.NEVER);
  }

  /** Computes the bucket's first row again if it is due, and returns when it was due. */
  private long refreshFirst(int bucket) {
    SortedBag timers = timers(bucket);
    if (timers.isEmpty()) {
      return TimedExpression.NEVER;
    }
    byte[] item = timers.first();
    long due = new ByteReader(item).readFixed(8) ^ Long.MIN_VALUE;
    if (due <= clock) {
      timers.add(item, -1);
      Row row = Row.wrap(Arrays.copyOfRange(item, 8, item.length));
      Cell cell = store.cell(space, bucket, row.bytes());
      Entry before = requireNonNull(read(cell));
      Entry after = evaluate(row, before.copies);
      write(cell, after);
      schedule(bucket, row, after.due, 1);
      if (!after.outcome.equals(before.outcome)) {
        emit(row, after.outcome, after.copies);
        emit(row, before.outcome, -before.copies);
      }
    }
    return due;
  }

  private Entry evaluate(Row row, long copies) {
    Row outcome;
    try {
      outcome = Row.of(timer.evaluate(row, clock), Value.NULL);
    } catch (DataException e) {
      outcome = Row.of(Value.NULL, Value.of(String.valueOf(e.getMessage())));
    }
    return new Entry(copies, timer.nextChange(row, clock), outcome);
  }

  private void emit(Row row, Row outcome, long weight) {
    if (!outcome.equals(Row.EMPTY)) {
      output.emit(row.concat(outcome), weight);
    }
  }

  private void schedule(int bucket, Row row, long due, long weight) {
    if (due != TimedExpression.NEVER) {
      timers(bucket)
          .add(
              new ByteWriter().writeFixed(due ^ Long.MIN_VALUE, 8).write(row.bytes()).toArray(),
              weight);
      earliestOfBucket[bucket - firstBucket] =
          Math.min(earliestOfBucket[bucket - firstBucket], due);
      earliest = Math.min(earliest, due);
    }
  }

  private SortedBag timers(int bucket) {
    return new SortedBag(store, space + 1, bucket, new byte[] {(byte) bucket});
  }

  private static @Nullable Entry read(Cell cell) {
    byte[] stored = cell.value();
    if (stored == null) {
      return null;
    }
    ByteReader in = new ByteReader(stored);
    return new Entry(in.readUnsigned(), in.readFixed(8), Row.wrap(in.readSized()));
  }

  private void write(Cell cell, Entry entry) {
    store.set(
        cell,
        entry.copies == 0
            ? null
            : new ByteWriter()
                .writeUnsigned(entry.copies)
                .writeFixed(entry.due, 8)
                .writeSized(entry.outcome.bytes())
                .toArray());
  }
}
