package dev.deltagate.source.postgres.reader.snapshot;

import dev.deltagate.model.change.CapturedTable;
import dev.deltagate.model.cursor.Lsn;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.source.Subscription;
import dev.deltagate.source.postgres.reader.offset.Gap;
import dev.deltagate.source.postgres.reader.offset.HistoryMarker;
import dev.deltagate.source.postgres.reader.offset.TableProgress;
import dev.deltagate.source.postgres.reader.shared.ChangeBatcher;
import dev.deltagate.source.postgres.reader.shared.LoadOrigin;
import dev.deltagate.source.postgres.reader.shared.OffsetTracker;
import dev.deltagate.source.postgres.reader.shared.ReaderContext;
import dev.deltagate.source.postgres.reader.snapshot.SnapshotExporter.NewSlot;
import dev.deltagate.source.postgres.reader.stream.ForkCheck;
import dev.deltagate.source.postgres.reader.stream.ResumeChecks;
import dev.deltagate.source.postgres.server.Slot;
import dev.deltagate.source.postgres.server.Wal;
import java.io.IOException;
import java.sql.SQLException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Sends a load of all tables or of some, in as many rounds as it takes. */
public final class SnapshotLoader {
  private final ReaderContext context;
  private final ChangeBatcher batcher;
  private final OffsetTracker tracker;
  private final SnapshotExporter exporter;
  private final Restarts restarts;

  /** Sends the transactions up to a position. */
  public interface CatchUp {
    void to(long position) throws SQLException, IOException, InterruptedException;
  }

  public SnapshotLoader(ReaderContext context, ChangeBatcher batcher) {
    this.context = context;
    this.batcher = batcher;
    this.tracker = batcher.tracker();
    this.exporter = new SnapshotExporter(context);
    this.restarts = new Restarts(context, tracker);
  }

  /** Loads every table, making a slot if there is none that can be read. */
  public void loadAll() throws SQLException, IOException, InterruptedException {
    Long startAfter = latestEnd();
    Optional<Slot> found = context.idleSlot();
    Slot slot = found.filter(existing -> existing.invalidation().isEmpty()).orElse(null);
    long earliest = slot == null ? Wal.end(context.control()) : slot.confirmed();
    requireReachable(startAfter, slot, earliest);
    requireCursorWouldRise(Wal.end(context.control()));
    exporter.publish();
    if (slot == null && found.isPresent()) {
      found.get().drop(context.control());
    }
    try (Snapshot snapshot =
        exporter.take(context.captures(), slot == null ? NewSlot.PERMANENT : NewSlot.TEMPORARY)) {
      long position = snapshot.position();
      if (startAfter == null || !Lsn.isAfter(position, startAfter)) {
        begin(
            snapshot,
            position,
            slot == null ? HistoryMarker.ofNewSlot(position) : writeMarker(position),
            Map.of());
        copy(snapshot, startAfter == null ? roundDeadline() : Deadline.NEVER);
      } else if (slot != null) {
        new Rewind(context, snapshot, startAfter).load(batcher, slot, writeMarker(startAfter));
      } else {
        context.idleSlot().orElseThrow().drop(context.control());
        requireReachable(startAfter, null, snapshot.position());
      }
    }
    runLaterRounds();
  }

  /**
   * Loads some tables, after the other tables have been brought to the same position. It takes one
   * round, since another would fold those tables' transactions into the load.
   */
  public void loadAdditional(List<CapturedTable> captures, CatchUp catchUp)
      throws SQLException, IOException, InterruptedException {
    exporter.publish();
    try (Snapshot snapshot = exporter.take(captures, NewSlot.TEMPORARY)) {
      catchUp.to(snapshot.position());
      Map<Long, TableProgress> others = new HashMap<>();
      tracker.tables().forEach(table -> others.put(table.layout().id(), TableProgress.COMPLETE));
      snapshot.scans().forEach(scan -> others.remove(scan.id()));
      // The log may have been read beyond the snapshot while catching up, and a checkpoint may have
      // moved the slot there. So the stream must not resume any earlier.
      begin(
          snapshot,
          Lsn.max(tracker.resume(), snapshot.position()),
          writeMarker(snapshot.position()),
          others);
      copy(snapshot, Deadline.NEVER);
    }
  }

  /**
   * Whether an unfinished load has anything to go on from. Without a marker, it could not tell that
   * the server was restored from a copy in the meantime.
   */
  public boolean mayResume() {
    return !tracker.progress().isEmpty()
        && latestEnd() == null
        && !tracker.offset().marker.equals(HistoryMarker.NONE);
  }

  /** Finishes an unfinished load, or throws a {@link Gap} if the log does not lead on from it. */
  public void resume() throws SQLException, IOException, InterruptedException {
    requireCursorWouldRise(Wal.end(context.control()));
    runLaterRounds();
  }

