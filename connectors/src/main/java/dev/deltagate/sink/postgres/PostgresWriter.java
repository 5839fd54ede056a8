package dev.deltagate.sink.postgres;

import dev.deltagate.client.postgres.ServerErrors;
import dev.deltagate.client.postgres.Sql;
import dev.deltagate.model.delta.Delta;
import dev.deltagate.model.delta.Deltas;
import dev.deltagate.model.delta.Position;
import dev.deltagate.model.value.Digest;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.problem.Problem;
import dev.deltagate.sink.DeadLetters;
import dev.deltagate.sink.ReplayFilter;
import dev.deltagate.sink.Sender;
import dev.deltagate.sink.SinkQuery;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Optional;

/**
 * Commits whole batches together with their position. It has a connection only from its first write
 * after a commit until the next commit.
 */
final class PostgresWriter implements Sender {
  private final PostgresSink sink;
  private final SinkQuery sinkQuery;
  private final String subject;
  private final Lease lease;
  private final PositionTable positions;
  private final TableUpdater target;
  private final ReplayFilter filter;
  private final DeadLetters deadLetters;
  private String error = "";
  private boolean admittedAny;

  private PostgresWriter(
      PostgresSink sink, SinkQuery sinkQuery, Lease lease, DeadLetters deadLetters)
      throws SQLException {
    this.deadLetters = deadLetters;
    this.sink = sink;
    this.sinkQuery = sinkQuery;
    this.subject = sinkQuery.subject(sink.identity());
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
            ? new OutboxTable(destination, sinkQuery, deadLetters)
            : new ResultTable(destination, sinkQuery, deadLetters);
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
      Optional<CommittedPosition> committed,
      DeadLetters deadLetters)
      throws IOException {
    try {
      Lease lease = new Lease(sink.endpoint());
      try {
        lease.begin();
        if (Sql.holds(lease.connection(), "SELECT pg_is_in_recovery()")) {
          throw new SQLException("the server is a standby", "25006");
        }
        PostgresWriter writer = new PostgresWriter(sink, sinkQuery, lease, deadLetters);
        committed.ifPresent(at -> at.requireKept(sink, sinkQuery, writer.filter.position()));
        return writer;
      } catch (SQLException | RuntimeException e) {
        lease.close();
        throw e;
      }
    } catch (SQLException e) {
      throw ServerErrors.outage(sinkQuery.subject(sink.identity()), sink.endpoint(), e);
    }
  }

  @Override
  public void write(Deltas deltas) throws IOException {
    for (Delta delta : deltas.items()) {
      if (admit(delta)) {
        admittedAny = true;
        deadLetters.supersede(delta);
        attempt(
            () -> {
              lease.begin();
              target.add(delta);
            });
      }
    }
  }

  @Override
  public void redeliver(Delta.Part letter) throws IOException {
    attempt(
        () -> {
          lease.begin();
          target.redeliver(letter);
        });
  }

  @Override
  public boolean hasPassed(Position position) {
    return filter.hasPassed(position);
  }

  @Override
  public String flush() throws IOException {
    if (lease.isActive()) {
      attempt(this::commit);
    }
    return filter.position().map(at -> new CommittedPosition(sink.table(), at).encode()).orElse("");
  }

  private interface Step {
    void run() throws SQLException, IOException;
  }

  private void attempt(Step step) throws IOException {
    try {
      step.run();
    } catch (SQLException e) {
      throw failure(e);
    } catch (DeltagateException e) {
      requireClaim();
      throw e;
    }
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
    target.flush();
    deadLetters.sync();
    Optional<Position> position = filter.position();
    // Dead letters alone move nothing, and must leave the query's error in its place.
    if (position.isPresent() && admittedAny) {
      positions.write(position.get(), error);
    } else {
      positions.requireClaim();
    }
    lease.commit();
    positions.committed();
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

  @Override
  public void abort() {
    lease.abort();
  }

  @Override
  public void close() throws IOException {
    try {
      lease.close();
    } catch (SQLException e) {
      throw new IOException(subject + ": " + ServerErrors.message(e), e);
    }
  }
}
