package dev.deltagate.source.postgres.reader.snapshot;

import dev.deltagate.client.postgres.ServerErrors;
import dev.deltagate.client.postgres.Sql;
import dev.deltagate.model.change.CapturedTable;
import dev.deltagate.model.cursor.Lsn;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.source.Subscription;
import dev.deltagate.source.postgres.protocol.ReplicationConnection;
import dev.deltagate.source.postgres.reader.catalog.DdlChecks;
import dev.deltagate.source.postgres.reader.offset.HistoryMarker;
import dev.deltagate.source.postgres.reader.offset.OutdatedPlan;
import dev.deltagate.source.postgres.reader.shared.ChangeBatcher;
import dev.deltagate.source.postgres.reader.shared.ReaderContext;
import dev.deltagate.source.postgres.server.Hosting;
import dev.deltagate.source.postgres.server.Slot;
import dev.deltagate.source.postgres.server.TableInspector;
import dev.deltagate.source.postgres.server.Wal;
import java.io.IOException;
import java.sql.SQLException;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Takes a snapshot of all tables or of some, and sends it as a load. The source's slot exports the
 * snapshot when it is created. If that slot exists already, a temporary one is made for the
 * purpose.
 */
public final class SnapshotLoader {
  private static final Logger LOG = LoggerFactory.getLogger(SnapshotLoader.class);

  private final ReaderContext context;
  private final ChangeBatcher batcher;
  private volatile @Nullable ReplicationConnection exporting;

  /** Sends the transactions up to a position. */
  public interface CatchUp {
    void to(long position) throws SQLException, IOException, InterruptedException;
  }

  private record OpenSnapshot(
      Snapshot snapshot, ReplicationConnection.SystemIdentity system, long horizon) {}

  public SnapshotLoader(ReaderContext context, ChangeBatcher batcher) {
    this.context = context;
    this.batcher = batcher;
  }

  /** Loads every table, making a slot if there is none that can be read. */
  public void loadAll() throws SQLException, IOException, InterruptedException {
    Long startAfter = batcher.tracker().cursor() == 0 ? context.subscription().startAfter() : null;
    Optional<Slot> found = context.idleSlot();
    Slot slot = found.filter(existing -> existing.invalidation().isEmpty()).orElse(null);
    long earliest = slot == null ? Wal.end(context.control()) : slot.confirmed();
    requireReachable(startAfter, slot, earliest);
    requireCursorWouldRise(Wal.end(context.control()));
    publish(context.captures());
    if (slot == null && found.isPresent()) {
      found.get().drop(context.control());
    }
    OpenSnapshot taken = take(context.captures(), slot == null);
    try (Snapshot snapshot = taken.snapshot) {
      long position = snapshot.position();
      if (startAfter == null || !Lsn.isAfter(position, startAfter)) {
        send(
            taken,
            position,
            slot == null ? HistoryMarker.ofNewSlot(position) : writeMarker(position));
      } else if (slot != null) {
        new Rewind(context, snapshot, startAfter)
            .load(batcher, slot, taken.system, writeMarker(startAfter));
      } else {
        context.idleSlot().orElseThrow().drop(context.control());
        requireReachable(startAfter, null, snapshot.position());
      }
    }
  }

  /** Loads some tables, after the other tables have been brought to the same position. */
  public void loadAdditional(List<CapturedTable> captures, CatchUp catchUp)
      throws SQLException, IOException, InterruptedException {
    publish(context.captures());
    OpenSnapshot taken = take(captures, false);
    try (Snapshot snapshot = taken.snapshot) {
      catchUp.to(snapshot.position());
      // The log may have been read beyond the snapshot while catching up, and a checkpoint may have
      // moved the slot there. So the stream must not resume any earlier.
      send(
          taken,
          Lsn.max(batcher.tracker().resume(), snapshot.position()),
          writeMarker(snapshot.position()));
    }
  }

  /** Ends the wait for a new slot, from another thread. */
  public void cancel() throws SQLException {
    ReplicationConnection connection = exporting;
    if (connection != null) {
      connection.cancel();
    }
  }

  private void publish(List<CapturedTable> captures) throws SQLException {
    TableInspector inspector = new TableInspector(context.control(), context.options());
    for (CapturedTable capture : captures) {
      DdlChecks.requireAsPlanned(capture, inspector.inspect(capture));
    }
    try {
      context.publication().cover(captures);
    } catch (DeltagateException e) {
      // A table that took another's place may be missing from the user's own publication.
      throw new OutdatedPlan(e);
    }
  }

  private OpenSnapshot take(List<CapturedTable> captures, boolean permanent) throws SQLException {
    // Creating a slot waits for every transaction that has an id. So all ids below this one will
    // have ended by the snapshot's position, which is what Rewind later needs to know.
    long horizon = Wal.nextXid(context.control());
    warnOfOpenTransactions();
    try (ReplicationConnection replication =
        ReplicationConnection.open(context.options().endpoint())) {
      exporting = replication;
      context.periodic().runDue();
      ReplicationConnection.SystemIdentity system = replication.identifySystem();
      ReplicationConnection.ExportedSnapshot exported =
          permanent
              ? replication.createSlot(context.options().slot())
              : replication.createTemporarySlot();
      return new OpenSnapshot(Snapshot.open(context, exported, captures), system, horizon);
    } catch (SQLException e) {
      if (ServerErrors.state(e).equals("53400")) {
        throw DeltagateException.failed(
            "the server has no free replication slot, and a snapshot needs one for a moment",
            Hosting.of(context.control(), context.options().endpoint())
                .raise("max_replication_slots"));
      }
      throw e;
    } finally {
      exporting = null;
    }
  }

  private HistoryMarker writeMarker(long position) throws SQLException {
    return HistoryMarker.afterSnapshot(context.control(), position);
  }

  private void send(OpenSnapshot taken, long resume, HistoryMarker marker)
      throws SQLException, InterruptedException {
    long position = taken.snapshot.position();
    context.publication().comment().recordHorizon(taken.horizon, position);
    taken.snapshot.copyTo(batcher);
    batcher.endLoad(taken.system, position, resume, marker);
  }

  private void warnOfOpenTransactions() throws SQLException {
    List<String> processes =
        Sql.texts(
            context.control(),
            "SELECT pid FROM pg_stat_activity WHERE backend_xid IS NOT NULL AND xact_start < now() - interval '5 s'");
    if (!processes.isEmpty()) {
      LOG.warn(
          "{}: the snapshot waits for the open transactions of server processes {}",
          context.options().subject(),
          processes);
    }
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
    if (!Wal.reaches(end, batcher.tracker().cursor())
        && context.subscription().resend() != Subscription.Resend.ALL) {
      throw DeltagateException.refused(
          "the state is at %s and the server's log ends at %s, so a resync would make cursors fall"
              .formatted(Lsn.format(batcher.tracker().cursor()), Lsn.format(end)),
          "run with --resync, and with --resend for every query; or resync once the log has passed the"
              + " state (SELECT pg_switch_wal() moves it on)");
    }
  }
}
