package dev.deltagate.source.postgres.reader.stream;

import static java.util.Objects.requireNonNull;

import dev.deltagate.client.postgres.ServerErrors;
import dev.deltagate.model.cursor.Lsn;
import dev.deltagate.model.cursor.Transaction;
import dev.deltagate.model.value.DataException;
import dev.deltagate.source.postgres.protocol.ReplicationConnection;
import dev.deltagate.source.postgres.protocol.ReplicationMessage;
import dev.deltagate.source.postgres.protocol.ReplicationStream;
import dev.deltagate.source.postgres.protocol.RowDecoder;
import dev.deltagate.source.postgres.reader.catalog.CatalogWatcher;
import dev.deltagate.source.postgres.reader.offset.Gap;
import dev.deltagate.source.postgres.reader.offset.StaleTables;
import dev.deltagate.source.postgres.reader.shared.ChangeBatcher;
import dev.deltagate.source.postgres.reader.shared.OffsetTracker;
import dev.deltagate.source.postgres.reader.shared.PeriodicTasks;
import dev.deltagate.source.postgres.reader.shared.ReaderContext;
import dev.deltagate.source.postgres.server.Wal;
import java.io.IOException;
import java.sql.SQLException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * Reads the slot's messages from the stored offset on, checks that they come in the expected order,
 * and gives each transaction to the {@link ChangeBatcher}.
 *
 * <p>The server can only send a transaction from its beginning. If an earlier attempt sent part of
 * one to the job, it is read again here, and the writes that the offset has counted are skipped.
 */
public final class StreamReader implements AutoCloseable {
  /** A limit that is never reached: as an unsigned number, it is after every position. */
  public static final long NO_LIMIT = -1;

  /** While messages keep coming, the periodic work is done after this many. */
  private static final int MESSAGES_PER_ROUND = 512;

  private static final long LINGER_NANOS = TimeUnit.MILLISECONDS.toNanos(1);

  /** Where a message leaves the reader. */
  private enum Outcome {
    WITHIN_LIMIT,
    /** The message belongs to a transaction that ends after the limit, so reading is over. */
    PAST_LIMIT
  }

  private final ReaderContext context;
  private final ChangeBatcher batcher;
  private final OffsetTracker tracker;
  private final CatalogWatcher watcher;
  private final WriteTranslator translator;
  private final FlushPolicy flushPolicy;
  private final PublicationPruner pruner;
  private final Heartbeats heartbeats;
  private final ReplicationStream stream;

  /** The transaction whose Begin has come and whose Commit has not; null between transactions. */
  private @Nullable Transaction current;

  /** How many writes of the current transaction have come, skipped ones included. */
  private long writes;

  private boolean inHeartbeat;

  public StreamReader(
      ReaderContext context,
      ChangeBatcher batcher,
      CatalogWatcher watcher,
      ReplicationConnection replication)
      throws SQLException {
    this.context = context;
    this.batcher = batcher;
    this.tracker = batcher.tracker();
    this.watcher = watcher;
    this.translator = new WriteTranslator(context, tracker);
    this.flushPolicy = new FlushPolicy(batcher, watcher, context.subscription().startAfter());
    this.heartbeats = new Heartbeats(context);
    this.pruner = new PublicationPruner(context, tracker);
    this.stream = ResumeChecks.openStream(context, replication, tracker.resume());
  }

  /** Batches every transaction that ends at or before {@code limit}, then progress up to it. */
  public void readUntil(long limit) throws SQLException, IOException, InterruptedException {
    try {
      readMessages(limit);
    } catch (RowDecoder.UnknownLabelException e) {
      // If the label was simply added, the catalog check says so, and no new snapshot is needed.
      watcher.check();
      throw StaleTables.rows(e.table(), requireNonNull(e.getMessage()));
    } catch (SQLException | DataException e) {
      // The cause may be DDL that has not been noticed yet, such as a dropped publication. The
      // catalog check then throws an error that names it, which helps more than the stream's.
      if (!(e instanceof SQLException error && ServerErrors.isOutage(error))) {
        watcher.check();
      }
      if (e instanceof SQLException error && ServerErrors.isUnconvertibleText(error)) {
        throw Gap.unconvertible(error);
      }
      if (e instanceof DataException) {
        throw Gap.unreadable(e);
      }
      throw e;
    }
    watcher.check();
    batcher.discardOpenTransaction();
    batcher.progress(limit);
  }

  /** Reads no more, but goes on confirming checkpoints until the reader is stopped. */
  public void idle() throws SQLException, InterruptedException {
    while (true) {
      context.periodic().runDue();
      pruner.pruneIfDue();
      TimeUnit.MILLISECONDS.sleep(PeriodicTasks.MAX_WAIT_MILLIS / 4);
    }
  }

