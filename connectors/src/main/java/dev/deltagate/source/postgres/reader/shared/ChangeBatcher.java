package dev.deltagate.source.postgres.reader.shared;

import dev.deltagate.client.postgres.Sql;
import dev.deltagate.model.change.Change;
import dev.deltagate.model.change.ChangeBatch;
import dev.deltagate.model.change.TableLayout;
import dev.deltagate.model.cursor.Lsn;
import dev.deltagate.model.cursor.Transaction;
import dev.deltagate.model.value.Row;
import dev.deltagate.source.postgres.reader.offset.LoadedTable;
import dev.deltagate.source.postgres.reader.offset.PageRange;
import dev.deltagate.source.postgres.reader.offset.SourceOffset;
import dev.deltagate.source.postgres.reader.offset.TableProgress;
import dev.deltagate.source.postgres.server.SourceOptions;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/**
 * Gathers changes into batches, and sends each batch with the offset from which to resume after it.
 * Every method that adds a change also moves the {@link OffsetTracker}, so the two always agree.
 *
 * <p>A batch may hold many small transactions, or a part of a large one. Nothing here waits for a
 * whole transaction, so its size is not limited by memory.
 */
public final class ChangeBatcher {
  /** A batch is sent as soon as it reaches this size. */
  public static final int BATCH_BYTES = 128 * 1024;

  /** The estimated size of a change without its rows. */
  private static final int CHANGE_BYTES = 24;

  /**
   * Where the changes of the open transaction are. A transaction opens at its first write to a
   * table that is read, so one that writes only other tables never opens.
   */
  private enum OpenChanges {
    /** No transaction is open. */
    NONE,
    /** All are in the unsent batch, from {@link #openIndex} on, so they can still be discarded. */
    BUFFERED,
    /** The job has some of them. Only the rest of this transaction, or a load, may follow. */
    PARTLY_SENT
  }

  private final SourceOptions options;
  private final BatchQueue queue;
  private final PeriodicTasks periodic;
  private final OffsetTracker tracker;

  private List<Change> changes = new ArrayList<>();
  private int sizeBytes;
  private OpenChanges open;
  private int openIndex;

  private long lastBatchedCommit;
  private long lastSentCommit;

  public ChangeBatcher(
      SourceOptions options, SourceOffset start, BatchQueue queue, PeriodicTasks periodic) {
    this.options = options;
    this.queue = queue;
    this.periodic = periodic;
    this.tracker = new OffsetTracker(start);
    this.open = start.position.openCommit() == 0 ? OpenChanges.NONE : OpenChanges.PARTLY_SENT;
  }

  public OffsetTracker tracker() {
    return tracker;
  }

  /** The end LSN of the last transaction that this batcher has sent, or 0. */
  public long lastSentCommit() {
    return lastSentCommit;
  }

  /** Whether the batch has changes outside the open transaction, which the job could use now. */
  public boolean hasCompletedChanges() {
    return switch (open) {
      case NONE -> !changes.isEmpty();
      case BUFFERED -> openIndex > 0;
      case PARTLY_SENT -> false;
    };
  }

  public boolean isQueueBusy() {
    return queue.isBusy();
  }

  /**
   * Adds the changes of one write.
   *
   * @param ordinal the write's number within its transaction, counted from 1
   * @param translation makes the changes. It is run here because it may update the tracker's
   *     tables, and that must be undone if the transaction is discarded.
   */
  public void write(Transaction transaction, long ordinal, Sql.Work<List<Change>> translation)
      throws SQLException, InterruptedException {
    List<LoadedTable> tablesBefore = tracker.tables();
    List<Change> written = translation.run();
    if (open == OpenChanges.NONE && !written.isEmpty()) {
      open = OpenChanges.BUFFERED;
      openIndex = changes.size();
      tracker.openTransaction(transaction, tablesBefore);
    }
    if (open != OpenChanges.NONE) {
      tracker.setOpenWrites(ordinal);
    }
    addAll(written);
  }

