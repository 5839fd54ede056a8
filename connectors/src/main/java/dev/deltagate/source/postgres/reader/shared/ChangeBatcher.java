package dev.deltagate.source.postgres.reader.shared;

import dev.deltagate.client.postgres.Sql;
import dev.deltagate.model.catalog.TableName;
import dev.deltagate.model.change.Change;
import dev.deltagate.model.change.ChangeBatch;
import dev.deltagate.model.change.TableLayout;
import dev.deltagate.model.cursor.Lsn;
import dev.deltagate.model.cursor.Transaction;
import dev.deltagate.model.value.Row;
import dev.deltagate.source.postgres.protocol.ReplicationConnection;
import dev.deltagate.source.postgres.reader.offset.HistoryMarker;
import dev.deltagate.source.postgres.reader.offset.LoadedTable;
import dev.deltagate.source.postgres.reader.offset.PastPositions;
import dev.deltagate.source.postgres.reader.offset.SourceOffset;
import dev.deltagate.source.postgres.server.SourceOptions;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** Gathers changes into batches, and keeps the bookmark in step with them. */
public final class ChangeBatcher {
  public static final int BATCH_BYTES = 128 * 1024;

  /** What a change costs besides its rows. */
  static final int CHANGE_BYTES = 24;

  private final SourceOptions options;
  private final BatchQueue outlet;
  private final PeriodicTasks periodic;
  private List<Change> changes = new ArrayList<>();
  private int sizeBytes;

  private ReplicationConnection.Origin origin;
  private List<LoadedTable> tables;
  private boolean loading;
  private long cursor;
  private long resume;
  private long openCommit;
  private long sent;
  private PastPositions pastPositions;
  private HistoryMarker marker;
  private long gaps;
  private long gapsAfterLoad;
  private long lastCommit;
  private long sentCommit;

  /** Where the open transaction starts in this batch, or -1 if some of it has left. */
  private int openIndex = -1;

  private List<LoadedTable> tablesBeforeOpen = List.of();
  private HistoryMarker landmarkBeforeOpen = HistoryMarker.NONE;

  public ChangeBatcher(
      SourceOptions options, SourceOffset start, BatchQueue outlet, PeriodicTasks periodic) {
    this.options = options;
    this.outlet = outlet;
    this.periodic = periodic;
    origin = start.origin;
    tables = start.tables;
    loading = start.loading;
    cursor = start.position.cursor();
    resume = start.position.resume();
    openCommit = start.position.openCommit();
    sent = start.position.openWrites();
    pastPositions = start.pastPositions;
    marker = start.marker;
    gaps = start.gaps;
    gapsAfterLoad = gaps;
  }

  public SourceOffset offset() {
    return new SourceOffset(
        origin,
        tables,
        loading,
        new SourceOffset.LogPosition(cursor, resume, openCommit, sent),
        pastPositions,
        marker,
        gaps);
  }

  public long cursor() {
    return cursor;
  }

  public long resume() {
    return resume;
  }

  /** The commit LSN of the transaction whose writes await their mark, or 0. */
  public long openCommit() {
    return openCommit;
  }

  /** How many messages of that transaction are accounted for. */
  public long sent() {
    return sent;
  }

  /** The end of the last transaction that this outbox has sent, or 0. */
  public long sentCommit() {
    return sentCommit;
  }

  public List<LoadedTable> tables() {
    return tables;
  }

  /** Whether the batch holds anything that the job can act on without waiting for more. */
  public boolean hasMarks() {
    return openCommit == 0 ? !changes.isEmpty() : openIndex > 0;
  }

  public boolean isOutletBusy() {
    return outlet.isBusy();
  }

  public void setOrigin(ReplicationConnection.Origin current) {
    origin = current;
  }

  public void replace(LoadedTable table) {
    tables = tables.stream().map(old -> old.name().equals(table.name()) ? table : old).toList();
  }

  /** Adds what the {@code ordinal}th write of a transaction, counted from 1, came to. */
  public void write(Transaction transaction, long ordinal, Sql.Work<List<Change>> translation)
      throws SQLException, InterruptedException {
    List<LoadedTable> before = tables;
    List<Change> written = translation.run();
    if (openCommit == 0 && !written.isEmpty()) {
      openCommit = transaction.commitLsn();
      openIndex = changes.size();
      tablesBeforeOpen = before;
      landmarkBeforeOpen = marker;
      marker = HistoryMarker.of(transaction, openCommit);
    }
    sent = openCommit == 0 ? 0 : ordinal;
    addAll(written);
  }

  /** Ends a transaction. One that wrote nothing of interest is only passed. */
  public void commit(long endLsn, Transaction transaction) {
    if (openCommit != 0) {
      changes.add(new Change.Commit(endLsn, transaction));
      sizeBytes += CHANGE_BYTES;
      cursor = endLsn;
      lastCommit = endLsn;
      marker = HistoryMarker.of(transaction, endLsn);
      close();
    }
    pass(endLsn);
  }

