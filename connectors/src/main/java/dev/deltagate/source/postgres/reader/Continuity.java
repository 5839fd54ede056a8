package dev.deltagate.source.postgres.reader;

import dev.deltagate.model.cursor.Lsn;
import dev.deltagate.source.postgres.protocol.LogStream;
import dev.deltagate.source.postgres.protocol.ReplicationConnection;
import dev.deltagate.source.postgres.server.Log;
import dev.deltagate.source.postgres.server.Slot;
import dev.deltagate.source.postgres.server.SourceOptions;
import java.sql.SQLException;
import java.util.Optional;
import java.util.OptionalLong;

/** Proves that the slot holds every transaction after a bookmark. Each failure is a {@link Gap}. */
final class Continuity {
  private Continuity() {}

  /** Checks that the server's history includes the bookmark's, and returns the server's origin. */
  static ReplicationConnection.Origin requireHistory(
      Context context, ReplicationConnection replication, Bookmark bookmark) throws SQLException {
    ReplicationConnection.Origin stored = bookmark.origin;
    ReplicationConnection.Origin current = replication.origin();
    long end = Log.end(context.control());
    Bookmark.Place place = bookmark.place;
    long seen = Lsn.max(place.resume(), place.openCommit());
    String positions =
        ": the state is at "
            + Lsn.format(place.cursor())
            + ", and the server at "
            + Lsn.format(end);
    if (!current.cluster().equals(stored.cluster())) {
      throw new Gap(
          "the state comes from cluster "
              + stored.cluster()
              + ", and this is cluster "
              + current.cluster()
              + positions);
    }
    if (current.database() != stored.database()) {
      throw new Gap("the state comes from another database of this cluster" + positions);
    }
    if (current.timeline() != stored.timeline()) {
      OptionalLong fork = replication.endOfTimeline(stored.timeline(), current.timeline());
      if (fork.isEmpty() || Lsn.isAfter(seen, fork.getAsLong())) {
        throw new Gap(
            "the server's timeline %d does not continue what was read on timeline %d%s%s"
                .formatted(
                    current.timeline(),
                    stored.timeline(),
                    fork.isEmpty() ? "" : ", which it left at " + Lsn.format(fork.getAsLong()),
                    positions));
      }
    }
    if (Lsn.isAfter(seen, end)) {
      throw new Gap("the server has lost transactions that were read" + positions);
    }
    return current;
  }

  /** Checks that the slot can be read from {@code position}. */
  static Slot requireSlot(Context context, Optional<Slot> found, long position)
      throws SQLException {
    String name = "slot " + context.options().slot();
    String state = "the state is at " + Lsn.format(position);
    if (found.isEmpty() || !found.get().lost().isEmpty()) {
      throw new Gap(
          "%s %s: %s, and the server at %s"
              .formatted(
                  name,
                  found
                      .map(slot -> "was invalidated (" + slot.lost() + ")")
                      .orElse("does not exist"),
                  state,
                  Lsn.format(Log.end(context.control()))));
    }
    Slot slot = found.get();
    if (Lsn.isAfter(slot.confirmed(), position)) {
      throw new Gap(
          "%s has moved on or was recreated: it is at %s, and %s"
              .formatted(name, Lsn.format(slot.confirmed()), state));
    }
    return slot;
  }

  /**
   * Starts streaming. The slot is checked again once it is held, since anyone could move it before.
   */
  static LogStream stream(Context context, ReplicationConnection replication, long from)
      throws SQLException {
    SourceOptions options = context.options();
    requireSlot(context, context.idleSlot(), from);
    LogStream stream = replication.stream(options.slot(), options.publication(), from, false);
    context
        .upkeep()
        .attach(stream, requireSlot(context, Slot.find(context.control(), options.slot()), from));
    return stream;
  }
}
