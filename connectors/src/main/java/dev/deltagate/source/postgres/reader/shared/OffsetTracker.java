package dev.deltagate.source.postgres.reader.shared;

import dev.deltagate.model.catalog.TableName;
import dev.deltagate.model.cursor.Lsn;
import dev.deltagate.model.cursor.Transaction;
import dev.deltagate.source.postgres.protocol.ReplicationConnection;
import dev.deltagate.source.postgres.reader.offset.HistoryMarker;
import dev.deltagate.source.postgres.reader.offset.LoadedTable;
import dev.deltagate.source.postgres.reader.offset.PageRange;
import dev.deltagate.source.postgres.reader.offset.PastPositions;
import dev.deltagate.source.postgres.reader.offset.SourceOffset;
import dev.deltagate.source.postgres.reader.offset.TableProgress;
import java.time.Duration;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.stream.Stream;

/**
 * The mutable form of a {@link SourceOffset}: where the source would resume after all the changes
 * that have been batched so far, sent or not.
 *
 * <p>The position must move in step with the changes, so only {@link ChangeBatcher} moves it. Other
 * classes read it, and update what it says about the server and the tables.
 */
public final class OffsetTracker {
  private ReplicationConnection.SystemIdentity system;
  private List<LoadedTable> tables;
  private boolean loading;
  private Map<Long, TableProgress> progress;
  private long cursor;
  private long resume;
  private long openCommit;
  private long openWrites;
  private PastPositions pastPositions;
  private HistoryMarker marker;
  private long gaps;
  private List<Long> rewritten;

  /** A gap is counted only when the load that repairs it begins. This is the count from then on. */
  private long gapsAfterLoad;

  private List<LoadedTable> tablesBeforeOpen = List.of();
  private HistoryMarker markerBeforeOpen = HistoryMarker.NONE;

  OffsetTracker(SourceOffset start) {
    system = start.system;
    tables = start.tables;
    loading = start.loading;
    progress = start.progress;
    cursor = start.position.cursor();
    resume = start.position.resume();
    openCommit = start.position.openCommit();
    openWrites = start.position.openWrites();
    pastPositions = start.pastPositions;
    marker = start.marker;
    gaps = start.gaps;
    rewritten = start.rewritten;
    gapsAfterLoad = gaps;
  }

  public SourceOffset offset() {
    return offset(
        tables, new SourceOffset.LogPosition(cursor, resume, openCommit, openWrites), marker);
  }

  /** The offset as if the open transaction had not begun. */
  SourceOffset offsetBeforeOpenTransaction() {
    return offset(
        tablesBeforeOpen, new SourceOffset.LogPosition(cursor, resume, 0, 0), markerBeforeOpen);
  }

  private SourceOffset offset(
      List<LoadedTable> loaded, SourceOffset.LogPosition position, HistoryMarker lastMarker) {
    return new SourceOffset(
        system, loaded, loading, progress, position, pastPositions, lastMarker, gaps, rewritten);
  }

  /** See {@link SourceOffset.LogPosition#cursor}. */
  public long cursor() {
    return cursor;
  }

  /** See {@link SourceOffset.LogPosition#resume}. */
  public long resume() {
    return resume;
  }

  /** See {@link SourceOffset.LogPosition#openCommit}. */
  public long openCommit() {
    return openCommit;
  }

  /** See {@link SourceOffset.LogPosition#openWrites}. */
  public long openWrites() {
    return openWrites;
  }

  public List<LoadedTable> tables() {
    return tables;
  }

  /** See {@link SourceOffset#progress}. */
  public Map<Long, TableProgress> progress() {
    return progress;
  }

  /** Notes that a load cannot go on with this table, and must read it from its start. */
  public void forgetProgress(long table) {
    changeProgress(all -> all.remove(table));
  }

  /** Records the server that is now being read, whose timeline is new after a failover. */
  public void setSystem(ReplicationConnection.SystemIdentity current) {
    system = current;
  }

  /** Replaces the table that has the same name. */
  public void replace(LoadedTable table) {
    tables = tables.stream().map(old -> old.name().equals(table.name()) ? table : old).toList();
  }

  void setTables(List<LoadedTable> kept) {
    tables = kept;
    List<Long> ids = kept.stream().map(table -> table.layout().id()).toList();
    changeProgress(all -> all.keySet().retainAll(ids));
  }

  /** See {@link SourceOffset#rewritten}. */
  public List<Long> rewritten() {
    return rewritten;
  }

  void addRewritten(long table) {
    rewritten = Stream.concat(rewritten.stream(), Stream.of(table)).distinct().toList();
  }

  void setCursor(long position) {
    cursor = position;
  }

  void advanceResume(long position) {
    resume = Lsn.max(resume, position);
  }

  /** Remembers the present position, so that the slot can be moved here after {@code retain}. */
  void samplePosition(Duration retain) {
    pastPositions = pastPositions.with(System.currentTimeMillis(), resume, retain);
  }

  /**
   * Opens a transaction at its first change.
   *
   * @param tablesBefore the tables before that change was translated, which may have updated them
   */
  void openTransaction(Transaction transaction, List<LoadedTable> tablesBefore) {
    openCommit = transaction.commitLsn();
    tablesBeforeOpen = tablesBefore;
    markerBeforeOpen = marker;
    marker = HistoryMarker.of(transaction, openCommit);
  }

  void setOpenWrites(long count) {
    openWrites = count;
  }

  void commitTransaction(Transaction transaction, long endLsn) {
    cursor = endLsn;
    marker = HistoryMarker.of(transaction, endLsn);
    closeTransaction();
  }

  void rollBackTransaction() {
    tables = tablesBeforeOpen;
    marker = markerBeforeOpen;
    closeTransaction();
  }

  /** Returns what {@link SourceOffset#gaps} will be once the next load has begun. */
  long beginGap() {
    progress = Map.of();
    gapsAfterLoad = gaps + 1;
    return gapsAfterLoad;
  }

  void beginLoad(LoadOrigin origin) {
    if (gaps != gapsAfterLoad) {
      gaps = gapsAfterLoad;
      pastPositions = PastPositions.EMPTY;
    }
    loading = true;
    system = origin.system();
    resume = origin.resume();
    marker = origin.marker();
    closeTransaction();
  }

  /** Adds these tables, or replaces those of their names, and records the progress of some. */
  void addTables(List<LoadedTable> loaded, Map<Long, TableProgress> resumable) {
    Map<TableName, LoadedTable> merged = new LinkedHashMap<>();
    Stream.concat(tables.stream(), loaded.stream())
        .forEach(table -> merged.put(table.name(), table));
    tables = List.copyOf(merged.values());
    changeProgress(all -> all.putAll(resumable));
  }

  void markRead(long table, PageRange range, long rows) {
    changeProgress(all -> all.computeIfPresent(table, (id, before) -> before.after(range, rows)));
  }

  void endLoad(long position) {
    loading = false;
    progress = Map.of();
    cursor = position;
    rewritten = List.of();
  }

  /** Offsets that were handed out share the map, so it is never changed in place. */
  private void changeProgress(Consumer<Map<Long, TableProgress>> change) {
    Map<Long, TableProgress> changed = new HashMap<>(progress);
    change.accept(changed);
    progress = Map.copyOf(changed);
  }

  private void closeTransaction() {
    openCommit = 0;
    openWrites = 0;
  }
}
