package dev.deltagate.source.postgres.reader;

import dev.deltagate.client.postgres.ServerErrors;
import dev.deltagate.client.postgres.Sql;
import dev.deltagate.model.change.CapturedTable;
import dev.deltagate.model.cursor.Lsn;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.source.Subscription;
import dev.deltagate.source.postgres.protocol.ReplicationConnection;
import dev.deltagate.source.postgres.server.Log;
import dev.deltagate.source.postgres.server.Readiness;
import dev.deltagate.source.postgres.server.Slot;
import dev.deltagate.source.postgres.server.Surveyor;
import java.io.IOException;
import java.sql.SQLException;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Takes the snapshots that a source is due, and sends them as loads. */
final class Loader {
  private static final Logger LOG = LoggerFactory.getLogger(Loader.class);

  private final Context context;
  private final Outbox outbox;
  private volatile @Nullable ReplicationConnection exporting;

  /** Sends the transactions up to a position. */
  interface CatchUp {
    void to(long position) throws SQLException, IOException, InterruptedException;
  }

  private record Taken(Snapshot snapshot, ReplicationConnection.Origin origin, long horizon) {}

  Loader(Context context, Outbox outbox) {
    this.context = context;
    this.outbox = outbox;
  }

  /** Loads every table, making a slot if there is none that can be read. */
  void loadAll() throws SQLException, IOException, InterruptedException {
    Long startAfter = outbox.cursor() == 0 ? context.subscription().startAfter() : null;
    Optional<Slot> found = context.idleSlot();
    Slot slot = found.filter(existing -> existing.lost().isEmpty()).orElse(null);
    long earliest = slot == null ? Log.end(context.control()) : slot.confirmed();
    requireReachable(startAfter, slot, earliest);
    requireRising(Log.end(context.control()));
    cover(context.captures());
    if (slot == null && found.isPresent()) {
      found.get().drop(context.control());
    }
    Taken taken = take(context.captures(), slot == null);
    try (Snapshot snapshot = taken.snapshot) {
      long position = snapshot.position();
      if (startAfter == null || !Lsn.isAfter(position, startAfter)) {
        send(taken, position, slot == null ? Landmark.ofNewSlot(position) : landmark(position));
      } else if (slot != null) {
        new Rewind(context, snapshot, startAfter)
            .load(outbox, slot, taken.origin, landmark(startAfter));
      } else {
        context.idleSlot().orElseThrow().drop(context.control());
        requireReachable(startAfter, null, snapshot.position());
      }
    }
  }

  /** Loads some tables, after the other tables have been brought to the same position. */
  void widen(List<CapturedTable> captures, CatchUp catchUp)
      throws SQLException, IOException, InterruptedException {
    cover(context.captures());
    Taken taken = take(captures, false);
    try (Snapshot snapshot = taken.snapshot) {
      catchUp.to(snapshot.position());
      // Catching up to a snapshot may pass it, and a checkpoint may have recorded that.
      send(taken, Lsn.max(outbox.resume(), snapshot.position()), landmark(snapshot.position()));
    }
  }

  /** Ends the wait for a new slot, from another thread. */
  void cancel() throws SQLException {
    ReplicationConnection connection = exporting;
    if (connection != null) {
      connection.cancel();
    }
  }

  private void cover(List<CapturedTable> captures) throws SQLException {
    Surveyor surveyor = new Surveyor(context.control(), context.options());
    for (CapturedTable capture : captures) {
      Drift.requireAsPlanned(capture, surveyor.survey(capture));
    }
    context.publication().cover(captures);
  }

  private Taken take(List<CapturedTable> captures, boolean lasting) throws SQLException {
    // Making a slot waits for every transaction that has an id, so all before this one will have
    // ended.
    long horizon = Log.nextXid(context.control());
    warnOfOpenTransactions();
    try (ReplicationConnection replication =
        ReplicationConnection.open(context.options().endpoint())) {
      exporting = replication;
      context.upkeep().tick();
      ReplicationConnection.Origin origin = replication.origin();
      ReplicationConnection.Exported exported =
          lasting
              ? replication.createSlot(context.options().slot())
              : replication.createTemporarySlot();
      return new Taken(Snapshot.open(context, exported, captures), origin, horizon);
    } catch (SQLException e) {
      if (ServerErrors.state(e).equals("53400")) {
        throw DeltagateException.failed(
            "the server has no free replication slot, and a snapshot needs one for a moment",
            Readiness.raise("max_replication_slots"));
      }
      throw e;
    } finally {
      exporting = null;
    }
  }

  private Landmark landmark(long position) throws SQLException {
    return Landmark.afterSnapshot(context.control(), position);
  }

  private void send(Taken taken, long resume, Landmark landmark)
      throws SQLException, InterruptedException {
    long position = taken.snapshot.position();
    context.publication().noteHorizon(taken.horizon, position);
    taken.snapshot.copyTo(outbox);
    outbox.endLoad(taken.origin, position, resume, landmark);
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

  private void requireRising(long end) {
    if (!Log.reaches(end, outbox.cursor())
        && context.subscription().resend() != Subscription.Resend.ALL) {
      throw DeltagateException.refused(
          "the state is at %s and the server's log ends at %s, so a resync would make cursors fall"
              .formatted(Lsn.format(outbox.cursor()), Lsn.format(end)),
          "run with --resync, and with --resend for every query; or resync once the log has passed the"
              + " state (SELECT pg_switch_wal() moves it on)");
    }
  }
}
