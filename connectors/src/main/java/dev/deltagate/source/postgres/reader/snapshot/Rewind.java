package dev.deltagate.source.postgres.reader.snapshot;

import static java.util.Objects.requireNonNull;

import dev.deltagate.model.change.Change;
import dev.deltagate.model.cursor.Lsn;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.source.postgres.protocol.ReplicationConnection;
import dev.deltagate.source.postgres.protocol.ReplicationMessage;
import dev.deltagate.source.postgres.protocol.ReplicationStream;
import dev.deltagate.source.postgres.protocol.RowDecoder;
import dev.deltagate.source.postgres.reader.offset.Gap;
import dev.deltagate.source.postgres.reader.offset.HistoryMarker;
import dev.deltagate.source.postgres.reader.offset.LoadedTable;
import dev.deltagate.source.postgres.reader.shared.ChangeBatcher;
import dev.deltagate.source.postgres.reader.shared.LoadOrigin;
import dev.deltagate.source.postgres.reader.shared.PeriodicTasks;
import dev.deltagate.source.postgres.reader.shared.ReaderContext;
import dev.deltagate.source.postgres.reader.stream.RelationCache;
import dev.deltagate.source.postgres.reader.stream.RelationMapping;
import dev.deltagate.source.postgres.reader.stream.ResumeChecks;
import dev.deltagate.source.postgres.server.Slot;
import dev.deltagate.source.postgres.server.TableInspection;
import dev.deltagate.source.postgres.server.TableRewrite;
import dev.deltagate.source.postgres.server.TableVersion;
import dev.deltagate.source.postgres.server.Wal;
import java.io.IOException;
import java.sql.SQLException;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.LongPredicate;

/**
 * Serves {@code start-after} when there is no state. It needs the tables as they were at that
 * cursor, the target, but a snapshot can only show the present. So it sends a new snapshot, and
 * then the inverse of each change that the slot has between the target and the snapshot, latest
 * first.
 */
final class Rewind {
  /** Where in the stream the search for changes to undo is. */
  private enum Place {
    BETWEEN_TRANSACTIONS,
    /** In a transaction from before the target, whose changes stay. */
    IN_KEPT_TRANSACTION,
    /** In one between the target and the snapshot. */
    IN_UNDONE_TRANSACTION
  }

  private final ReaderContext context;
  private final Snapshot snapshot;
  private final long target;

  private final LoggedClock clock;

  Rewind(ReaderContext context, Snapshot snapshot, long target) {
    this.context = context;
    this.snapshot = snapshot;
    this.target = target;
    this.clock = new LoggedClock(context, snapshot.tables(), target);
  }

  static DeltagateException impossible(long target, String why) {
    return DeltagateException.refused(
        "there is no state, and the tables cannot be rebuilt as they were at "
            + Lsn.format(target)
            + ": "
            + why,
        "restore a savepoint with --from-savepoint, or run without start-after and take the whole result again");
  }

  /** Sends a load that ends at the target. It cannot be resumed, so it records no progress. */
  void load(ChangeBatcher batcher, Slot slot, HistoryMarker marker)
      throws SQLException, IOException, InterruptedException {
    requireNoRecentDdl(slot);
    try (UndoStack undoStack = new UndoStack()) {
      long resume = collectUndo(slot, target, undoStack);
      if (resume != target) {
        collectUndo(slot, resume, undoStack);
      }
      if (context.subscription().timed() && clock.micros() == 0) {
        throw impossible(
            target,
            "a query reads the clock, and the slot has no earlier transaction to tell the time there");
      }
      batcher.beginLoad(
          new LoadOrigin(snapshot.system(), resume, marker),
          snapshot.tables(),
          Map.of(),
          snapshot.estimatedRows());
      new RangeCopier(context, batcher, snapshot, Deadline.NEVER).copy();
      for (List<Change> undo = undoStack.pop(); !undo.isEmpty(); undo = undoStack.pop()) {
        batcher.addAll(undo);
      }
      batcher.endLoad(target, context.subscription().timed() ? clock.micros() : 0);
    } catch (Gap | RowDecoder.UnknownLabelException e) {
      throw impossible(target, requireNonNull(e.getMessage()));
    }
  }

  /**
   * Refuses if DDL since the target may have changed a table without a write in the log. No stored
   * {@link TableVersion} is left to compare with, so each catalog row that matters must have been
   * written by a transaction that is known to have ended before the target.
   */
  private void requireNoRecentDdl(Slot slot) throws SQLException {
    long next = Wal.nextXid(context.control());
    long window =
        Math.min(
            age(next, slot.oldestXid()),
            age(next, context.publication().comment().horizon(target).orElse(slot.oldestXid())));
    LongPredicate recent = xmin -> xmin != 0 && age(next, xmin) <= window;
    for (TableInspection inspection : snapshot.inspections()) {
      TableVersion version = inspection.version();
      String table = "table " + inspection.table().name();
      if (version.routes().stream()
          .allMatch(
              route ->
                  recent.test(route.entryXmin())
                      || recent.test(route.publicationXmin())
                      || route.path().stream().anyMatch(recent::test))) {
        throw impossible(target, table + " may not have been published all the time since");
      }
      if (inspection.members().stream()
          .anyMatch(
              member -> !member.createdAsPartition() && recent.test(member.part().linkXmin()))) {
        throw impossible(target, table + " may have had a partition attached since");
      }
      if (version.columns().stream().anyMatch(column -> recent.test(column.xmin()))
          && version.parts().stream()
              .anyMatch(part -> part.filenode() != 0 && part.filenode() != part.oid())) {
        throw impossible(target, table + " may have had a column rewritten since");
      }
      if (inspection.viaRoot()
          && version.attributes().stream()
              .allMatch(column -> column.isDropped() || recent.test(column.xmin()))) {
        throw impossible(target, table + " may have been published as a partition since");
      }
      requireLogged(inspection, recent);
      requirePartitionsKept(inspection);
    }
  }

