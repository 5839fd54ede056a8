package dev.deltagate.source.debezium;

import static java.util.Objects.requireNonNull;

import dev.deltagate.model.change.Change;
import dev.deltagate.model.cursor.Lsn;
import dev.deltagate.source.debezium.input.DebeziumInput;
import java.io.Closeable;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.commons.io.IOUtils;
import org.jspecify.annotations.Nullable;

/** Loads tables one after another, each from a snapshot of its own, up to the same cursor. */
final class TableLoads implements Closeable {
  private final DebeziumInput input;
  private final Map<String, TableDecoder> tables;
  private final Deque<Redo> waiting;
  private final boolean bounded;
  private final long horizon;
  private final Map<String, ReadState> finished = new HashMap<>();
  private @Nullable TableLoad current;

  TableLoads(
      DebeziumInput input,
      Map<String, TableDecoder> tables,
      Map<String, Redo> chosen,
      boolean bounded) {
    this.input = input;
    this.tables = tables;
    this.waiting = new ArrayDeque<>(chosen.values());
    this.bounded = bounded;
    this.horizon = waiting.stream().mapToLong(Redo::horizon).reduce(0, Lsn::max);
  }

  /** The earliest cursor at which all the tables can be exact. */
  long horizon() {
    return horizon;
  }

  void refresh() throws IOException {
    if (current != null) {
      current.refresh();
    }
  }

  /** Takes at most one event. The target must stay the same, and not be before the horizon. */
  TableLoad.Outcome step(List<Change> out, long target) throws IOException {
    Redo redo = waiting.peek();
    if (redo == null) {
      return TableLoad.Outcome.DONE;
    }
    String collection = redo.snapshot().collection;
    if (current == null) {
      current = new TableLoad(input, redo, requireNonNull(tables.get(collection)), target, bounded);
    }
    TableLoad.Outcome outcome = current.step(out);
    if (outcome != TableLoad.Outcome.DONE) {
      return outcome;
    }
    finished.put(collection, current.state());
    current.close();
    current = null;
    waiting.remove();
    return TableLoad.Outcome.MOVED;
  }

  /** How far each table has been read, once all are done. */
  Map<String, ReadState> states() {
    return finished;
  }

  @Override
  public void close() throws IOException {
    IOUtils.close(current);
  }
}