  /** Ends a transaction. If it never opened, the job is sent nothing for it. */
  public void commit(long endLsn, Transaction transaction) {
    if (open != OpenChanges.NONE) {
      changes.add(new Change.Commit(endLsn, transaction));
      sizeBytes += CHANGE_BYTES;
      lastBatchedCommit = endLsn;
      tracker.commitTransaction(transaction, endLsn);
      open = OpenChanges.NONE;
    }
    skipTo(endLsn);
  }

  /** Adds a transaction that has no writes, and only tells the time. */
  public void heartbeat(long endLsn, Transaction transaction)
      throws SQLException, InterruptedException {
    lastBatchedCommit = endLsn;
    tracker.commitTransaction(transaction, endLsn);
    skipTo(endLsn);
    addAll(List.of(new Change.Heartbeat(endLsn, transaction.commitMicros())));
  }

  /** Removes the open transaction from the batch, unless part of it has been sent. */
  public void discardOpenTransaction() {
    if (open == OpenChanges.BUFFERED) {
      openChanges().clear();
      tracker.rollBackTransaction();
      open = OpenChanges.NONE;
    }
  }

  /** Notes that the log has been read up to the end of a record, with nothing more to send. */
  public void skipTo(long position) {
    if (open == OpenChanges.NONE) {
      tracker.advanceResume(position);
    }
  }

  /**
   * Tells the job of a later cursor. It does nothing inside a transaction, or for an old cursor.
   */
  public void progress(long position) {
    if (open == OpenChanges.NONE && Lsn.isAfter(position, tracker.cursor())) {
      changes.add(new Change.Progress(position));
      tracker.setCursor(position);
    }
  }

  /** Sends the cursor again, which tells the job that the stream goes on from it with no load. */
  public void repeatCursor() {
    if (open == OpenChanges.NONE) {
      changes.add(new Change.Progress(tracker.cursor()));
    }
  }

  /**
   * Stops following the log, in preparation for a load of all tables.
   *
   * @return what {@link SourceOffset#gaps} will be once that load has begun
   */
  public long beginGap() {
    discardOpenTransaction();
    return tracker.beginGap();
  }

  /** Goes on with only these tables and their columns, and tells the job if that is a change. */
  public void narrow(List<LoadedTable> narrowed) {
    List<TableLayout> layouts = layouts(narrowed);
    if (!layouts.equals(layouts(tracker.tables()))) {
      changes.add(new Change.Narrow(layouts));
    }
    tracker.setTables(narrowed);
  }

  /** Tells the job that these columns may have other values, which the next load will show. */
  public void rewritten(Change.Rewritten columns) {
    changes.add(columns);
    tracker.addRewritten(columns.table());
  }

  /** Tells the job that its queries must be planned again. Nothing may follow. */
  public void outdated(String reason) throws SQLException, InterruptedException {
    discardOpenTransaction();
    changes.add(new Change.Outdated(reason));
    flush();
  }

  /**
   * Starts a load of these tables. A transaction that was partly sent is abandoned.
   *
   * @param resumable see {@link SourceOffset#progress}
   */
  public void beginLoad(
      LoadOrigin origin,
      List<LoadedTable> loaded,
      Map<Long, TableProgress> resumable,
      long estimatedRows)
      throws SQLException, InterruptedException {
    tracker.beginLoad(origin);
    tracker.addTables(loaded, resumable);
    open = OpenChanges.NONE;
    changes.add(new Change.Load(layouts(loaded), estimatedRows));
    flush();
  }

  /** Goes on with the unfinished load from a later snapshot. */
  public void resumeLoad(LoadOrigin origin, long estimatedRows)
      throws SQLException, InterruptedException {
    tracker.beginLoad(origin);
    sendResumed(estimatedRows);
  }