  /** Ends the wait for a new slot, from another thread. */
  public void cancel() throws SQLException {
    exporter.cancel();
  }

  /** The cursor by which the load must end, if any: a first load must not pass the gate. */
  private @Nullable Long latestEnd() {
    return tracker.cursor() == 0 ? context.subscription().startAfter() : null;
  }

  private void begin(
      Snapshot snapshot, long resume, HistoryMarker marker, Map<Long, TableProgress> others)
      throws SQLException, InterruptedException {
    Map<Long, TableProgress> progress = new HashMap<>(others);
    progress.putAll(restarts.startingProgress(snapshot.scans()));
    batcher.beginLoad(
        new LoadOrigin(snapshot.system(), resume, marker),
        snapshot.tables(),
        progress,
        snapshot.estimatedRows());
  }

  private void runLaterRounds() throws SQLException, IOException, InterruptedException {
    while (tracker.offset().loading) {
      exporter.publish();
      requireLogLeadsOn();
      try (Snapshot snapshot = exporter.take(context.captures(), NewSlot.TEMPORARY)) {
        runRound(snapshot, roundDeadline());
      }
    }
  }

  private void requireLogLeadsOn() throws SQLException, IOException {
    ResumeChecks.requireSameHistory(context, tracker.offset());
    Slot slot = ResumeChecks.requireSlot(context, context.idleSlot(), tracker.resume());
    ForkCheck.run(context, tracker.offset(), slot);
  }

  private void runRound(Snapshot snapshot, Deadline deadline)
      throws SQLException, IOException, InterruptedException {
    restarts.check(snapshot);
    // The fold sends rows from ahead of the load's position, so the new marker is recorded first.
    batcher.resumeLoad(
        new LoadOrigin(snapshot.system(), tracker.resume(), writeMarker(snapshot.position())),
        estimatedRows(snapshot));
    if (!new LogFold(context, batcher, snapshot, restarts).run(deadline)) {
      return;
    }
    // These start only now, so that the log from before their DDL is never folded into them.
    List<TableScan> starting =
        snapshot.scans().stream()
            .filter(scan -> !tracker.progress().containsKey(scan.id()))
            .toList();
    if (!starting.isEmpty()) {
      batcher.restartTables(
          starting.stream().map(TableScan::table).toList(),
          restarts.startingProgress(starting),
          estimatedRows(snapshot));
    }
    copy(snapshot, deadline);
  }

  /** The rows of the tables that the load reads, which need not be all. */
  private long estimatedRows(Snapshot snapshot) {
    return snapshot.scans().stream()
        .filter(scan -> !TableProgress.COMPLETE.equals(tracker.progress().get(scan.id())))
        .mapToLong(TableScan::estimatedRows)
        .sum();
  }

  /** Reads unread pages, and ends the load if none is left. */
  private void copy(Snapshot snapshot, Deadline deadline)
      throws SQLException, InterruptedException {
    context.publication().comment().recordHorizon(snapshot.horizon(), snapshot.position());
    if (new RangeCopier(context, batcher, snapshot, deadline).copy()) {
      // A load that only adds tables at the present cursor does not move the clock.
      if (context.subscription().timed() && tracker.cursor() != snapshot.position()) {
        LoggedClock.record(context, snapshot);
      }
      batcher.endLoad(snapshot.position(), snapshot.clockMicros());
    }
  }

  /** A round does not end early if the server has no slot to spare for the next. */
  private Deadline roundDeadline() throws SQLException {
    return Slot.hasRoom(context.control())
        ? Deadline.after(context.options().snapshotRound())
        : Deadline.NEVER;
  }

  private HistoryMarker writeMarker(long position) throws SQLException {
    return HistoryMarker.afterSnapshot(context.control(), position);
  }

  private void requireReachable(@Nullable Long startAfter, @Nullable Slot slot, long earliest) {
    if (startAfter != null && Lsn.isAfter(earliest, startAfter)) {
      throw Rewind.impossible(
          startAfter,
          (slot == null
                  ? "a new slot would be too new, at "
                  : "slot " + slot.name() + " is too new, at ")
              + Lsn.format(earliest));
    }
  }

  private void requireCursorWouldRise(long end) {
    if (!Wal.reaches(end, tracker.cursor())
        && context.subscription().resend() != Subscription.Resend.ALL) {
      throw DeltagateException.refused(
          "the state is at %s and the server's log ends at %s, so a resync would make cursors fall"
              .formatted(Lsn.format(tracker.cursor()), Lsn.format(end)),
          "run with --resync, and with --resend for every query; or resync once the log has passed the"
              + " state (SELECT pg_switch_wal() moves it on)");
    }
  }
}
