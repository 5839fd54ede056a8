package dev.deltagate.source.postgres.reader;

import dev.deltagate.model.cursor.Lsn;
import dev.deltagate.source.postgres.protocol.LogMessage;
import dev.deltagate.source.postgres.protocol.LogStream;
import dev.deltagate.source.postgres.protocol.ReplicationConnection;
import dev.deltagate.source.postgres.server.Log;
import dev.deltagate.source.postgres.server.Slot;
import dev.deltagate.source.postgres.server.SourceOptions;
import java.io.IOException;
import java.sql.SQLException;
import java.util.Collections;

/**
 * Proves that the server's log up to a bookmark is the one that was read. A restored copy of the
 * data directory keeps its cluster, timeline and slot, so only the log itself can tell.
 *
 * <p>The slot of a copy stands before the point at which the histories part. From there, the log
 * must hold the bookmark's landmark, and after that no write to a loaded table up to the bookmark.
 * Nothing is confirmed to the slot meanwhile, since that would destroy the evidence.
 */
final class ForkCheck {
  private final Context context;
  private final Bookmark bookmark;
  private final Landmark landmark;
  private final long resume;
  private boolean found;

  private ForkCheck(Context context, Bookmark bookmark, Slot slot) {
    this.context = context;
    this.bookmark = bookmark;
    this.landmark = bookmark.landmark;
    this.resume = bookmark.place.resume();
    this.found = Lsn.isAfter(slot.confirmed(), landmark.from());
  }

  /** Throws a {@link Gap} if the history has forked. It reads nothing after a clean stop. */
  static void run(Context context, Bookmark bookmark, Slot slot) throws SQLException, IOException {
    ForkCheck check = new ForkCheck(context, bookmark, slot);
    if (!check.landmark.equals(Landmark.NONE) && !check.isProvedAt(slot.confirmed())) {
      check.read(Lsn.max(slot.confirmed(), check.landmark.from()));
    }
  }

  private void read(long from) throws SQLException, IOException {
    SourceOptions options = context.options();
    if (!found && Lsn.isAfter(landmark.until(), Log.end(context.control()))) {
      throw forked();
    }
    try (ReplicationConnection replication = ReplicationConnection.open(options.endpoint())) {
      LogStream stream = replication.stream(options.slot(), options.publication(), from, true);
      long position = from;
      boolean inside = false;
      boolean unread = false;
      while (!isProvedAt(position)) {
        context.upkeep().tick();
        stream.beat();
        LogMessage message = stream.poll();
        if (message == null) {
          stream.await(Upkeep.TICK_MILLIS);
          stream.requestKeepalive();
        } else if (landmark.is(message)) {
          found = true;
          inside = true;
          position = message instanceof LogMessage.Begin ? landmark.until() : position;
        } else if (message instanceof LogMessage.Begin begin) {
          position = begin.transaction().commitLsn();
          inside = true;
          unread = Lsn.isAfter(resume, position);
        } else if (message instanceof LogMessage.Write write && unread && changesRows(write)) {
          throw forked();
        } else if (message instanceof LogMessage.Commit commit) {
          position = commit.endLsn();
          inside = false;
          unread = false;
        } else if (message instanceof LogMessage.Keepalive keepalive && !inside) {
          position = Lsn.max(position, keepalive.position());
        }
        if (!found
            && Lsn.isAfter(position, landmark.from())
            && !Lsn.isAfter(landmark.until(), position)) {
          throw forked();
        }
      }
    }
  }

  private boolean isProvedAt(long position) {
    return found && Log.reaches(position, resume);
  }

  private boolean changesRows(LogMessage.Write write) {
    return bookmark.tables.stream()
        .anyMatch(
            table ->
                write instanceof LogMessage.Truncate truncate
                    ? !Collections.disjoint(table.occupied(), truncate.relations())
                    : table.imprint().leaves().contains(((LogMessage.RowWrite) write).relation()));
  }

  private Gap forked() {
    return new Gap(
        "the server's log up to "
            + Lsn.format(bookmark.cursor())
            + " is not the one that was read, as after a restore from a copy");
  }
}
