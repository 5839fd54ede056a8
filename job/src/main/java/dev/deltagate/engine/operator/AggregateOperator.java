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
import dev.deltagate.model.value.Projection;
import dev.deltagate.model.value.Row;
import dev.deltagate.model.value.RowBuilder;
import dev.deltagate.model.value.SqlType;
import dev.deltagate.plan.AggregateFunction;
import dev.deltagate.plan.Relation;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * A group keeps its row count, a summary for each call, and the row that it last emitted. Changes
 * update the summaries at once; the output is put off until the tick ends, so a group that changes
 * a thousand times in a transaction emits once.
 *
 * <p>A checkpoint inside a tick makes groups emit too. A large collected value would then be built
 * again and again, so until the tick ends an error stands in for it, which no sink sees. A value
 * that is too large for the heap is an error for good. That error is stored, so it is retracted
 * exactly under any heap, and the group is tried again at each start.
 */
public final class AggregateOperator implements IncrementalOperator {

  private static final int MOST_OPEN_BYTES = 8 << 20;
  private static final int GROUP_BYTES = 400;
  private static final int LARGEST_HELD_BYTES = 4096;
  private static final int SPELLINGS = -1;

  private final Store store;
  private final long space;
  private final RowOutput output;
  private final Projection groupColumns;
  private final boolean oneSpelling;
  private final CallState[] calls;
  private final CallState.@Nullable Input[] inputs;
  private final Map<ByteBuffer, Group> open = new LinkedHashMap<>();
  private final ByteWriter scratch = new ByteWriter();
  private final RowBuilder builder = new RowBuilder();
  private long openBytes;
  private final GroupKeys oversized;
  private final GroupKeys postponed;

  /** Whether the oversized groups have yet to be tried with this run's heap. */
  private boolean mustRetry;

  private boolean hasPostponed;

  /** A group that has changed since it last emitted. */
  private final class Group implements CallState.Bags {
    final int bucket;
    final byte[] key;
    final Row[] summaries = new Row[calls.length];
    long rows;
    Row columns = Row.EMPTY;
    String error = "";

    /** Null if it is too large to hold until the group emits. */
    private final @Nullable Cell held;

    /** Where the cell has what the group last emitted. */
    private int emittedOffset;

    Group(int bucket, byte[] key) {
      this.bucket = bucket;
      this.key = key;
      Cell cell = store.cell(space, bucket, key);
      this.held = cell.sizeBytes() <= LARGEST_HELD_BYTES ? cell : null;
      openBytes += GROUP_BYTES + Math.min(cell.sizeBytes(), LARGEST_HELD_BYTES) + 2L * key.length;
      byte[] stored = cell.value();
      ByteReader in = stored == null ? null : new ByteReader(stored);
      for (int i = 0; i < calls.length; i++) {
        summaries[i] = in == null ? calls[i].empty() : Row.wrap(in.readSized());
      }
      if (in != null) {
        rows = in.readUnsigned();
        error = in.readString();
        emittedOffset = in.position();
      }
    }

    Cell cell() {
      return held != null ? held : store.cell(space, bucket, key);
    }

    /** What the group last emitted: its result row, or its key columns if it had an error. */
    @Nullable Row emitted(Cell cell) {
      byte[] stored = cell.value();
      return stored == null ? null : Row.wrap(new ByteReader(stored, emittedOffset).readSized());
    }

    @Override
    public SortedBag bag(int number, byte[] suffix) {
      return new SortedBag(
          store,
          space + 1,
          bucket,
          new ByteWriter().write(key).writeSigned(number).write(suffix).toArray());
    }

    /** Stores the group, and returns what it had emitted before. */
    @Nullable Row save(@Nullable Row result, String failure) {
      Cell cell = cell();
      Row before = emitted(cell);
      if (result == null || held == null) {
        // This also frees the former value before a large new one is encoded.
        store.set(cell, null);
      }
      if (result != null) {
        for (Row summary : summaries) {
          scratch.writeSized(summary.bytes());
        }
        store.set(
            cell,
            scratch.writeUnsigned(rows).writeString(failure).writeSized(result.bytes()).take());
      }
      return before;
    }
  }

