package dev.deltagate.source.debezium;

import static java.util.Objects.requireNonNull;

import dev.deltagate.model.change.Change;
import dev.deltagate.model.cursor.Lsn;
import dev.deltagate.model.cursor.Transaction;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.source.debezium.input.DebeziumInput;
import dev.deltagate.source.debezium.input.Envelope;
import dev.deltagate.source.debezium.input.EnvelopeQueue;
import dev.deltagate.source.debezium.input.PushedInput;
import java.io.Closeable;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Puts Debezium's events back in order: the snapshot's rows, then whole transactions in commit
 * order. All its progress is in a {@link ReadState}. Each step takes at most one event, so a
 * checkpoint can be taken between any two.
 */
final class TransactionAssembler implements Closeable {
  /** Debezium writes its partitions side by side, so one can be a moment behind another. */
  private static final long SETTLE_NANOS = TimeUnit.MILLISECONDS.toNanos(500);

  private final DebeziumInput input;
  private final DebeziumInput.Reader reader;
  private final Map<String, TableDecoder> tables;
  private final ReadState state;

  /** Whether the run has an {@code until}, so that files are taken to be complete. */
  private final boolean bounded;

  private long quietSinceNanos = System.nanoTime();
  private final PartitionCheck partitionCheck;
  private final LaterRows laterRows;
  private @Nullable OpenTransaction open;

  /** The outcome of a step. */
  enum Step {
    /** Something was taken; there may be more. */
    MOVED,
    /** The event that is due has not arrived. */
    WAITING,
    /** Debezium began its snapshot again, so the rows so far count for nothing. */
    RESTARTED,
    /** The snapshot is complete, at the state's cursor. */
    LOADED,
    /** The next transaction ends after the limit. */
    AT_LIMIT,
    /** No further transaction has ended. */
    IDLE
  }

  TransactionAssembler(
      DebeziumInput input, Map<String, TableDecoder> tables, ReadState state, boolean bounded)
      throws IOException {
    this.input = input;
    this.tables = tables;
    this.state = state;
    this.bounded = bounded;
    this.partitionCheck = new PartitionCheck(input, tables);
    this.laterRows = new LaterRows(input);
    this.reader = input.open(List.copyOf(tables.keySet()), Map.copyOf(state.offsets), !bounded);
  }

  void refresh() throws IOException {
    reader.refresh();
  }

  /** Whether every transaction whose END is in the input has been taken. */
  boolean isDrained() throws IOException {
    return reader.isCaughtUp() && nextEnd() == null;
  }

  /**
   * Takes the next event, and adds its changes: writes, or a Commit or Progress at a transaction's
   * end.
   */
  Step step(List<Change> out, long limit) throws IOException {
    if (state.inSnapshot) {
      return snapshot(out);
    }
    EnvelopeQueue ends = nextEnd();
    if (ends == null) {
      return dropUnusableHead() ? Step.MOVED : Step.IDLE;
    }
    Envelope end = requireNonNull(ends.peek());
    if (state.openCursor == 0 && isOld(end)) {
      pop(ends);
      return Step.MOVED;
    }
    if (Lsn.isAfter(state.openCursor != 0 ? state.openCursor : end.endLsn().orElse(0), limit)) {
      return Step.AT_LIMIT;
    }
    if (open == null) {
      partitionCheck.require(end, state.cursor);
      open = new OpenTransaction(end, reader, tables, state, input.isFileBased(), bounded);
    }
    if (!open.isCounted() && dropUnusableHead()) {
      return Step.MOVED;
    }
    OpenTransaction.Next next = open.next();
    if (next instanceof OpenTransaction.Repeat repeat) {
      pop(repeat.queue());
    } else if (next instanceof OpenTransaction.Due due) {
      Envelope event = requireNonNull(due.queue().peek());
      if (state.openCursor == 0) {
        long cursor =
            end.endLsn().orElseGet(() -> Lsn.max(event.fallbackCursor(), state.cursor + 1));
        if (Lsn.isAfter(cursor, limit)) {
          return Step.AT_LIMIT;
        }
        state.openCursor = cursor;
      }
      open.take(event, out);
      pop(due.queue());
    } else if (next == OpenTransaction.NoChange.COMPLETE) {
      open.finish(out);
      commit(end, out);
      pop(ends);
    } else {
      return Step.WAITING;
    }
    return Step.MOVED;
  }

  private Step snapshot(List<Change> out) throws IOException {
    for (EnvelopeQueue queue : reader.changes()) {
      Envelope event = queue.peek();
      if (queue.gapMicros() != 0) {
        // The next attempt looks again at what is there.
        throw new IOException("Kafka removed messages of " + queue.name() + " during the load");
      }
      if (event != null && isInitialRow(event)) {
        quietSinceNanos = System.nanoTime();
        if (Lsn.isAfter(event.lsn(), state.snapshotLsn)) {
          boolean again = state.snapshotLsn != 0;
          state.snapshotLsn = event.lsn();
          state.lastSnapshotRowSeen = false;
          state.snapshotted.clear();
          return again ? Step.RESTARTED : Step.MOVED;
        }
        TableDecoder table = tables.get(event.collection());
        if (event.lsn() == state.snapshotLsn) {
          state.lastSnapshotRowSeen |= event.endsSnapshot();
          if (table != null) {
            if (state.snapshotted.add(event.collection())) {
              state.snapshotMicros = Math.max(state.snapshotMicros, event.processedMicros());
            }
            out.add(table.translate(event, null, state.toasted));
          }
        }
        pop(queue);
        return Step.MOVED;
      }
    }
    return isSnapshotComplete() ? finishSnapshot() : Step.WAITING;
  }

