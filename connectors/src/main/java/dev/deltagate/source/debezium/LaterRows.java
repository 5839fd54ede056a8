package dev.deltagate.source.debezium;

import dev.deltagate.model.cursor.Lsn;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.source.debezium.input.DebeziumInput;
import dev.deltagate.source.debezium.input.Envelope;
import java.io.IOException;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import java.util.Set;
import java.util.TreeSet;

/**
 * Judges the rows of a snapshot that turn up among the transactions. One that was taken on a signal
 * tells nothing new, since the stream has gone on without a gap. But Debezium also takes one when
 * it has lost its place, and changes with it.
 */
final class LaterRows {
  private final DebeziumInput input;

  /** The snapshots for which a signal has been found. */
  private final Set<String> signalled = new HashSet<>();

  /** For each table, when the snapshots that are known began. */
  private final Map<String, NavigableSet<Long>> starts = new HashMap<>();

  LaterRows(DebeziumInput input) {
    this.input = input;
  }

  /** Fails unless the row can be passed over. */
  void requireRedundant(Envelope row, String queue, ReadState state) throws IOException {
    if (row.isIncremental()) {
      return;
    }
    noteStart(row);
    if (!input.isFileBased() && !state.streaming.contains(queue) && isOfLoaded(row, state)) {
      throw DeltagateException.refused(
          "the event at "
              + row.where()
              + " is a snapshot's row, and came after the snapshot had ended",
          "run with --resync to read the events again");
    }
    if (Lsn.isAfter(row.lsn(), state.snapshotLsn) && !row.isAdHoc() && !isSignalled(row)) {
      throw DeltagateException.refused(
          "the event at "
              + row.where()
              + " is from a second snapshot that no signal explains, so Debezium may have missed changes",
          "once that snapshot has ended, run with --resync");
    }
  }

  private static boolean isOfLoaded(Envelope row, ReadState state) {
    long began = row.snapshotBeganMicros();
    if (began == 0 || state.snapshotMicros == 0) {
      return !row.isAdHoc() && row.lsn() == state.snapshotLsn;
    }
    // An initial snapshot that was abandoned has a lower LSN than the one that replaced it.
    return began <= state.snapshotMicros
        && (state.isFromSeparateLoads() || !Lsn.isAfter(state.snapshotLsn, row.lsn()));
  }

  private boolean isSignalled(Envelope row) throws IOException {
    String id = TableSnapshot.idOf(row);
    long began = row.snapshotBeganMicros();
    if (began == 0) {
      return false;
    }
    if (signalled.contains(id)) {
      return true;
    }
    SnapshotSignals signals = SnapshotSignals.read(input, input.samples());
    if (!signals.explain(row.collection(), List.of(began))) {
      return false;
    }
    // An earlier snapshot, perhaps from before a restart, may have used the signal up.
    input.search(
        Set.of(row.collection()),
        event -> {
          noteStart(event);
          return false;
        });
    return signals.explain(row.collection(), List.copyOf(startsOf(row).headSet(began, true)))
        && signalled.add(id);
  }

  private void noteStart(Envelope event) {
    if (event.operation() == 'r' && !event.isIncremental()) {
      startsOf(event).add(event.snapshotBeganMicros());
    }
  }

  private NavigableSet<Long> startsOf(Envelope row) {
    return starts.computeIfAbsent(row.collection(), name -> new TreeSet<>());
  }
}
