package dev.deltagate.source.debezium;

import static java.util.Objects.requireNonNull;

import dev.deltagate.model.change.Change;
import dev.deltagate.model.cursor.Lsn;
import dev.deltagate.model.cursor.Transaction;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.source.debezium.journal.Envelope;
import dev.deltagate.source.debezium.journal.Journal;
import dev.deltagate.source.debezium.journal.Lane;
import java.io.Closeable;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Reads one {@link Pass} of the journal: the snapshot's rows, then whole transactions in commit
 * order. Each call takes at most one event, and leaves the pass fit to be stored.
 */
final class Assembler implements Closeable {
  /** Debezium writes its partitions side by side, so one can be a moment behind another. */
  private static final long SETTLE_NANOS = TimeUnit.MILLISECONDS.toNanos(500);

  private final Journal journal;
  private final Journal.Reading reading;
  private final Map<String, TableEvents> tables;
  private final Pass pass;
  private final boolean bounded;
  private long quietSinceNanos = System.nanoTime();
  private final Partitioning partitioning;
  private @Nullable OpenTransaction open;

  /** What a step came to. */
  enum Step {
    /** Something was taken; there may be more. */
    MOVED,
    /** The event that is due has not arrived. */
    WAITING,
    /** Debezium began its snapshot again, so the rows so far count for nothing. */
    RESTARTED,
    /** The snapshot is complete at the pass's cursor. */
    LOADED,
    /** The next transaction ends after the limit. */
    AT_LIMIT,
    /** No further transaction has ended. */
    IDLE
  }

  Assembler(Journal journal, Map<String, TableEvents> tables, Pass pass, boolean bounded)
      throws IOException {
    this.journal = journal;
    this.tables = tables;
    this.pass = pass;
    this.bounded = bounded;
    this.partitioning = new Partitioning(journal, tables);
    this.reading = journal.open(List.copyOf(tables.keySet()), Map.copyOf(pass.places), !bounded);
  }

  void refresh() throws IOException {
    reading.refresh();
  }

  /** Whether every transaction that has ended in the journal has been taken. */
  boolean isDrained() throws IOException {
    return reading.isCaughtUp() && nextEnd() == null;
  }

  /** Adds what the next event comes to: writes, and a Commit or Progress at a transaction's end. */
  Step step(List<Change> out, long limit) throws IOException {
    if (pass.inSnapshot) {
      return snapshot(out);
    }
    Lane ends = nextEnd();
    if (ends == null) {
      return sweep() ? Step.MOVED : Step.IDLE;
    }
    Envelope end = requireNonNull(ends.peek());
    if (pass.openCursor == 0 && isOld(end)) {
      pop(ends);
      return Step.MOVED;
    }
    if (Lsn.isAfter(pass.openCursor != 0 ? pass.openCursor : end.endLsn().orElse(0), limit)) {
      return Step.AT_LIMIT;
    }
    if (open == null) {
      partitioning.require(end, pass.cursor);
      open = new OpenTransaction(end, reading, tables, pass, journal.isRecording(), bounded);
    }
    if (!open.isCounted() && sweep()) {
      return Step.MOVED;
    }
    OpenTransaction.Next next = open.next();
    if (next instanceof OpenTransaction.Repeat repeat) {
      pop(repeat.lane());
    } else if (next instanceof OpenTransaction.Due due) {
      Envelope event = requireNonNull(due.lane().peek());
      if (pass.openCursor == 0) {
        long cursor = end.endLsn().orElseGet(() -> Lsn.max(event.standInCursor(), pass.cursor + 1));
        if (Lsn.isAfter(cursor, limit)) {
          return Step.AT_LIMIT;
        }
        pass.openCursor = cursor;
      }
      open.take(event, out);
      pop(due.lane());
    } else if (next == OpenTransaction.Rest.COMPLETE) {
      open.finish(out);
      commit(end, out);
      pop(ends);
    } else {
      return Step.WAITING;
    }
    return Step.MOVED;
  }

  private Step snapshot(List<Change> out) throws IOException {
    for (Lane lane : reading.changes()) {
      Envelope event = lane.peek();
      if (event != null && event.operation() == 'r') {
        quietSinceNanos = System.nanoTime();
        if (Lsn.isAfter(event.lsn(), pass.snapshotLsn)) {
          boolean again = pass.snapshotLsn != 0;
          pass.snapshotLsn = event.lsn();
          pass.snapshotEnded = false;
          pass.snapshotted.clear();
          return again ? Step.RESTARTED : Step.MOVED;
        }
        TableEvents table = tables.get(event.collection());
        if (event.lsn() == pass.snapshotLsn) {
          pass.snapshotEnded |= event.endsSnapshot();
          if (table != null) {
            if (pass.snapshotted.add(event.collection())) {
              pass.snapshotMicros = Math.max(pass.snapshotMicros, event.processedMicros());
            }
            out.add(table.translate(event, null, pass.large));
          }
        }
        pop(lane);
        return Step.MOVED;
      }
    }
    return isSnapshotComplete() ? finishSnapshot() : Step.WAITING;
  }

