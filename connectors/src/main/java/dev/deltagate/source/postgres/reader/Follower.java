package dev.deltagate.source.postgres.reader;

import static java.util.Objects.requireNonNull;

import dev.deltagate.client.postgres.ServerErrors;
import dev.deltagate.model.change.Change;
import dev.deltagate.model.cursor.Lsn;
import dev.deltagate.model.cursor.Transaction;
import dev.deltagate.model.value.DataException;
import dev.deltagate.source.postgres.protocol.LogMessage;
import dev.deltagate.source.postgres.protocol.LogStream;
import dev.deltagate.source.postgres.protocol.ReplicationConnection;
import dev.deltagate.source.postgres.protocol.RowDecoder;
import dev.deltagate.source.postgres.server.Log;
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
final class Follower implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(Follower.class);

  /** No position is after this one. */
  static final long FOREVER = -1;

  private static final long PROGRESS_NANOS = TimeUnit.MILLISECONDS.toNanos(200);
  private static final int MESSAGES_PER_CHORE = 512;

  /**
   * A transaction this old is backlog: more will follow, and nobody is waiting for just this one.
   */
  private static final long BACKLOG_MICROS = 250_000;

  private static final long LINGER_NANOS = TimeUnit.MILLISECONDS.toNanos(1);

  private final Context context;
  private final Outbox outbox;
  private final CatalogWatch watch;
  private final Relations relations;
  private final LogStream stream;
  private final long start;

  /** The leaves that every table over them already counts as occupied. */
  private final Set<Long> occupied = new HashSet<>();

  private @Nullable Transaction transaction;
  private long ordinal;
  private boolean backlog;
  private long markedNanos = System.nanoTime();
  private boolean pruned;

  Follower(Context context, Outbox outbox, CatalogWatch watch, ReplicationConnection replication)
      throws SQLException {
    this.context = context;
    this.outbox = outbox;
    this.watch = watch;
    this.relations = new Relations(context);
    this.start = outbox.resume();
    this.stream = Continuity.stream(context, replication, start);
  }

  /** Sends every transaction that ends at or before {@code limit}, then progress up to it. */
  void follow(long limit) throws SQLException, IOException, InterruptedException {
    try {
      read(limit);
    } catch (RowDecoder.UnknownLabelException e) {
      watch.checkAfter(requireNonNull(transaction).xid());
      throw new Gap(requireNonNull(e.getMessage()));
    } catch (SQLException | DataException e) {
      // DDL can break the stream before it is noticed, and the catalog tells a better story.
      if (!(e instanceof SQLException error && ServerErrors.isOutage(error))) {
        watch.check();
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
    watch.check();
    outbox.retract();
    outbox.progress(limit);
  }

  /** Reads no more, but goes on confirming checkpoints until the reader is stopped. */
  void idle() throws SQLException, InterruptedException {
    while (true) {
      context.upkeep().tick();
      prune();
      TimeUnit.MILLISECONDS.sleep(Upkeep.TICK_MILLIS / 4);
    }
  }

  private void read(long limit) throws SQLException, IOException, InterruptedException {
    int unattended = 0;
    while (transaction != null || limit == FOREVER || !Log.reaches(outbox.resume(), limit)) {
      LogMessage message = stream.poll();
      if (message == null && outbox.hasMarks() && (backlog || outbox.isOutletBusy())) {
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
        stream.await(Upkeep.TICK_MILLIS);
      }
    }
  }

  /** Returns false at the first transaction that ends after the limit. */
  private boolean accept(LogMessage message, long limit) throws SQLException, InterruptedException {
    if (message instanceof LogMessage.Write write) {
      Transaction writer = open();
      if (++ordinal > outbox.sent()) {
        outbox.write(writer, ordinal, () -> translate(write));
      }
    } else if (message instanceof LogMessage.Begin begin) {
      begin(begin);
      return Lsn.isAfter(limit, begin.transaction().commitLsn());
    } else if (message instanceof LogMessage.Commit commit) {
      if (commit.commitLsn() != open().commitLsn() || ordinal < outbox.sent()) {
        throw new Gap("transaction " + open().xid() + " is not as it was when it was first read");
      }
      if (Lsn.isAfter(commit.endLsn(), limit)) {
        return false;
      }
      outbox.commit(commit.endLsn(), open());
      transaction = null;
    } else if (message instanceof LogMessage.Relation relation) {
      watch.checkAfter(open().xid());
      relations.describe(relation);
    } else if (message instanceof LogMessage.Keepalive keepalive && transaction == null) {
      if (outbox.openCommit() != 0 && Lsn.isAfter(keepalive.position(), outbox.openCommit())) {
        throw lostOpenTransaction();
      }
      outbox.pass(keepalive.position());
    }
    return true;
  }

  private void begin(LogMessage.Begin begin) {
    long commitLsn = begin.transaction().commitLsn();
    if (transaction != null || Lsn.isAfter(outbox.resume(), commitLsn)) {
      throw new DataException("the transaction at " + Lsn.format(commitLsn) + " came out of order");
    }
    if (outbox.openCommit() != 0 && outbox.openCommit() != commitLsn) {
      throw lostOpenTransaction();
    }
    transaction = begin.transaction();
    ordinal = 0;
    backlog = begin.ageMicros() > BACKLOG_MICROS;
  }

  private Gap lostOpenTransaction() {
    return new Gap(
        "the slot did not send the partly read transaction at "
            + Lsn.format(outbox.openCommit())
            + " again");
  }

  private Transaction open() {
    if (transaction == null) {
      throw new DataException("a replication message came outside a transaction");
    }
    return transaction;
  }

  private List<Change> translate(LogMessage.Write write) throws SQLException {
    if (write instanceof LogMessage.Truncate truncate) {
      return truncate(truncate.relations());
    }
    LogMessage.RowWrite row = (LogMessage.RowWrite) write;
    List<Binding> bindings = relations.of(row.relation(), outbox.tables());
    if (occupied.add(row.relation())) {
      for (LoadedTable table : outbox.tables()) {
        if (table.imprint().leaves().contains(row.relation())) {
          outbox.replace(table.occupying(row.relation()));
        }
      }
    }
    return bindings.size() == 1
        ? List.of(bindings.get(0).translate(row))
        : bindings.stream().map(binding -> binding.translate(row)).toList();
  }

  private List<Change> truncate(List<Long> truncated) {
    List<Change> changes = new ArrayList<>();
    for (LoadedTable table : outbox.tables()) {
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
      outbox.replace(new LoadedTable(table.layout(), table.imprint(), Set.of()));
    }
    occupied.clear();
    return changes;
  }

  private void chores(boolean quiet, long limit) throws SQLException, InterruptedException {
    boolean due = System.nanoTime() - markedNanos >= PROGRESS_NANOS;
    Long gate = context.subscription().startAfter();
    if (due || (gate != null && Lsn.isAfter(gate, outbox.cursor()))) {
      long passed = Lsn.min(outbox.resume(), limit);
      boolean opens = gate != null && Log.reaches(passed, gate);
      if (due || opens) {
        outbox.progress(opens ? Lsn.min(Lsn.max(passed, requireNonNull(gate)), limit) : passed);
      }
    }
    if ((quiet || due) && outbox.hasMarks()) {
      outbox.flushMarked();
      markedNanos = System.nanoTime();
    }
    context.upkeep().tick();
    watch.checkIfDue();
    prune();
  }

  /**
   * Tables that are no longer read leave the publication only when the slot has passed the point
   * where they last were. Until then, a savepoint that reads them can still be restored.
   */
  private void prune() throws SQLException {
    if (pruned
        || !Lsn.isAfter(context.upkeep().confirmed(), start)
        || outbox.tables().size() < context.captures().size()) {
      return;
    }
    pruned = true;
    try {
      context
          .publication()
          .keepOnly(outbox.tables().stream().map(table -> table.imprint().oid()).toList());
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
    context.upkeep().detach();
  }
}
