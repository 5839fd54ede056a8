package dev.deltagate.source.postgres.reader;

import static java.util.Objects.requireNonNull;

import dev.deltagate.model.change.Change;
import dev.deltagate.model.cursor.Lsn;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.source.postgres.protocol.LogMessage;
import dev.deltagate.source.postgres.protocol.LogStream;
import dev.deltagate.source.postgres.protocol.ReplicationConnection;
import dev.deltagate.source.postgres.protocol.RowDecoder;
import dev.deltagate.source.postgres.server.Imprint;
import dev.deltagate.source.postgres.server.Log;
import dev.deltagate.source.postgres.server.Rewrite;
import dev.deltagate.source.postgres.server.Slot;
import dev.deltagate.source.postgres.server.Survey;
import java.io.IOException;
import java.sql.SQLException;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.function.LongPredicate;

/**
 * Rebuilds the past when the state is lost: what a snapshot holds, less the slot's changes since a
 * cursor, is what the tables held at that cursor.
 */
final class Rewind {
  private final Context context;
  private final Snapshot snapshot;
  private final long target;

  Rewind(Context context, Snapshot snapshot, long target) {
    this.context = context;
    this.snapshot = snapshot;
    this.target = target;
  }

  static DeltagateException impossible(long target, String why) {
    return DeltagateException.refused(
        "there is no state, and the tables cannot be rebuilt as they were at "
            + Lsn.format(target)
            + ": "
            + why,
        "restore a savepoint with --from-savepoint, or run without start-after and take the whole result again");
  }

  /** Sends a load that ends at the target. */
  void load(Outbox outbox, Slot slot, ReplicationConnection.Origin origin, Landmark landmark)
      throws SQLException, IOException, InterruptedException {
    requireSettled(slot);
    try (Spool spool = new Spool()) {
      long resume = gather(slot, target, spool);
      if (resume != target) {
        gather(slot, resume, spool);
      }
      snapshot.copyTo(outbox);
      for (List<Change> undo = spool.pop(); !undo.isEmpty(); undo = spool.pop()) {
        outbox.addAll(undo);
      }
      outbox.endLoad(origin, target, resume, landmark);
    } catch (Gap | RowDecoder.UnknownLabelException e) {
      throw impossible(target, requireNonNull(e.getMessage()));
    }
  }

  /**
   * With no imprint to compare with, the catalog rows that matter must be older than the target.
   */
  private void requireSettled(Slot slot) throws SQLException {
    long next = Log.nextXid(context.control());
    long window =
        Math.min(
            age(next, slot.oldestXid()),
            age(next, context.publication().comment().horizon(target).orElse(slot.oldestXid())));
    LongPredicate recent = version -> version != 0 && age(next, version) <= window;
    for (Survey survey : snapshot.surveys()) {
      Imprint imprint = survey.imprint();
      String table = "table " + survey.table().name();
      if (imprint.routes().stream()
          .allMatch(
              route ->
                  recent.test(route.entryVersion())
                      || recent.test(route.publicationVersion())
                      || route.path().stream().anyMatch(recent::test))) {
        throw impossible(target, table + " may not have been published all the time since");
      }
      if (survey.members().stream()
          .anyMatch(member -> !member.born() && recent.test(member.part().link()))) {
        throw impossible(target, table + " may have had a partition attached since");
      }
      if (imprint.columns().stream().anyMatch(column -> recent.test(column.version()))
          && imprint.parts().stream()
              .anyMatch(part -> part.file() != 0 && part.file() != part.oid())) {
        throw impossible(target, table + " may have had a column rewritten since");
      }
      if (survey.viaRoot()
          && imprint.attributes().stream()
              .allMatch(column -> column.isDropped() || recent.test(column.version()))) {
        throw impossible(target, table + " may have been published as a partition since");
      }
      requireLogged(survey, recent);
      requirePartitionsKept(survey);
    }
  }

  private void requireLogged(Survey survey, LongPredicate recent) throws SQLException {
    for (Survey.Member member : survey.members()) {
      Imprint.Part part = member.part();
      if (part.file() != 0 && part.file() != part.oid()) {
        Rewrite rewrite = Rewrite.last(context.control(), part);
        if (recent.test(rewrite.transaction())
            && rewrite.wasAlterTable(context.control(), survey, part)
            && (part.parent() != 0 || part.entry() == 0 || survey.imprint().routes().size() > 1)) {
          throw impossible(target, "table " + member.name() + " may have been unlogged since");
        }
      }
    }
  }

  /** A dropped partition leaves nothing in the catalog or the log, so it takes a record of ours. */
  private void requirePartitionsKept(Survey survey) throws SQLException {
    Imprint imprint = survey.imprint();
    if (!imprint.isPartitioned()) {
      return;
    }
    String table = "table " + survey.table().name();
    Set<Long> seen =
        context
            .publication()
            .comment()
            .partitionsSince(target, imprint)
            .orElseThrow(
                () ->
                    impossible(target, "there is no record of which partitions " + table + " had"));
    if (!imprint.leaves().containsAll(seen)) {
      throw impossible(target, table + " may have had a partition detached or dropped since");
    }
  }

  private static long age(long next, long xid) {
    return (next - xid) & 0xFFFFFFFFL;
  }

  /**
   * Spools the inverse of each transaction whose commit record starts at or after {@code from}, and
   * returns {@code from}. If the target proves to lie inside a commit record, nothing is spooled
   * and that record's start is returned.
   */
  private long gather(Slot slot, long from, Spool spool) throws SQLException, IOException {
    Relations relations = new Relations(context);
    try (ReplicationConnection replication =
        ReplicationConnection.open(context.options().endpoint())) {
      LogStream stream = Continuity.stream(context, replication, slot.confirmed());
      boolean inside = false;
      boolean undoing = false;
      while (true) {
        context.upkeep().tick();
        LogMessage message = stream.poll();
        if (message == null) {
          stream.await(Upkeep.TICK_MILLIS);
        } else if (message instanceof LogMessage.Begin begin) {
          long commitLsn = begin.transaction().commitLsn();
          if (!Lsn.isAfter(snapshot.position(), commitLsn)) {
            return from;
          }
          inside = true;
          undoing = !Lsn.isAfter(from, commitLsn);
        } else if (message instanceof LogMessage.Commit commit) {
          if (!undoing && Lsn.isAfter(commit.endLsn(), target)) {
            return commit.commitLsn();
          }
          inside = false;
        } else if (message instanceof LogMessage.Relation relation) {
          relations.describe(relation);
        } else if (message instanceof LogMessage.Write write && undoing) {
          invert(write, relations, spool);
        } else if (message instanceof LogMessage.RowWrite earlier) {
          relations.requirePresent(earlier.relation(), snapshot.tables());
        } else if (message instanceof LogMessage.Keepalive keepalive
            && !inside
            && Log.reaches(keepalive.position(), snapshot.position())) {
          return from;
        }
      }
    } finally {
      context.upkeep().detach();
    }
  }

  private void invert(LogMessage.Write write, Relations relations, Spool spool)
      throws SQLException, IOException {
    if (write instanceof LogMessage.RowWrite row) {
      for (Binding binding : relations.of(row.relation(), snapshot.tables())) {
        spool.push(
            binding
                .invert(row)
                .orElseThrow(
                    () ->
                        new Gap(
                            "the log has no old rows of "
                                + binding.table()
                                + ", which needs REPLICA IDENTITY FULL for that")));
      }
    } else if (write instanceof LogMessage.Truncate truncate) {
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