  public AggregateOperator(
      Relation.Aggregate aggregate,
      Store store,
      long space,
      int firstBucket,
      int endBucket,
      RowOutput output) {
    List<SqlType> types = aggregate.input().types();
    this.store = store;
    this.space = space;
    this.output = output;
    this.oversized = new GroupKeys(store, space + 1 + SortedBag.SPACES, firstBucket, endBucket);
    this.postponed =
        new GroupKeys(store, space + 1 + 2L * SortedBag.SPACES, firstBucket, endBucket);
    this.mustRetry =
        aggregate.calls().stream()
            .anyMatch(call -> call.function() instanceof AggregateFunction.Collecting);
    this.hasPostponed = mustRetry;
    this.groupColumns = new Projection(aggregate.groups());
    this.oneSpelling =
        aggregate.groups().stream().map(types::get).allMatch(SqlType::hasOneSpelling);
    this.calls = new CallState[aggregate.calls().size()];
    this.inputs = new CallState.Input[calls.length];
    Arrays.setAll(calls, i -> new CallState(aggregate.calls().get(i), types, i));
  }

  @Override
  public void apply(int port, int bucket, byte[] key, Row row, long weight) {
    Row columns = groupColumns.apply(row);
    try {
      for (int i = 0; i < calls.length; i++) {
        inputs[i] = port == Port.SEED ? null : calls[i].read(row);
      }
    } catch (DataException e) {
      output.fail(String.valueOf(e.getMessage()), columns, weight);
      return;
    }
    Group group = open.computeIfAbsent(ByteBuffer.wrap(key), unused -> new Group(bucket, key));
    group.rows += weight;
    if (group.rows < 0) {
      throw Corruption.of("a row was taken out of an empty group");
    }
    group.columns = columns;
    if (!oneSpelling) {
      group.bag(SPELLINGS).add(columns.bytes(), weight);
    }
    for (int i = 0; i < calls.length; i++) {
      CallState.Input input = inputs[i];
      if (input != null) {
        group.summaries[i] = calls[i].add(group, group.summaries[i], input, weight);
      }
    }
    if (openBytes > MOST_OPEN_BYTES) {
      flush();
    }
  }

  @Override
  public void flush() {
    for (Iterator<Group> groups = open.values().iterator(); groups.hasNext(); groups.remove()) {
      flush(groups.next(), CollectedRows.Effort.SMALL_ONLY);
    }
    openBytes = 0;
  }

  @Override
  public void endTick() {
    if (mustRetry) {
      mustRetry = false;
      oversized.forEach(this::collect);
    }
    if (hasPostponed) {
      hasPostponed = false;
      postponed.forEach(this::collect);
    }
  }

  private void collect(byte[] key, int bucket) {
    Group group = new Group(bucket, key);
    group.columns = requireNonNull(group.emitted(group.cell()));
    flush(group, CollectedRows.Effort.ANY_SIZE);
  }

  private void flush(Group group, CollectedRows.Effort effort) {
    Row result = null;
    String error = "";
    if (group.rows > 0) {
      // Of 1.0 and 1.00, show one that the group still holds, whatever the order of arrival.
      Row columns = oneSpelling ? group.columns : Row.wrap(group.bag(SPELLINGS).first());
      try {
        for (int i = 0; i < calls.length; i++) {
          calls[i].addResult(group, group.summaries[i], effort, builder);
        }
        result = columns.concat(builder.build());
      } catch (DataException e) {
        builder.reset();
        result = columns;
        error = String.valueOf(e.getMessage());
      }
    }
    Row before = group.save(result, error);
    oversized.update(
        group.bucket,
        group.key,
        CollectedRows.isAboutHeap(group.error),
        CollectedRows.isAboutHeap(error));
    boolean waits = error.equals(CollectedRows.POSTPONED);
    postponed.update(group.bucket, group.key, group.error.equals(CollectedRows.POSTPONED), waits);
    hasPostponed |= waits;
    if (result == null || before == null || !error.isEmpty() || !group.error.isEmpty()) {
      emit(result, error, 1);
      emit(before, group.error, -1);
    } else if (!result.equals(before)) {
      output.replace(before, result);
    }
  }

  private void emit(@Nullable Row row, String error, long weight) {
    if (row != null && error.isEmpty()) {
      output.emit(row, weight);
    } else if (row != null) {
      output.fail(error, row, weight);
    }
  }
}
