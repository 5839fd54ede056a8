package dev.deltagate.source.postgres.reader.snapshot;

import dev.deltagate.client.postgres.ServerErrors;
import dev.deltagate.model.cursor.Lsn;
import dev.deltagate.model.value.DataException;
import dev.deltagate.problem.Reason;
import dev.deltagate.source.postgres.protocol.ReplicationConnection;
import dev.deltagate.source.postgres.protocol.ReplicationMessage;
import dev.deltagate.source.postgres.protocol.ReplicationStream;
import dev.deltagate.source.postgres.reader.offset.Gap;
import dev.deltagate.source.postgres.reader.offset.StaleTables;
import dev.deltagate.source.postgres.reader.shared.ChangeBatcher;
import dev.deltagate.source.postgres.reader.shared.PeriodicTasks;
import dev.deltagate.source.postgres.reader.shared.ReaderContext;
import dev.deltagate.source.postgres.reader.stream.ResumeChecks;
import dev.deltagate.source.postgres.server.Wal;
import java.io.IOException;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Brings the rows that a load has sent up to a later snapshot, by sending the log's writes in
 * between as part of the load.
 *
 * <p>Its changes may be sent twice. So the load's position need not count writes, and follows only
 * from time to time, to the end of a transaction.
 */
final class LogFold {
  /** The position follows after this many writes, which also bounds the keys of one lookup. */
  private static final int WRITES_PER_STEP = 1000;

  /** However short a round is, its fold gets this many writes or this long, to outrun writers. */
  private static final int MIN_WRITES = 10_000;

  private static final Duration MIN_LENGTH = Duration.ofMinutes(1);

  /** Where in the stream the fold is. */
  private enum Place {
    BETWEEN_TRANSACTIONS,
    IN_TRANSACTION
  }

  /** Something to do with each table. */
  private interface Action {
    void on(TableFold table) throws SQLException, InterruptedException;
  }

  private final ReaderContext context;
  private final ChangeBatcher batcher;
  private final Restarts restarts;
  private final long target;
  private final List<TableFold> tables = new ArrayList<>();

  /** Every transaction that ends at or before this has been folded. */
  private long committed;

  private long writes;

  /** It folds the tables whose progress is recorded. */
  LogFold(ReaderContext context, ChangeBatcher batcher, Snapshot snapshot, Restarts restarts) {
    this.context = context;
    this.batcher = batcher;
    this.restarts = restarts;
    this.target = snapshot.position();
    this.committed = batcher.tracker().resume();
    for (TableScan scan : snapshot.scans()) {
      if (batcher.tracker().progress().containsKey(scan.id())) {
        tables.add(new TableFold(context, batcher, snapshot.connections().get(0), scan));
      }
    }
  }

  /** Returns whether it reached the snapshot before the deadline. */
  boolean run(Deadline deadline) throws SQLException, IOException, InterruptedException {
    if (tables.isEmpty()) {
      batcher.skipTo(target);
      return true;
    }
    try (ReplicationConnection replication =
        ReplicationConnection.open(context.options().endpoint())) {
      boolean reached = read(ResumeChecks.openStream(context, replication, committed), deadline);
      step();
      if (reached) {
        forEachTable(TableFold::requireNoneAbsent);
        batcher.skipTo(target);
      }
      return reached;
    } finally {
      context.periodic().detach();
    }
  }

  private boolean read(ReplicationStream stream, Deadline deadline)
      throws SQLException, IOException, InterruptedException {
    long start = committed;
    Deadline minimum = Deadline.after(MIN_LENGTH);
    Place place = Place.BETWEEN_TRANSACTIONS;
    while (place == Place.IN_TRANSACTION || !Wal.reaches(committed, target)) {
      if (place == Place.BETWEEN_TRANSACTIONS
          && committed != start
          && deadline.hasPassed()
          && (writes >= MIN_WRITES || minimum.hasPassed())) {
        return false;
      }
      context.periodic().runDue();
      ReplicationMessage message = poll(stream);
      if (message == null) {
        stream.await(PeriodicTasks.MAX_WAIT_MILLIS);
      } else if (message instanceof ReplicationMessage.Begin begin) {
        if (!Lsn.isAfter(target, begin.transaction().commitLsn())) {
          return true;
        }
        place = Place.IN_TRANSACTION;
      } else if (message instanceof ReplicationMessage.Relation relation) {
        tables.forEach(table -> table.describe(relation));
      } else if (message instanceof ReplicationMessage.Write write) {
        forEachTable(table -> table.fold(write));
        if (++writes % WRITES_PER_STEP == 0) {
          step();
        }
      } else if (message instanceof ReplicationMessage.Commit commit) {
        committed = commit.endLsn();
        place = Place.BETWEEN_TRANSACTIONS;
      } else if (message instanceof ReplicationMessage.Keepalive keepalive
          && place == Place.BETWEEN_TRANSACTIONS) {
        committed = Lsn.max(committed, Lsn.min(keepalive.position(), target));
      }
    }
    return true;
  }

  private static @Nullable ReplicationMessage poll(ReplicationStream stream)
      throws SQLException, IOException {
    try {
      return stream.poll();
    } catch (DataException e) {
      throw Gap.unreadable(e);
    } catch (SQLException e) {
      if (ServerErrors.isUnconvertibleText(e)) {
        throw Gap.unconvertible(e);
      }
      throw e;
    }
  }

  private void step() throws SQLException, InterruptedException {
    forEachTable(TableFold::completeRows);
    batcher.skipTo(committed);
  }

  private void forEachTable(Action action) throws SQLException, InterruptedException {
    for (Iterator<TableFold> each = tables.iterator(); each.hasNext(); ) {
      TableFold table = each.next();
      try {
        action.on(table);
      } catch (StaleTables stale) {
        restarts.add(table.scan(), Reason.of(stale));
        each.remove();
      }
    }
  }
}
