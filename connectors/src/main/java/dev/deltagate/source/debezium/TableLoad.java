package dev.deltagate.source.debezium;

import dev.deltagate.model.change.Change;
import dev.deltagate.model.cursor.Lsn;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.source.debezium.input.DebeziumHints;
import dev.deltagate.source.debezium.input.DebeziumInput;
import dev.deltagate.source.debezium.input.Envelope;
import dev.deltagate.source.debezium.input.EnvelopeQueue;
import java.io.Closeable;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.commons.io.IOUtils;
import org.jspecify.annotations.Nullable;

/** Reads one table: the rows of one snapshot, and then its {@link Redo} up to a cursor. */
final class TableLoad implements Closeable {
  enum Outcome {
    MOVED,
    WAITING,
    DONE
  }

  private final DebeziumInput input;
  private final Redo redo;
  private final TableSnapshot snapshot;
  private final TableDecoder table;
  private final long target;
  private final boolean bounded;
  private final ReadState state;
  private final DebeziumInput.Reader rowReader;

  /** For each queue that has rows left to read, the offset after the last. */
  private final Map<String, Long> unread = new HashMap<>();

  private long rows;

  /** Null until all rows have been read. */
  private @Nullable TransactionAssembler assembler;

  /** {@code target} must not be before the horizon. */
  TableLoad(DebeziumInput input, Redo redo, TableDecoder table, long target, boolean bounded)
      throws IOException {
    this.input = input;
    this.redo = redo;
    this.snapshot = redo.snapshot();
    this.table = table;
    this.target = target;
    this.bounded = bounded;
    this.state = redo.startingState();
    snapshot.spans.forEach((queue, span) -> unread.put(queue, span.last()));
    this.rowReader = input.open(List.of(snapshot.collection), redo.rowOffsets(), !bounded);
  }

  ReadState state() {
    return state;
  }

  void refresh() throws IOException {
    if (assembler == null) {
      rowReader.refresh();
    } else {
      assembler.refresh();
    }
  }

  /** Takes at most one event, and adds its writes. */
  Outcome step(List<Change> out) throws IOException {
    if (assembler != null) {
      return stepRedo(assembler, out);
    }
    for (EnvelopeQueue queue : rowReader.changes()) {
      Long last = unread.get(queue.name());
      Envelope event = last == null ? null : queue.peek();
      if (last != null && event != null) {
        takeRow(queue, event, last, out);
        return Outcome.MOVED;
      }
    }
    if (!unread.isEmpty() && !(rowReader.isCaughtUp() && hasNoRowAtHand())) {
      return Outcome.WAITING;
    }
    if (rows != snapshot.rows) {
      // The next attempt looks again at what is there.
      throw new IOException(
          "rows of " + snapshot.collection + " were removed while they were read");
    }
    rowReader.close();
    assembler = new TransactionAssembler(input, Map.of(snapshot.collection, table), state, bounded);
    return Outcome.MOVED;
  }

  private boolean hasNoRowAtHand() throws IOException {
    for (EnvelopeQueue queue : rowReader.changes()) {
      if (unread.containsKey(queue.name()) && queue.peek() != null) {
        return false;
      }
    }
    return true;
  }

  private void takeRow(EnvelopeQueue queue, Envelope event, long last, List<Change> out)
      throws IOException {
    long after = queue.afterHead().value();
    if (after <= last && snapshot.holds(event)) {
      out.add(table.translate(event, null, state.toasted));
      rows++;
    }
    queue.pop();
    if (after >= last) {
      unread.remove(queue.name());
    }
  }

  private Outcome stepRedo(TransactionAssembler transactions, List<Change> out) throws IOException {
    List<Change> read = new ArrayList<>();
    TransactionAssembler.Step step = transactions.step(read, target);
    boolean overlapping = !Lsn.isAfter(Lsn.max(state.cursor, state.openCursor), redo.horizon());
    read.removeIf(Change.Mark.class::isInstance);
    if (overlapping && !read.isEmpty() && !table.hasKey()) {
      throw DeltagateException.refused(
          snapshot.collection
              + " has no key, and was written while Debezium's snapshot began, so a write may be there twice",
          "while nothing writes to it, "
              + DebeziumHints.snapshotOf(List.of(snapshot.collection))
              + ", run with --resync");
    }
    for (Change write : read) {
      // An update that is passed on as it is needs its row, so the job refuses it without one.
      boolean needsRow = redo.mayLackChangedRows() && table.mayHideValue(write);
      out.addAll(overlapping && !needsRow ? SnapshotOverlap.overwrite(write) : List.of(write));
    }
    return switch (step) {
      case AT_LIMIT -> Outcome.DONE;
      case IDLE -> transactions.isDrained() ? Outcome.DONE : Outcome.WAITING;
      case WAITING -> Outcome.WAITING;
      default -> Outcome.MOVED;
    };
  }

  @Override
  public void close() throws IOException {
    IOUtils.close(rowReader, assembler);
  }
}