  /** Takes the open transaction back, unless some of it has left. */
  public void retract() {
    if (openIndex >= 0) {
      changes.subList(openIndex, changes.size()).clear();
      tables = tablesBeforeOpen;
      marker = landmarkBeforeOpen;
      close();
    }
  }

  /** Notes that no transaction of interest commits before a record's end. */
  public void pass(long position) {
    if (openCommit == 0) {
      resume = Lsn.max(resume, position);
    }
  }

  /** Announces a cursor, if it is news and no transaction is open. */
  public void progress(long position) {
    if (openCommit == 0 && Lsn.isAfter(position, cursor)) {
      changes.add(new Change.Progress(position));
      cursor = position;
    }
  }

  /** Says that the log goes on from the cursor, though the cursor has not moved. */
  public void confirmCursor() {
    if (openCommit == 0) {
      changes.add(new Change.Progress(cursor));
    }
  }

  /** Gives up the log that was being read. Returns how many gaps the next load will make it. */
  public long beginGap() {
    retract();
    pastPositions = PastPositions.EMPTY;
    gapsAfterLoad = gaps + 1;
    return gapsAfterLoad;
  }

  public void narrow(List<LoadedTable> narrowed) {
    List<TableLayout> layouts = narrowed.stream().map(LoadedTable::layout).toList();
    if (!layouts.equals(tables.stream().map(LoadedTable::layout).toList())) {
      changes.add(new Change.Narrow(layouts));
    }
    tables = narrowed;
  }

  public void beginLoad(List<LoadedTable> loaded, long estimatedRows)
      throws SQLException, InterruptedException {
    Map<TableName, LoadedTable> merged = new LinkedHashMap<>();
    Stream.concat(tables.stream(), loaded.stream())
        .forEach(table -> merged.put(table.name(), table));
    tables = List.copyOf(merged.values());
    loading = true;
    close();
    changes.add(new Change.Load(loaded.stream().map(LoadedTable::layout).toList(), estimatedRows));
    flush();
  }

  public void endLoad(
      ReplicationConnection.Origin from, long position, long resumeAt, HistoryMarker proof)
      throws SQLException, InterruptedException {
    changes.add(new Change.Loaded(position));
    origin = from;
    loading = false;
    cursor = position;
    resume = resumeAt;
    marker = proof;
    gaps = gapsAfterLoad;
    lastCommit = Lsn.min(lastCommit, position);
    flush();
  }

  public void exhausted() throws SQLException, InterruptedException {
    changes.add(new Change.Exhausted());
    flush();
  }

  /** Adds writes that belong in the same batch. */
  public void addAll(List<Change> written) throws SQLException, InterruptedException {
    for (Change change : written) {
      changes.add(change);
      sizeBytes += sizeBytes(change);
    }
    if (sizeBytes >= BATCH_BYTES) {
      flush();
    }
  }

  /** Sends the batch, however long that takes. */
  public void flush() throws SQLException, InterruptedException {
    pastPositions = pastPositions.with(System.currentTimeMillis(), resume, options.retain());
    ChangeBatch batch = new ChangeBatch(options.name(), changes);
    SourceOffset after = offset();
    do {
      periodic.runDue();
    } while (!outlet.offer(batch, after, PeriodicTasks.MAX_WAIT_MILLIS));
    periodic.sentUpTo(resume);
    sentCommit = lastCommit;
    changes = new ArrayList<>();
    sizeBytes = 0;
    openIndex = -1;
  }

  /** Sends the whole transactions, and keeps the open one so that it can still be taken back. */
  public void flushMarked() throws SQLException, InterruptedException {
    if (openIndex < 0) {
      flush();
      return;
    }
    List<Change> open = List.copyOf(changes.subList(openIndex, changes.size()));
    List<LoadedTable> current = tables;
    long commit = openCommit;
    long count = sent;
    HistoryMarker partlyRead = marker;
    retract();
    flush();
    tables = current;
    openCommit = commit;
    sent = count;
    marker = partlyRead;
    openIndex = 0;
    addAll(open);
  }

  private void close() {
    openCommit = 0;
    sent = 0;
    openIndex = -1;
  }

  public static int sizeBytes(Change change) {
    int rows = 0;
    if (change instanceof Change.Insert insert) {
      rows = insert.row().bytes().length;
    } else if (change instanceof Change.Update update) {
      Row before = update.before();
      rows = update.after().bytes().length + (before == null ? 0 : before.bytes().length);
    } else if (change instanceof Change.Delete delete) {
      rows = delete.before().bytes().length;
    }
    return CHANGE_BYTES + rows;
  }
}