  /** No record counts a snapshot's rows. It is over when its end is known and no lane has more. */
  private boolean isSnapshotComplete() throws IOException {
    if (!journal.isRecording() && System.nanoTime() - quietSinceNanos < SETTLE_NANOS) {
      return false;
    }
    if (!pass.snapshotEnded && nextEnd() == null) {
      if (journal.isRecording()) {
        return requireWholeRecording();
      }
      // The last row may be in a table that is not read.
      Optional<Envelope> last = journal.latest().stream().filter(Envelope::endsSnapshot).findAny();
      pass.snapshotEnded = last.isPresent() && !Lsn.isAfter(pass.snapshotLsn, last.get().lsn());
      if (pass.snapshotEnded && pass.snapshotLsn == 0) {
        pass.snapshotLsn = last.orElseThrow().lsn();
      }
      quietSinceNanos = System.nanoTime();
      return false;
    }
    if (!reading.isCaughtUp()) {
      return false;
    }
    for (Lane lane : reading.changes()) {
      Envelope event = lane.peek();
      if (event != null && event.operation() == 'r') {
        return false;
      }
    }
    return true;
  }

  private boolean requireWholeRecording() {
    if (bounded && pass.snapshotLsn != 0) {
      throw DeltagateException.failed(
          "the files end in the middle of Debezium's snapshot",
          "add the rest, up to the event whose source.snapshot is \"last\"");
    }
    return bounded;
  }

  private Step finishSnapshot() {
    pass.inSnapshot = false;
    pass.cursor = pass.snapshotLsn;
    return Step.LOADED;
  }

  private @Nullable Lane nextEnd() throws IOException {
    for (Lane lane : reading.ends()) {
      if (lane.peek() != null) {
        return lane;
      }
    }
    return null;
  }

  /** Whether the transaction is a repeat, or already in the snapshot. */
  private boolean isOld(Envelope end) {
    if (pass.completed.includes(end)) {
      return true;
    }
    OptionalLong lsn = end.endLsn();
    if (lsn.isPresent() && !Lsn.isAfter(lsn.getAsLong(), pass.snapshotLsn)) {
      pass.completed.add(end.xid(), lsn.getAsLong(), lsn.getAsLong());
      return true;
    }
    if (lsn.isPresent() && !Lsn.isAfter(lsn.getAsLong(), pass.cursor)) {
      throw DeltagateException.failed(
          "the transaction at %s ends at %s, which is not after %s, and cursors only rise"
              .formatted(end.where(), Lsn.format(lsn.getAsLong()), Lsn.format(pass.cursor)),
          "the events must come from one connector and one database, in the order they were written");
    }
    return false;
  }

  private void commit(Envelope end, List<Change> out) {
    long cursor = pass.openCursor != 0 ? pass.openCursor : end.endLsn().orElse(pass.cursor);
    if (pass.wrote) {
      out.add(
          new Change.Commit(
              cursor, new Transaction(end.xid() & 0xFFFFFFFFL, 0, pass.commitMicros)));
    } else if (cursor != pass.cursor) {
      out.add(new Change.Progress(cursor));
    }
    pass.completed.add(end.xid(), cursor, pass.furthest);
    open = null;
    pass.cursor = cursor;
    pass.closeTransaction();
  }

  /** Drops one head that is of no use: a repeat, or a change of a table that is not read. */
  private boolean sweep() throws IOException {
    for (Lane lane : reading.changes()) {
      Envelope event = lane.peek();
      if (event == null) {
        continue;
      }
      boolean read = tables.containsKey(event.collection());
      if (read && event.operation() == 'r') {
        requireRepeatedSnapshot(event, lane);
      } else if (read && pass.completed.includes(event)) {
        if (pass.completed.lacks(event)) {
          throw OpenTransaction.uncounted(event);
        }
      } else if (read) {
        continue;
      }
      pop(lane);
      return true;
    }
    return false;
  }

  private void requireRepeatedSnapshot(Envelope row, Lane lane) {
    boolean later = Lsn.isAfter(row.lsn(), pass.snapshotLsn);
    if (later
        || (row.lsn() == pass.snapshotLsn
            && !journal.isRecording()
            && !pass.streaming.contains(lane.name()))) {
      throw DeltagateException.refused(
          "the event at "
              + row.where()
              + " is a snapshot's row, and came after the snapshot had ended",
          later && pass.cursor != pass.snapshotLsn
              ? "a second snapshot needs topics of its own: " + Hints.NEW_SNAPSHOT
              : "run with --resync to read the events again");
    }
  }

  private void pop(Lane lane) throws IOException {
    Envelope event = requireNonNull(lane.peek());
    if (event.isEnd()) {
      pass.ends++;
      pass.interrupted.addAll(lane.begun());
      pass.interrupted.remove(event.xid());
      pass.bare = event.endLsn().isEmpty();
    } else if (event.operation() != 'r') {
      pass.streaming.add(lane.name());
    }
    lane.pop();
    pass.places.put(lane.name(), lane.place());
  }

  @Override
  public void close() throws IOException {
    reading.close();
  }
}
