package dev.deltagate.sink.postgres;

import dev.deltagate.client.postgres.ServerErrors;
import dev.deltagate.client.postgres.Sql;
import dev.deltagate.model.delta.Delta;
import dev.deltagate.model.delta.Deltas;
import dev.deltagate.model.delta.Position;
import dev.deltagate.model.value.Digest;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.problem.Problem;
import dev.deltagate.sink.ReplayFilter;
import dev.deltagate.sink.SinkQuery;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Optional;
import org.apache.flink.api.common.operators.ProcessingTimeService;
import org.apache.flink.api.connector.sink2.StatefulSinkWriter;

/**
 * Commits whole batches together with their position. An idle writer commits at once. A busy one
 * gathers the batches of a few milliseconds into one commit.
 *
 * <p>It borrows a connection only to commit. A large batch is written as it comes if a connection
 * can be reserved for that, and otherwise waits in a spool until its last part is there.
 */
final class PostgresWriter implements StatefulSinkWriter<Deltas, ResumingSink.Written> {
  private static final long GATHER_MILLIS = 3;

  private final PostgresSink sink;
  private final SinkQuery sinkQuery;
  private final String subject;
  private final Lease lease;
  private final DeltaSpool waiting = new DeltaSpool();
  private final PositionTable positions;
  private final TableUpdater target;
  private final ReplayFilter filter;
  private final ProcessingTimeService timers;
  private boolean uncommitted;
  private boolean whole = true;
  private boolean commitDue;
  private boolean failed;
  private long committedMillis;
  private String error = "";

  private PostgresWriter(
      PostgresSink sink, SinkQuery sinkQuery, Lease lease, ProcessingTimeService timers)
      throws SQLException {
    this.timers = timers;
    this.sink = sink;
    this.sinkQuery = sinkQuery;
    this.subject = subject(sink, sinkQuery);
    this.lease = lease;
    Connection connection = lease.connection();
    SinkTable destination = SinkTable.find(connection, sink).through(lease::connection);
    // A transaction that had read the catalog before the lock could miss tables made meanwhile.
    connection.commit();
    // Sinks that start together would race to create the table of positions.
    Sql.texts(
        connection,
        "SELECT pg_advisory_xact_lock(?)",
        Long.toString(Digest.of("sinks of " + destination.schema())));
    List<Problem> problems = destination.problems(sinkQuery);
    if (!problems.isEmpty()) {
      throw new DeltagateException(DeltagateException.Kind.INVALID, problems).about(subject);
    }
    positions = new PositionTable(destination, sinkQuery);
    positions.claim();
    target =
        sink.outbox()
            ? new OutboxTable(destination, sinkQuery)
            : new ResultTable(destination, sinkQuery);
    if (!destination.exists()) {
      target.create();
    }
    ReplayFilter replays = new ReplayFilter(sinkQuery, sink.identity(), positions.read());
    filter = sink.outbox() ? replays : replays.takingSnapshots();
    lease.commit();
  }

  static PostgresWriter open(
      PostgresSink sink,
      SinkQuery sinkQuery,
      Optional<Position> written,
      ProcessingTimeService timers)
      throws IOException {
    try {
      Lease lease = new Lease(sink.endpoint());
      try {
        lease.begin();
        if (Sql.holds(lease.connection(), "SELECT pg_is_in_recovery()")) {
          throw new SQLException("the server is a standby", "25006");
        }
        PostgresWriter writer = new PostgresWriter(sink, sinkQuery, lease, timers);
        written
            .filter(position -> !sinkQuery.resendCovers(position))
            .ifPresent(writer::requireReached);
        return writer;
      } catch (SQLException | RuntimeException e) {
        lease.close();
        throw e;
      }
    } catch (SQLException e) {
      throw ServerErrors.outage(subject(sink, sinkQuery), sink.endpoint(), e);
    }
  }

  /** A table that was dropped has no position, and is dealt with as a new one. */
  private void requireReached(Position written) {
    Optional<Position> stored = filter.position().filter(written::isAfter);
    if (stored.isPresent()) {
      throw DeltagateException.refused(
          "%s has lost commits, as after a failover or a restore: it is at %s, and was at %s"
              .formatted(subject, stored.get().cursors(), written.cursors()),
          "restore a savepoint from before that, or " + sinkQuery.resendHint());
    }
  }