  private void readMessages(long limit) throws SQLException, IOException, InterruptedException {
    int messagesInRound = 0;
    while (current != null || limit == NO_LIMIT || !Wal.reaches(tracker.resume(), limit)) {
      ReplicationMessage message = poll();
      if (message == null) {
        messagesInRound = 0;
        doPeriodicWork(FlushPolicy.Traffic.QUIET, limit);
        stream.await(heartbeats.waitMillis());
      } else if (handle(message, limit) == Outcome.PAST_LIMIT) {
        return;
      } else if (++messagesInRound == MESSAGES_PER_ROUND) {
        messagesInRound = 0;
        doPeriodicWork(FlushPolicy.Traffic.FLOWING, limit);
      }
    }
  }

  private @Nullable ReplicationMessage poll() throws SQLException, IOException {
    ReplicationMessage message = stream.poll();
    if (message == null && flushPolicy.shouldLinger()) {
      LockSupport.parkNanos(LINGER_NANOS);
      return stream.poll();
    }
    return message;
  }

  private void doPeriodicWork(FlushPolicy.Traffic traffic, long limit)
      throws SQLException, InterruptedException {
    flushPolicy.flushIfDue(traffic, limit);
    context.periodic().runDue();
    heartbeats.writeIfDue();
    watcher.checkIfDue();
    pruner.pruneIfDue();
  }

  private Outcome handle(ReplicationMessage message, long limit)
      throws SQLException, InterruptedException {
    if (message instanceof ReplicationMessage.Write write) {
      onWrite(write);
    } else if (message instanceof ReplicationMessage.Begin begin) {
      return onBegin(begin, limit);
    } else if (message instanceof ReplicationMessage.Commit commit) {
      return onCommit(commit, limit);
    } else if (message instanceof ReplicationMessage.Relation relation) {
      // The server describes a table before its first write, and again after any DDL on it.
      watcher.checkAfter(requireCurrent().xid());
      translator.describe(relation);
    } else if (heartbeats.matches(message) && current != null) {
      inHeartbeat = true;
    } else if (message instanceof ReplicationMessage.Keepalive keepalive && current == null) {
      onKeepalive(keepalive);
    }
    return Outcome.WITHIN_LIMIT;
  }

  private Outcome onBegin(ReplicationMessage.Begin begin, long limit) {
    long commitLsn = begin.transaction().commitLsn();
    if (current != null || Lsn.isAfter(tracker.resume(), commitLsn)) {
      throw new DataException("the transaction at " + Lsn.format(commitLsn) + " came out of order");
    }
    if (tracker.openCommit() != 0 && tracker.openCommit() != commitLsn) {
      throw lostOpenTransaction();
    }
    current = begin.transaction();
    writes = 0;
    inHeartbeat = false;
    flushPolicy.onBegin(begin);
    return Lsn.isAfter(limit, commitLsn) ? Outcome.WITHIN_LIMIT : Outcome.PAST_LIMIT;
  }

  private void onWrite(ReplicationMessage.Write write) throws SQLException, InterruptedException {
    Transaction transaction = requireCurrent();
    if (writes == 0) {
      requireFresh(transaction);
    }
    if (++writes > tracker.openWrites()) {
      batcher.write(transaction, writes, () -> translator.translate(write));
    }
  }

  /** DDL before this transaction may have changed any table that its rows are joined with. */
  private void requireFresh(Transaction transaction) throws SQLException, InterruptedException {
    if (!watcher.isFreshAfter(transaction.xid())) {
      if (batcher.hasCompletedChanges()) {
        batcher.flushCompleted();
      }
      watcher.requireFreshAfter(transaction.xid());
    }
  }

  private Outcome onCommit(ReplicationMessage.Commit commit, long limit)
      throws SQLException, InterruptedException {
    Transaction transaction = requireCurrent();
    if (commit.commitLsn() != transaction.commitLsn() || writes < tracker.openWrites()) {
      throw new Gap(
          "transaction " + transaction.xid() + " is not as it was when it was first read");
    }
    // Begin gives only the start of the commit record, and the limit may lie inside that record.
    if (Lsn.isAfter(commit.endLsn(), limit)) {
      return Outcome.PAST_LIMIT;
    }
    if (inHeartbeat && writes == 0) {
      requireFresh(transaction);
      batcher.heartbeat(commit.endLsn(), transaction);
    } else {
      batcher.commit(commit.endLsn(), transaction);
    }
    current = null;
    return Outcome.WITHIN_LIMIT;
  }

  private void onKeepalive(ReplicationMessage.Keepalive keepalive) {
    if (tracker.openCommit() != 0 && Lsn.isAfter(keepalive.position(), tracker.openCommit())) {
      throw lostOpenTransaction();
    }
    batcher.skipTo(keepalive.position());
  }

  private Gap lostOpenTransaction() {
    return new Gap(
        "the slot did not send the partly read transaction at "
            + Lsn.format(tracker.openCommit())
            + " again");
  }

  private Transaction requireCurrent() {
    if (current == null) {
      throw new DataException("a replication message came outside a transaction");
    }
    return current;
  }

  @Override
  public void close() {
    context.periodic().detach();
  }
}
