package dev.deltagate.source.debezium;

import dev.deltagate.model.change.CapturedTable;
import dev.deltagate.model.change.Change;
import dev.deltagate.model.change.TableLayout;
import dev.deltagate.model.cursor.Lsn;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.source.debezium.input.Envelope;
import dev.deltagate.source.debezium.input.PushedInput;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Turns events that are pushed to it into the source's stream of changes.
 *
 * <p>They cannot be read again. So every declared column is sent, whether or not a query reads it,
 * and an edit of the queries needs no load. The one load resumes after a restore.
 */
final class PushedReader {
  /** How long the writes that were made during the snapshot are given to follow it. */
  private static final long SETTLE_NANOS = TimeUnit.SECONDS.toNanos(1);

  private final PushedInput input;
  private final boolean consistent;
  private final @Nullable Long startAfter;
  private final List<TableLayout> wanted;
  private final Map<String, TableDecoder> tables = new HashMap<>();
  private final ReaderOffset stored;
  private final TransactionAssembler assembler;
  private long movedNanos = System.nanoTime();

  PushedReader(
      DebeziumSource<PushedInput> source,
      List<CapturedTable> declared,
      @Nullable Long startAfter,
      ReaderOffset stored)
      throws IOException {
    this.input = source.input();
    this.consistent = source.isSnapshotConsistent();
    this.startAfter = startAfter;
    this.stored = stored;
    this.wanted = declared.stream().map(CapturedTable::layout).toList();
    for (CapturedTable table : declared) {
      tables.put(
          TableDecoder.collection(table.table().name()),
          new TableDecoder(table.layout(), table.table(), source));
    }
    input.start(List.copyOf(tables.keySet()), stored.state.completed::includes);
    this.assembler = new TransactionAssembler(input, tables, stored.state, false);
  }

  /** Adds all the changes that the events so far allow. */
  void advance(List<Change> out) throws IOException {
    if (!stored.layouts.equals(wanted)) {
      adoptDeclaration(out);
    }
    boolean moved = true;
    while (moved) {
      moved = stored.everLoaded ? stepStream(out) : stepLoad(out);
    }
    if (input.hadAdHocRow() && stored.state.snapshotLsn == 0 && !consistent) {
      throw DeltagateException.refused(
          "the stream has a snapshot that was taken on a signal, and no initial one",
          "if the tables were empty when the stream began, set the source's snapshot: consistent; otherwise "
              + DebeziumStream.START_ANEW);
    }
  }

  private void adoptDeclaration(List<Change> out) {
    if (stored.layouts.isEmpty()) {
      out.add(new Change.Load(wanted, 0));
    } else if (stored.everLoaded
        && wanted.stream()
            .allMatch(now -> stored.layouts.stream().anyMatch(had -> had.covers(now)))) {
      out.add(new Change.Narrow(wanted));
    } else {
      throw DeltagateException.refused(
          "its tables are not declared as they were, and the stream's snapshot has passed", "");
    }
    stored.layouts = wanted;
  }

  private boolean stepLoad(List<Change> out) throws IOException {
    ReadState state = stored.state;
    Envelope end = input.nextEnd();
    if (!state.inSnapshot
        && (end == null
            ? System.nanoTime() - movedNanos >= SETTLE_NANOS && input.isCaughtUp()
            : !isInLoad(end))) {
      endLoad(out);
      return true;
    }
    List<Change> read = new ArrayList<>();
    boolean overlapping = !state.inSnapshot;
    TransactionAssembler.Step step = assembler.step(read, InitialLoad.NO_LIMIT);
    read.removeIf(Change.Mark.class::isInstance);
    for (Change write : read) {
      out.addAll(overlapping ? overwrite(write) : List.of(write));
    }
    if (step == TransactionAssembler.Step.RESTARTED) {
      out.add(new Change.Load(wanted, 0));
    }
    if (step == TransactionAssembler.Step.WAITING || step == TransactionAssembler.Step.IDLE) {
      return false;
    }
    movedNanos = System.nanoTime();
    return true;
  }

  /** The rows are gone, so every transaction that the snapshot may hold is taken to be in it. */
  private boolean isInLoad(Envelope end) {
    ReadState state = stored.state;
    return state.openCursor != 0
        || (end.endLsn().isPresent() && !Lsn.isAfter(end.endLsn().getAsLong(), state.cursor))
        || mayBeInSnapshot(end.commitMicros());
  }

  private boolean mayBeInSnapshot(long commitMicros) {
    return !consistent
        && stored.state.snapshotMicros != 0
        && commitMicros <= stored.state.snapshotMicros;
  }

  private List<Change> overwrite(Change write) {
    long id = InitialLoad.table(write);
    if (tables.values().stream().anyMatch(table -> table.id() == id && !table.hasKey())) {
      throw SnapshotOverlap.unsettled(
          "a table without a key was written during Debezium's snapshot");
    }
    return SnapshotOverlap.overwrite(write);
  }

  private void endLoad(List<Change> out) {
    InitialLoad.requireNotPast(stored.state.cursor, startAfter);
    out.add(new Change.Loaded(stored.state.cursor));
    stored.everLoaded = true;
  }

  private boolean stepStream(List<Change> out) throws IOException {
    TransactionAssembler.Step step = assembler.step(out, InitialLoad.NO_LIMIT);
    if (stored.state.wrote && mayBeInSnapshot(stored.state.commitMicros)) {
      throw SnapshotOverlap.unsettled(
          "a write that was made during Debezium's snapshot came after it had been loaded");
    }
    return step == TransactionAssembler.Step.MOVED;
  }

  byte[] encode() {
    return stored.encode();
  }
}
