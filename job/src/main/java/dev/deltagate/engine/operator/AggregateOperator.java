package dev.deltagate.engine.operator;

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
 */
public final class AggregateOperator implements IncrementalOperator {

  private static final int MOST_OPEN_GROUPS = 20_000;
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

  /** A group that has changed since it last emitted. */
  private final class Group implements CallState.Bags {
    final int bucket;
    final Cell cell;
    final Row[] summaries = new Row[calls.length];
    long rows;
    Row columns = Row.EMPTY;

    /** What the group last emitted: its result row, or its key columns if it had an error. */
    @Nullable Row emitted;

    String error = "";

    Group(int bucket, byte[] key) {
      this.bucket = bucket;
      this.cell = store.cell(space, bucket, key);
      byte[] stored = cell.value();
      ByteReader in = stored == null ? null : new ByteReader(stored);
      for (int i = 0; i < calls.length; i++) {
        summaries[i] = in == null ? calls[i].empty() : Row.wrap(in.readSized());
      }
      if (in != null) {
        rows = in.readUnsigned();
        error = in.readString();
        emitted = Row.wrap(in.readSized());
      }
    }

    @Override
    public SortedBag bag(int number, byte[] suffix) {
      byte[] key = new ByteWriter().write(cell.key()).writeSigned(number).write(suffix).toArray();
      return new SortedBag(store, space + 1, bucket, key);
    }

    void save(@Nullable Row result, String failure) {
      if (result == null) {
        store.set(cell, null);
        return;
      }
      scratch.reset();
      for (Row summary : summaries) {
        scratch.writeSized(summary.bytes());
      }
      store.set(
          cell,
          scratch.writeUnsigned(rows).writeString(failure).writeSized(result.bytes()).toArray());
    }
  }

  public AggregateOperator(
      Relation.Aggregate aggregate, Store store, long space, RowOutput output) {
    List<SqlType> types = aggregate.input().types();
    this.store = store;
    this.space = space;
    this.output = output;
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
    if (open.size() > MOST_OPEN_GROUPS) {
      flush();
    }
  }

  @Override
  public void flush() {
    for (Iterator<Group> groups = open.values().iterator(); groups.hasNext(); groups.remove()) {
      flush(groups.next());
    }
  }

  private void flush(Group group) {
    Row result = null;
    String error = "";
    if (group.rows > 0) {
      // Of 1.0 and 1.00, show one that the group still holds, whatever the order of arrival.
      Row columns = oneSpelling ? group.columns : Row.wrap(group.bag(SPELLINGS).first());
      try {
        builder.reset();
        for (int i = 0; i < calls.length; i++) {
          builder.add(calls[i].result(group, group.summaries[i]));
        }
        result = columns.concat(builder.build());
      } catch (DataException e) {
        result = columns;
        error = String.valueOf(e.getMessage());
      }
    }
    group.save(result, error);
    Row before = group.emitted;
    if (result != null && before != null && error.isEmpty() && group.error.isEmpty()) {
      if (!result.equals(before)) {
        output.replace(before, result);
      }
    } else {
      emit(result, error, 1);
      emit(before, group.error, -1);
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