  private static String subject(PostgresSink sink, SinkQuery sinkQuery) {
    return "query " + sinkQuery.query() + ", sink " + sink.identity();
  }

  @Override
  public void write(Deltas deltas, Context context) throws IOException {
    attempt(() -> add(deltas));
  }

  private interface Step {
    void run() throws SQLException, IOException;
  }

  /**
   * Runs a step unless an earlier one has failed. Flink may still call a writer whose timer has
   * thrown, and a commit would then store a position without the rows that were rolled back.
   */
  private void attempt(Step step) throws IOException {
    if (failed) {
      throw new IOException(subject + ": an earlier write has failed");
    }
    failed = true;
    try {
      step.run();
      failed = false;
    } catch (SQLException e) {
      throw failure(e);
    } catch (DeltagateException e) {
      requireClaim();
      throw e;
    }
  }

  private void add(Deltas deltas) throws SQLException, IOException {
    for (Delta delta : deltas.items()) {
      whole = !(delta instanceof Delta.Part part) || part.last();
      // The batches before a large one need not wait for it.
      if (!whole && ((Delta.Part) delta).offset() == 0) {
        commit();
      }
      if (admit(delta)) {
        waiting.add(delta);
        uncommitted = true;
      }
    }
    if (whole && uncommitted && !commitDue) {
      commitSoon();
    } else if (!whole && uncommitted && lease.tryReserve()) {
      lease.begin();
      waiting.drainTo(target);
    }
  }

  /** Right after a commit, more batches are probably queued, and they should share the next. */
  private void commitSoon() throws SQLException, IOException {
    long now = timers.getCurrentProcessingTime();
    if (Math.abs(now - committedMillis) >= GATHER_MILLIS) {
      commit();
      return;
    }
    commitDue = true;
    var unused =
        timers.registerTimer(
            now + GATHER_MILLIS,
            time -> {
              commitDue = false;
              flush(false);
            });
  }

  private boolean admit(Delta delta) {
    if (delta instanceof Delta.Progress) {
      return sink.outbox() && filter.admit(delta);
    }
    boolean beforeResend = delta instanceof Delta.Failure && sinkQuery.resendEpoch() != 0;
    if (!sink.outbox()
        && filter.position().isEmpty()
        && !delta.stamp().since().isEmpty()
        && !beforeResend) {
      throw filter.refusal("has not had the query's whole result, so it cannot follow its changes");
    }
    if (!filter.admit(delta)) {
      return false;
    }
    error = delta instanceof Delta.Failure failure ? failure.message() : "";
    return true;
  }

  private void commit() throws SQLException, IOException {
    if (uncommitted) {
      lease.begin();
      waiting.drainTo(target);
      target.flush();
      Optional<Position> position = filter.position();
      if (position.isPresent()) {
        positions.write(position.get(), error);
      } else {
        positions.requireClaim();
      }
      lease.commit();
      positions.committed();
      uncommitted = false;
      committedMillis = timers.getCurrentProcessingTime();
    }
  }

  /**
   * A writer that another run has replaced may fail on that run's rows. This gives the real cause.
   */
  private void requireClaim() throws IOException {
    try {
      lease.begin();
      lease.connection().rollback();
      positions.requireClaim();
      lease.commit();
    } catch (SQLException e) {
      throw ServerErrors.outage(subject, sink.endpoint(), e);
    }
  }

  private IOException failure(SQLException cause) throws IOException {
    if (lease.isActive() && !ServerErrors.isOutage(cause)) {
      requireClaim();
    }
    return ServerErrors.outage(subject, sink.endpoint(), cause);
  }

  /** A checkpoint never falls inside a batch, so this then commits everything. */
  @Override
  public void flush(boolean endOfInput) throws IOException {
    if (whole) {
      attempt(this::commit);
    }
  }

  @Override
  public List<ResumingSink.Written> snapshotState(long checkpoint) {
    return filter.position().stream()
        .map(at -> new ResumingSink.Written(sink.table(), at))
        .toList();
  }

  @Override
  public void close() throws SQLException, IOException {
    try (waiting) {
      lease.close();
    }
  }
}
