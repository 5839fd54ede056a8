package dev.deltagate.source.postgres.reader.stream;

import dev.deltagate.model.cursor.Lsn;
import dev.deltagate.source.postgres.protocol.ReplicationConnection;
import dev.deltagate.source.postgres.protocol.ReplicationStream;
import dev.deltagate.source.postgres.reader.offset.Gap;
import dev.deltagate.source.postgres.reader.offset.SourceOffset;
import dev.deltagate.source.postgres.reader.shared.ReaderContext;
import dev.deltagate.source.postgres.server.Slot;
import dev.deltagate.source.postgres.server.SourceOptions;
import dev.deltagate.source.postgres.server.Wal;
import java.sql.SQLException;
import java.util.Optional;
import java.util.OptionalLong;

/**
 * Checks that the server and the slot can supply every transaction after an offset. Each failure is
 * a {@link Gap}.
 */
public final class ResumeChecks {
  private ResumeChecks() {}

  /** As the other form, on a connection of its own. */
  public static void requireSameHistory(ReaderContext context, SourceOffset offset)
      throws SQLException {
    try (ReplicationConnection replication =
        ReplicationConnection.open(context.options().endpoint())) {
      requireSameHistory(context, replication, offset);
    }
  }

  /**
   * Checks that this is the cluster and database that were read, and that its timeline includes all
   * that was read. Returns the server's present identity.
   */
  public static ReplicationConnection.SystemIdentity requireSameHistory(
      ReaderContext context, ReplicationConnection replication, SourceOffset offset)
      throws SQLException {
    ReplicationConnection.SystemIdentity stored = offset.system;
    ReplicationConnection.SystemIdentity current = replication.identifySystem();
    long end = Wal.end(context.control());
    SourceOffset.LogPosition position = offset.position;
    long seen = Lsn.max(position.resume(), position.openCommit());
    String positions =
        ": the state is at "
            + Lsn.format(position.cursor())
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
  public static Slot requireSlot(ReaderContext context, Optional<Slot> found, long position)
      throws SQLException {
    String name = "slot " + context.options().slot();
    String state = "the state is at " + Lsn.format(position);
    if (found.isEmpty() || !found.get().invalidation().isEmpty()) {
      throw new Gap(
          "%s %s: %s, and the server at %s"
              .formatted(
                  name,
                  found
                      .map(slot -> "was invalidated (" + slot.invalidation() + ")")
                      .orElse("does not exist"),
                  state,
                  Lsn.format(Wal.end(context.control()))));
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
   * Starts streaming. The slot is checked again once this connection holds it, since until then
   * another client could have moved it.
   */
  public static ReplicationStream openStream(
      ReaderContext context, ReplicationConnection replication, long from) throws SQLException {
    SourceOptions options = context.options();
    requireSlot(context, context.idleSlot(), from);
    ReplicationStream stream =
        replication.stream(
            options.slot(), options.publication(), from, context.subscription().timed());
    context
        .periodic()
        .attach(stream, requireSlot(context, Slot.find(context.control(), options.slot()), from));
    return stream;
  }
}
