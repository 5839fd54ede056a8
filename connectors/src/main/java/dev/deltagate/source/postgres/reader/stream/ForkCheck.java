package dev.deltagate.source.postgres.reader.stream;

import dev.deltagate.model.cursor.Lsn;
import dev.deltagate.source.postgres.protocol.ReplicationConnection;
import dev.deltagate.source.postgres.protocol.ReplicationMessage;
import dev.deltagate.source.postgres.protocol.ReplicationStream;
import dev.deltagate.source.postgres.reader.offset.Gap;
import dev.deltagate.source.postgres.reader.offset.HistoryMarker;
import dev.deltagate.source.postgres.reader.offset.SourceOffset;
import dev.deltagate.source.postgres.reader.shared.PeriodicTasks;
import dev.deltagate.source.postgres.reader.shared.ReaderContext;
import dev.deltagate.source.postgres.server.Slot;
import dev.deltagate.source.postgres.server.SourceOptions;
import dev.deltagate.source.postgres.server.Wal;
import java.io.IOException;
import java.sql.SQLException;
import java.util.Collections;

/**
 * Checks that the server's log up to an offset is the one that was read. A restored copy of the
 * data directory has the same cluster id, timeline and slot, so only the log's content can show the
 * difference.
 *
 * <p>The copy's slot is at or before the point where the two histories part. So the log is read
 * from the slot's position. It must contain the offset's {@link HistoryMarker}, and between the
 * marker and the offset it must have no write to a loaded table, since the source saw none there.
 * Nothing is confirmed to the slot meanwhile, or a second attempt could not repeat the check.
 */
public final class ForkCheck {
  /** Where in the stream the check is. */
  private enum Place {
    BETWEEN_TRANSACTIONS,
    /**
     * In the marker's own transaction, or one that commits after the offset. It may write anything.
     */
    IN_UNCHECKED_TRANSACTION,
    /** In one that the source must have skipped, so it cannot have written to a loaded table. */
    IN_SKIPPED_TRANSACTION
  }

  private final ReaderContext context;
  private final SourceOffset offset;
  private final HistoryMarker marker;
  private final long resume;

  /** Whether the marker has been seen, or the slot was confirmed past it, which proves as much. */
  private boolean markerFound;

  private ForkCheck(ReaderContext context, SourceOffset offset, Slot slot) {
    this.context = context;
    this.offset = offset;
    this.marker = offset.marker;
    this.resume = offset.position.resume();
    this.markerFound = Lsn.isAfter(slot.confirmed(), marker.from());
  }

  /**
   * Throws a {@link Gap} if the history has forked. If the slot is already at the offset, as after
   * a clean stop, there is nothing to read.
   */
  public static void run(ReaderContext context, SourceOffset offset, Slot slot)
      throws SQLException, IOException {
    ForkCheck check = new ForkCheck(context, offset, slot);
    if (!check.marker.equals(HistoryMarker.NONE) && !check.isProvedAt(slot.confirmed())) {
      check.read(Lsn.max(slot.confirmed(), check.marker.from()));
    }
  }

  private void read(long from) throws SQLException, IOException {
    SourceOptions options = context.options();
    if (!markerFound && Lsn.isAfter(marker.until(), Wal.end(context.control()))) {
      throw forked();
    }
    try (ReplicationConnection replication = ReplicationConnection.open(options.endpoint())) {
      ReplicationStream stream =
          replication.stream(options.slot(), options.publication(), from, true);
      long position = from;
      Place place = Place.BETWEEN_TRANSACTIONS;
      while (!isProvedAt(position)) {
        context.periodic().runDue();
        stream.sendStatusIfDue();
        ReplicationMessage message = stream.poll();
        if (message == null) {
          stream.await(PeriodicTasks.MAX_WAIT_MILLIS);
          stream.requestKeepalive();
        } else if (marker.matches(message)) {
          markerFound = true;
          place = place == Place.BETWEEN_TRANSACTIONS ? Place.IN_UNCHECKED_TRANSACTION : place;
          position = message instanceof ReplicationMessage.Begin ? marker.until() : position;
        } else if (message instanceof ReplicationMessage.Begin begin) {
          position = begin.transaction().commitLsn();
          place =
              Lsn.isAfter(resume, position)
                  ? Place.IN_SKIPPED_TRANSACTION
                  : Place.IN_UNCHECKED_TRANSACTION;
        } else if (message instanceof ReplicationMessage.Write write
            && place == Place.IN_SKIPPED_TRANSACTION
            && changesRows(write)) {
          throw forked();
        } else if (message instanceof ReplicationMessage.Commit commit) {
          position = commit.endLsn();
          place = Place.BETWEEN_TRANSACTIONS;
        } else if (message instanceof ReplicationMessage.Keepalive keepalive
            && place == Place.BETWEEN_TRANSACTIONS) {
          position = Lsn.max(position, keepalive.position());
        }
        if (!markerFound
            && Lsn.isAfter(position, marker.from())
            && !Lsn.isAfter(marker.until(), position)) {
          throw forked();
        }
      }
    }
  }

  private boolean isProvedAt(long position) {
    return markerFound && Wal.reaches(position, resume);
  }

  private boolean changesRows(ReplicationMessage.Write write) {
    return offset.tables.stream()
        .anyMatch(
            table ->
                write instanceof ReplicationMessage.Truncate truncate
                    ? !Collections.disjoint(table.occupied(), truncate.relations())
                    : table
                        .version()
                        .leaves()
                        .contains(((ReplicationMessage.RowWrite) write).relation()));
  }

  private Gap forked() {
    return new Gap(
        "the server's log up to "
            + Lsn.format(offset.cursor())
            + " is not the one that was read, as after a restore from a copy");
  }
}