  private void requireLogged(TableInspection inspection, LongPredicate recent) throws SQLException {
    for (TableInspection.Member member : inspection.members()) {
      TableVersion.Part part = member.part();
      if (part.filenode() != 0 && part.filenode() != part.oid()) {
        TableRewrite rewrite = TableRewrite.last(context.control(), part);
        if (recent.test(rewrite.transaction())
            && rewrite.wasAlterTable(context.control(), inspection, part)
            && (part.parent() != 0
                || part.entry() == 0
                || inspection.version().routes().size() > 1)) {
          throw impossible(target, "table " + member.name() + " may have been unlogged since");
        }
      }
    }
  }

  /**
   * Refuses if a partition was lost since the target. A dropped one leaves no trace in the catalog
   * or the log, so this relies on the list that earlier runs kept in the publication's comment.
   */
  private void requirePartitionsKept(TableInspection inspection) throws SQLException {
    TableVersion version = inspection.version();
    if (!version.isPartitioned()) {
      return;
    }
    String table = "table " + inspection.table().name();
    Set<Long> seen =
        context
            .publication()
            .comment()
            .partitionsSince(target, version)
            .orElseThrow(
                () ->
                    impossible(target, "there is no record of which partitions " + table + " had"));
    if (!version.leaves().containsAll(seen)) {
      throw impossible(target, table + " may have had a partition detached or dropped since");
    }
  }

  /** How many transaction ids ago {@code xid} was assigned, allowing for wraparound. */
  private static long age(long next, long xid) {
    return (next - xid) & 0xFFFFFFFFL;
  }

  /**
   * Pushes the inverse of each transaction whose commit record starts at or after {@code from}, and
   * returns {@code from}.
   *
   * <p>The target is any number that the user gave, and may lie inside a commit record. That
   * transaction ends after the target, so it must be undone too, but this is known only at its
   * Commit, when its writes have gone by. In that case nothing has been pushed, and the record's
   * start is returned for the caller to try again from.
   */
  private long collectUndo(Slot slot, long from, UndoStack undoStack)
      throws SQLException, IOException {
    RelationCache relations = new RelationCache(context);
    try (ReplicationConnection replication =
        ReplicationConnection.open(context.options().endpoint())) {
      ReplicationStream stream = ResumeChecks.openStream(context, replication, slot.confirmed());
      Place place = Place.BETWEEN_TRANSACTIONS;
      while (true) {
        context.periodic().runDue();
        ReplicationMessage message = stream.poll();
        if (message != null) {
          clock.see(message);
        }
        if (message == null) {
          stream.await(PeriodicTasks.MAX_WAIT_MILLIS);
        } else if (message instanceof ReplicationMessage.Begin begin) {
          long commitLsn = begin.transaction().commitLsn();
          if (!Lsn.isAfter(snapshot.position(), commitLsn)) {
            return from;
          }
          place =
              Lsn.isAfter(from, commitLsn)
                  ? Place.IN_KEPT_TRANSACTION
                  : Place.IN_UNDONE_TRANSACTION;
        } else if (message instanceof ReplicationMessage.Commit commit) {
          if (place != Place.IN_UNDONE_TRANSACTION && Lsn.isAfter(commit.endLsn(), target)) {
            return commit.commitLsn();
          }
          place = Place.BETWEEN_TRANSACTIONS;
        } else if (message instanceof ReplicationMessage.Relation relation) {
          relations.describe(relation);
        } else if (message instanceof ReplicationMessage.Write write
            && place == Place.IN_UNDONE_TRANSACTION) {
          invert(write, relations, undoStack);
        } else if (message instanceof ReplicationMessage.RowWrite earlier) {
          relations.requirePresent(earlier.relation(), snapshot.tables());
        } else if (message instanceof ReplicationMessage.Keepalive keepalive
            && place == Place.BETWEEN_TRANSACTIONS
            && Wal.reaches(keepalive.position(), snapshot.position())) {
          return from;
        }
      }
    } finally {
      context.periodic().detach();
    }
  }

  private void invert(ReplicationMessage.Write write, RelationCache relations, UndoStack undoStack)
      throws SQLException, IOException {
    if (write instanceof ReplicationMessage.RowWrite row) {
      for (RelationMapping mapping : relations.of(row.relation(), snapshot.tables())) {
        undoStack.push(
            mapping
                .invert(row)
                .orElseThrow(
                    () ->
                        new Gap(
                            "the log has no old rows of "
                                + mapping.table()
                                + ", which needs REPLICA IDENTITY FULL for that")));
      }
    } else if (write instanceof ReplicationMessage.Truncate truncate) {
      for (LoadedTable table : snapshot.tables()) {
        if (!Collections.disjoint(table.occupied(), truncate.relations())) {
          throw new Gap(
              "table "
                  + table.name()
                  + " had a TRUNCATE since, and the log does not hold the rows it removed");
        }
      }
    }
  }
}
