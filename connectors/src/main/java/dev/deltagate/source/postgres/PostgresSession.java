package dev.deltagate.source.postgres;

import dev.deltagate.client.postgres.ServerErrors;
import dev.deltagate.client.postgres.Sql;
import dev.deltagate.model.catalog.Catalog;
import dev.deltagate.model.change.CapturedTable;
import dev.deltagate.model.cursor.Lsn;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.problem.Problem;
import dev.deltagate.source.SourceSession;
import dev.deltagate.source.Subscription;
import dev.deltagate.source.postgres.server.Hosting;
import dev.deltagate.source.postgres.server.LogMessages;
import dev.deltagate.source.postgres.server.Publication;
import dev.deltagate.source.postgres.server.Readiness;
import dev.deltagate.source.postgres.server.Slot;
import dev.deltagate.source.postgres.server.SourceOptions;
import dev.deltagate.source.postgres.server.Wal;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;

/** The planning process's connection to a source. */
final class PostgresSession implements SourceSession {
  private final SourceOptions options;
  private final Connection connection;
  private final Catalog catalog;

  private PostgresSession(SourceOptions options, Connection connection) {
    this.options = options;
    this.connection = connection;
    this.catalog = new PostgresCatalog(options.name(), connection);
  }

  static PostgresSession open(SourceOptions options) {
    try {
      return new PostgresSession(options, options.endpoint().connect());
    } catch (SQLException e) {
      throw ServerErrors.atStart(options.endpoint(), e).about(options.subject());
    }
  }

  @Override
  public Catalog catalog() {
    return catalog;
  }

  @Override
  public long now() {
    return ask(() -> Wal.now(connection));
  }

  @Override
  public List<Problem> check(List<CapturedTable> captures) {
    return ask(() -> Readiness.check(connection, options, captures)).stream()
        .map(problem -> problem.about(options.subject()))
        .toList();
  }

  @Override
  public Optional<String> transactionSnapshot() {
    return Optional.of(ask(() -> Wal.transactionSnapshot(connection)));
  }

  @Override
  public void writeHeartbeat() {
    ask(
        () -> {
          LogMessages.write(connection, LogMessages.heartbeat(options));
          return connection;
        });
  }

  @Override
  public List<Problem> checkHeartbeat() {
    return ask(() -> LogMessages.check(connection, options)).stream()
        .map(problem -> problem.about(options.subject()))
        .toList();
  }

  @Override
  public void prepare(Subscription subscription) {
    ask(() -> new Publication(connection, options).cover(subscription.captures()));
  }

  @Override
  public void requireLogKept() {
    Optional<Slot> slot = ask(() -> Slot.find(connection, options.slot()));
    if (!options.resync() && slot.filter(found -> found.invalidation().isEmpty()).isEmpty()) {
      Problem problem =
          new Problem(
              "slot "
                  + options.slot()
                  + " is "
                  + slot.map(PostgresSession::state).orElse("missing")
                  + ", so the log since the state was saved is lost",
              ask(() -> Hosting.of(connection, options.endpoint())).slotWarning(),
              "run with --resync, to take a new snapshot and emit the net difference as one batch");
      throw new DeltagateException(DeltagateException.Kind.REFUSED, List.of(problem))
          .about(options.subject());
    }
  }

  @Override
  public Status status() {
    return ask(
        () -> {
          Optional<Slot> slot = Slot.find(connection, options.slot()).filter(Slot::ours);
          Map<String, String> facts = new LinkedHashMap<>();
          facts.put("slot", options.slot());
          facts.put("slot state", slot.map(PostgresSession::state).orElse("missing"));
          slot.ifPresent(found -> facts.put("slot position", Lsn.format(found.confirmed())));
          facts.put("publication", options.publication());
          return new Status(Wal.end(connection), slot.map(Slot::heldBytes).orElse(0L), facts);
        });
  }

  private static String state(Slot slot) {
    if (!slot.invalidation().isEmpty()) {
      return "invalidated (" + slot.invalidation() + ")";
    }
    return slot.activePid() == 0 ? "idle" : "active";
  }

  @Override
  public List<String> drop() {
    return ask(
        () -> {
          List<String> removed = new ArrayList<>();
          Runnable pause = () -> LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(50));
          Optional<Slot> slot = Slot.findIdle(connection, options.slot(), pause).filter(Slot::ours);
          if (slot.isPresent()) {
            slot.get().drop(connection);
            removed.add("slot " + options.slot());
          }
          if (new Publication(connection, options).drop()) {
            removed.add("publication " + options.publication());
          }
          return removed;
        });
  }

  @Override
  public Optional<String> identity() {
    return Optional.of(ask(() -> Sql.databaseIdentity(connection)));
  }

  @Override
  public void close() {
    ask(
        () -> {
          connection.close();
          return connection;
        });
  }

  private <T> T ask(Sql.Work<T> work) {
    try {
      return work.run();
    } catch (SQLException e) {
      Problem problem = ServerErrors.problem(options.endpoint(), e);
      throw new DeltagateException(DeltagateException.Kind.FAILED, List.of(problem))
          .about(options.subject());
    } catch (DeltagateException e) {
      throw e.about(options.subject());
    }
  }
}