  private static boolean isInitialRow(Envelope event) {
    return event.operation() == 'r' && !event.isAdHoc();
  }

  /**
   * Whether all of the snapshot's rows have been taken. No record counts them. So it is complete
   * when its last row or a later END has been seen, and no queue has another row.
   */
  private boolean isSnapshotComplete() throws IOException {
    boolean lacksLastRow = state.snapshotLsn != 0 && !state.lastSnapshotRowSeen;
    long settleNanos =
        lacksLastRow && input instanceof PushedInput
            ? PushedInput.PATIENCE.toNanos()
            : SETTLE_NANOS;
    if (!input.isFileBased() && System.nanoTime() - quietSinceNanos < settleNanos) {
      return false;
    }
    if (!state.lastSnapshotRowSeen && nextEnd() == null) {
      if (input.isFileBased()) {
        return requireWholeSnapshotInFiles();
      }
      // The last row may be in a table that is not read.
      Optional<Envelope> last =
          input.latest().stream().filter(row -> row.endsSnapshot() && !row.isAdHoc()).findAny();
      state.lastSnapshotRowSeen =
          last.isPresent() && !Lsn.isAfter(state.snapshotLsn, last.get().lsn());
      if (state.lastSnapshotRowSeen && state.snapshotLsn == 0) {
        state.snapshotLsn = last.orElseThrow().lsn();
      }
      quietSinceNanos = System.nanoTime();
      return false;
    }
    if (!reader.isCaughtUp()) {
      return false;
    }
    for (EnvelopeQueue queue : reader.changes()) {
      Envelope event = queue.peek();
      if (event != null && isInitialRow(event)) {
        return false;
      }
    }
    return true;
  }

  private boolean requireWholeSnapshotInFiles() {
    if (bounded && state.snapshotLsn != 0) {
      throw DeltagateException.failed(
          "the files end in the middle of Debezium's snapshot",
          "add the rest, up to the event whose source.snapshot is \"last\"");
    }
    return bounded;
  }

  private Step finishSnapshot() {
    state.inSnapshot = false;
    state.cursor = state.snapshotLsn;
    return Step.LOADED;
  }

  private @Nullable EnvelopeQueue nextEnd() throws IOException {
    for (EnvelopeQueue queue : reader.ends()) {
      if (queue.peek() != null) {
        return queue;
      }
    }
    return null;
  }

  /** Whether the transaction is a repeat, or already in the snapshot. */
  private boolean isOld(Envelope end) {
    if (state.completed.includes(end)) {
      return true;
    }
    OptionalLong lsn = end.endLsn();
    if (lsn.isPresent() && !Lsn.isAfter(lsn.getAsLong(), state.snapshotLsn)) {
      state.completed.add(end.xid(), lsn.getAsLong(), lsn.getAsLong());
      return true;
    }
    if (lsn.isPresent() && !Lsn.isAfter(lsn.getAsLong(), state.cursor)) {
      throw DeltagateException.failed(
          "the transaction at %s ends at %s, which is not after %s, and cursors only rise"
              .formatted(end.where(), Lsn.format(lsn.getAsLong()), Lsn.format(state.cursor)),
          "the events must come from one connector and one database, in the order they were written");
    }
    return false;
  }

  private void commit(Envelope end, List<Change> out) {
    long cursor = state.openCursor != 0 ? state.openCursor : end.endLsn().orElse(state.cursor);
    if (state.wrote) {
      out.add(
          new Change.Commit(
              cursor, new Transaction(end.xid() & 0xFFFFFFFFL, 0, state.commitMicros)));
    } else if (cursor != state.cursor) {
      out.add(new Change.Progress(cursor));
    }
    state.completed.add(end.xid(), cursor, state.highestLsn);
    open = null;
    state.cursor = cursor;
    state.closeTransaction();
  }

  /**
   * Drops one event from the head of a queue, if it is a repeat or belongs to a table that is not
   * read. It would otherwise hide the events behind it.
   */
  private boolean dropUnusableHead() throws IOException {
    for (EnvelopeQueue queue : reader.changes()) {
      Envelope event = queue.peek();
      if (event == null) {
        continue;
      }
      boolean read =
          tables.containsKey(event.collection()) && !state.hasRead(event.collection(), queue);
      if (read && event.operation() == 'r') {
        laterRows.requireRedundant(event, queue.name(), state);
      } else if (read && state.completed.includes(event)) {
        if (state.completed.lacks(event)) {
          throw OpenTransaction.uncounted(event);
        }
      } else if (read) {
        continue;
      }
      pop(queue);
      return true;
    }
    return false;
  }

  private void pop(EnvelopeQueue queue) throws IOException {
    Envelope event = requireNonNull(queue.peek());
    if (event.isEnd()) {
      state.ends++;
      state.interrupted.addAll(queue.begun());
      state.interrupted.remove(event.xid());
      state.endsLackLsn = event.endLsn().isEmpty();
    } else if (event.operation() != 'r') {
      state.streaming.add(queue.name());
    }
    queue.pop();
    state.offsets.put(queue.name(), queue.offset());
  }

  @Override
  public void close() throws IOException {
    reader.close();
  }
}