  /** Has the resumed load read these tables from their start. */
  public void restartTables(
      List<LoadedTable> loaded, Map<Long, TableProgress> resumable, long estimatedRows)
      throws SQLException, InterruptedException {
    tracker.addTables(loaded, resumable);
    changes.add(new Change.Load(layouts(loaded), estimatedRows));
    sendResumed(estimatedRows);
  }

  private void sendResumed(long estimatedRows) throws SQLException, InterruptedException {
    long rows = tracker.progress().values().stream().mapToLong(TableProgress::rows).sum();
    changes.add(new Change.Resumed(rows, estimatedRows));
    flush();
  }

  /** Notes that all the rows in a range of a table's pages have been added. */
  public void markRead(long table, PageRange range, long rows) {
    tracker.markRead(table, range, rows);
  }

  /** Ends a load, whose tables are as they were at {@code position}. A time of 0 is unknown. */
  public void endLoad(long position, long clockMicros) throws SQLException, InterruptedException {
    changes.add(new Change.Loaded(position, clockMicros));
    tracker.endLoad(position);
    lastBatchedCommit = Lsn.min(lastBatchedCommit, position);
    flush();
  }

  /** Tells the job that everything up to the run's {@code until} has been sent. */
  public void exhausted() throws SQLException, InterruptedException {
    changes.add(new Change.Exhausted());
    flush();
  }

  /** Adds changes that must not be split between batches, and sends the batch if it is full. */
  public void addAll(List<Change> written) throws SQLException, InterruptedException {
    for (Change change : written) {
      changes.add(change);
      sizeBytes += sizeBytes(change);
    }
    if (sizeBytes >= BATCH_BYTES) {
      flush();
    }
  }

  /** Sends the whole batch, even an empty one. It blocks until the queue has room. */
  public void flush() throws SQLException, InterruptedException {
    tracker.samplePosition(options.retain());
    send(tracker.offset());
    if (open == OpenChanges.BUFFERED) {
      open = OpenChanges.PARTLY_SENT;
    }
  }

  /** As {@link #flush}, but an open transaction that can still be discarded is kept back. */
  public void flushCompleted() throws SQLException, InterruptedException {
    if (open != OpenChanges.BUFFERED) {
      flush();
      return;
    }
    List<Change> kept = List.copyOf(openChanges());
    openChanges().clear();
    tracker.samplePosition(options.retain());
    send(tracker.offsetBeforeOpenTransaction());
    openIndex = 0;
    addAll(kept);
  }

  private void send(SourceOffset after) throws SQLException, InterruptedException {
    ChangeBatch batch = new ChangeBatch(options.name(), changes);
    do {
      periodic.runDue();
    } while (!queue.offer(batch, after, PeriodicTasks.MAX_WAIT_MILLIS));
    periodic.sentUpTo(tracker.resume());
    lastSentCommit = lastBatchedCommit;
    changes = new ArrayList<>();
    sizeBytes = 0;
  }

  private List<Change> openChanges() {
    return changes.subList(openIndex, changes.size());
  }

  private static List<TableLayout> layouts(List<LoadedTable> tables) {
    return tables.stream().map(LoadedTable::layout).toList();
  }

  /** An estimate of the change's size in a batch. */
  public static int sizeBytes(Change change) {
    int rows = 0;
    if (change instanceof Change.Insert insert) {
      rows = insert.row().bytes().length;
    } else if (change instanceof Change.Update update) {
      Row before = update.before();
      rows = update.after().bytes().length + (before == null ? 0 : before.bytes().length);
    } else if (change instanceof Change.Delete delete) {
      rows = delete.before().bytes().length;
    } else if (change instanceof Change.Upsert upsert) {
      rows = upsert.row().bytes().length;
    } else if (change instanceof Change.Discard discard) {
      rows = discard.before().bytes().length;
    }
    return CHANGE_BYTES + rows;
  }
}
