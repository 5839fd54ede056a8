package dev.deltagate.source.postgres.reader.stream;

import static java.util.Objects.requireNonNull;

import dev.deltagate.client.postgres.ServerErrors;
import dev.deltagate.model.change.Change;
import dev.deltagate.model.cursor.Lsn;
import dev.deltagate.model.cursor.Transaction;
import dev.deltagate.model.value.DataException;
import dev.deltagate.source.postgres.protocol.ReplicationConnection;
import dev.deltagate.source.postgres.protocol.ReplicationMessage;
import dev.deltagate.source.postgres.protocol.ReplicationStream;
import dev.deltagate.source.postgres.protocol.RowDecoder;
import dev.deltagate.source.postgres.reader.catalog.CatalogWatcher;
import dev.deltagate.source.postgres.reader.offset.Gap;
import dev.deltagate.source.postgres.reader.offset.LoadedTable;
import dev.deltagate.source.postgres.reader.shared.ChangeBatcher;
import dev.deltagate.source.postgres.reader.shared.PeriodicTasks;
import dev.deltagate.source.postgres.reader.shared.ReaderContext;
import dev.deltagate.source.postgres.server.Wal;
import java.io.IOException;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Reads the slot from the bookmark on, and puts its transactions in the outbox. */
public final class StreamReader implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(StreamReader.class);

  /** No position is after this one. */
  public static final long FOREVER = -1;

  private static final long PROGRESS_NANOS = TimeUnit.MILLISECONDS.toNanos(200);
  private static final int MESSAGES_PER_CHORE = 512;

  /**
   * A transaction this old is backlog: more will follow, and nobody is waiting for just this one.
   */
  private static final long BACKLOG_MICROS = 250_000;

  private static final long LINGER_NANOS = TimeUnit.MILLISECONDS.toNanos(1);

  private final ReaderContext context;
  private final ChangeBatcher batcher;
  private final CatalogWatcher watcher;
  private final RelationCache relations;
  private final ReplicationStream stream;
  private final long start;

  /** The leaves that every table over them already counts as occupied. */
  private final Set<Long> occupied = new HashSet<>();

  private @Nullable Transaction transaction;
  private long ordinal;
  private boolean backlog;
  private long markedNanos = System.nanoTime();
  private boolean pruned;

  public StreamReader(
      ReaderContext context,
      ChangeBatcher batcher,
      CatalogWatcher watcher,
      ReplicationConnection replication)
      throws SQLException {
    this.context = context;
    this.batcher = batcher;
    this.watcher = watcher;
    this.relations = new RelationCache(context);
    this.start = batcher.resume();
    this.stream = ResumeChecks.openStream(context, replication, start);
  }

  /** Sends every transaction that ends at or before {@code limit}, then progress up to it. */
  public void follow(long limit) throws SQLException, IOException, InterruptedException {
    try {
      read(limit);
    } catch (RowDecoder.UnknownLabelException e) {
      watcher.checkAfter(requireNonNull(transaction).xid());
      throw new Gap(requireNonNull(e.getMessage()));
    } catch (SQLException | DataException e) {
      // DDL can break the stream before it is noticed, and the catalog tells a better story.
      if (!(e instanceof SQLException error && ServerErrors.isOutage(error))) {
        watcher.check();
      }
      if (e instanceof SQLException error && ServerErrors.isUnconvertibleText(error)) {
        // The server would stop at this write each time, even once the value has been corrected.
        throw new Gap(
            "the log holds a value that must first be corrected: " + ServerErrors.message(error));
      }
      if (e instanceof DataException) {
        throw new Gap("the log cannot be read on: " + e.getMessage());
      }
      throw e;
    }
    watcher.check();
    batcher.retract();
    batcher.progress(limit);
  }

  /** Reads no more, but goes on confirming checkpoints until the reader is stopped. */
  public void idle() throws SQLException, InterruptedException {
    while (true) {
      context.periodic().runDue();
      prune();
      TimeUnit.MILLISECONDS.sleep(PeriodicTasks.MAX_WAIT_MILLIS / 4);
    }
  }

  private void read(long limit) throws SQLException, IOException, InterruptedException {
    int unattended = 0;
    while (transaction != null || limit == FOREVER || !Wal.reaches(batcher.resume(), limit)) {
      ReplicationMessage message = stream.poll();
      if (message == null && batcher.hasMarks() && (backlog || batcher.isOutletBusy())) {
        LockSupport.parkNanos(LINGER_NANOS);
        message = stream.poll();
      }
      if (message != null && !accept(message, limit)) {
        return;
      }
      if (message == null || ++unattended == MESSAGES_PER_CHORE) {
        unattended = 0;
        chores(message == null, limit);
      }
      if (message == null) {
        stream.await(PeriodicTasks.MAX_WAIT_MILLIS);
      }
    }
  }

  /** Returns false at the first transaction that ends after the limit. */
  private boolean accept(ReplicationMessage message, long limit)
      throws SQLException, InterruptedException {
    if (message instanceof ReplicationMessage.Write write) {
      Transaction writer = open();
      if (++ordinal > batcher.sent()) {
        batcher.write(writer, ordinal, () -> translate(write));
      }
    } else if (message instanceof ReplicationMessage.Begin begin) {
      begin(begin);
      return Lsn.isAfter(limit, begin.transaction().commitLsn());
    } else if (message instanceof ReplicationMessage.Commit commit) {
      if (commit.commitLsn() != open().commitLsn() || ordinal < batcher.sent()) {
        throw new Gap("transaction " + open().xid() + " is not as it was when it was first read");
      }
      if (Lsn.isAfter(commit.endLsn(), limit)) {
        return false;
      }
      batcher.commit(commit.endLsn(), open());
      transaction = null;
    } else if (message instanceof ReplicationMessage.Relation relation) {
      watcher.checkAfter(open().xid());
      relations.describe(relation);
    } else if (message instanceof ReplicationMessage.Keepalive keepalive && transaction == null) {
      if (batcher.openCommit() != 0 && Lsn.isAfter(keepalive.position(), batcher.openCommit())) {
        throw lostOpenTransaction();
      }
      batcher.pass(keepalive.position());
    }
    return true;
  }

  private void begin(ReplicationMessage.Begin begin) {
    long commitLsn = begin.transaction().commitLsn();
    if (transaction != null || Lsn.isAfter(batcher.resume(), commitLsn)) {
      throw new DataException("the transaction at " + Lsn.format(commitLsn) + " came out of order");
    }
    if (batcher.openCommit() != 0 && batcher.openCommit() != commitLsn) {
      throw lostOpenTransaction();
    }
    transaction = begin.transaction();
    ordinal = 0;
    backlog = begin.ageMicros() > BACKLOG_MICROS;
  }

  private Gap lostOpenTransaction() {
    return new Gap(
        "the slot did not send the partly read transaction at "
            + Lsn.format(batcher.openCommit())
            + " again");
  }

  private Transaction open() {
    if (transaction == null) {
      throw new DataException("a replication message came outside a transaction");
    }
    return transaction;
  }

  private List<Change> translate(ReplicationMessage.Write write) throws SQLException {
    if (write instanceof ReplicationMessage.Truncate truncate) {
      return truncate(truncate.relations());
    }
    ReplicationMessage.RowWrite row = (ReplicationMessage.RowWrite) write;
    List<RelationMapping> bindings = relations.of(row.relation(), batcher.tables());
    if (occupied.add(row.relation())) {
      for (LoadedTable table : batcher.tables()) {
        if (table.version().leaves().contains(row.relation())) {
          batcher.replace(table.occupying(row.relation()));
        }
      }
    }
    return bindings.size() == 1
        ? List.of(bindings.get(0).translate(row))
        : bindings.stream().map(mapping -> mapping.translate(row)).toList();
  }

  private List<Change> truncate(List<Long> truncated) {
    List<Change> changes = new ArrayList<>();
    for (LoadedTable table : batcher.tables()) {
      if (Collections.disjoint(table.occupied(), truncated)) {
        continue;
      }
      if (!truncated.containsAll(table.occupied())) {
        throw new Gap(
            "a partition of "
                + table.name()
                + " was truncated, and the log does not say which rows it held");
      }
      changes.add(new Change.Truncate(table.layout().id()));
      batcher.replace(new LoadedTable(table.layout(), table.version(), Set.of()));
    }
    occupied.clear();
    return changes;
  }

  private void chores(boolean quiet, long limit) throws SQLException, InterruptedException {
    boolean due = System.nanoTime() - markedNanos >= PROGRESS_NANOS;
    Long gate = context.subscription().startAfter();
    if (due || (gate != null && Lsn.isAfter(gate, batcher.cursor()))) {
      long passed = Lsn.min(batcher.resume(), limit);
      boolean opens = gate != null && Wal.reaches(passed, gate);
      if (due || opens) {
        batcher.progress(opens ? Lsn.min(Lsn.max(passed, requireNonNull(gate)), limit) : passed);
      }
    }
    if ((quiet || due) && batcher.hasMarks()) {
      batcher.flushMarked();
      markedNanos = System.nanoTime();
    }
    context.periodic().runDue();
    watcher.checkIfDue();
    prune();
  }

  /**
   * Tables that are no longer read leave the publication only when the slot has passed the point
   * where they last were. Until then, a savepoint that reads them can still be restored.
   */
  private void prune() throws SQLException {
    if (pruned
        || !Lsn.isAfter(context.periodic().confirmed(), start)
        || batcher.tables().size() < context.captures().size()) {
      return;
    }
    pruned = true;
    try {
      context
          .publication()
          .keepOnly(batcher.tables().stream().map(table -> table.version().oid()).toList());
    } catch (SQLException e) {
      if (context.control().isClosed()) {
        throw e;
      }
      LOG.warn(
          "{}: unread tables stay published until the next run: {}",
          context.options().subject(),
          ServerErrors.message(e));
    }
  }

  @Override
  public void close() {
    context.periodic().detach();
  }
}
