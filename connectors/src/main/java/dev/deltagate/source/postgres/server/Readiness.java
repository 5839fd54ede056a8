package dev.deltagate.source.postgres.server;

import dev.deltagate.client.postgres.Endpoint;
import dev.deltagate.client.postgres.ServerErrors;
import dev.deltagate.client.postgres.Sql;
import dev.deltagate.model.change.CapturedTable;
import dev.deltagate.problem.Problem;
import dev.deltagate.source.postgres.protocol.ReplicationConnection;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** Finds everything that would keep a source from running. Changes nothing. */
public final class Readiness {
  private static final int OLDEST_VERSION = 14;

  private Readiness() {}

  public static List<Problem> check(
      Connection connection, SourceOptions options, List<CapturedTable> captures)
      throws SQLException {
    int version = Sql.majorVersion(connection);
    if (version < OLDEST_VERSION) {
      return List.of(
          Problem.of(
              "the server is PostgreSQL " + version,
              "use PostgreSQL " + OLDEST_VERSION + " or later"));
    }
    List<SetupProblem> setupProblems = new ArrayList<>();
    Hosting hosting = Hosting.of(connection, options.endpoint());
    String level = Sql.text(connection, "SHOW wal_level");
    if (!level.equals("logical")) {
      setupProblems.add(hosting.walLevel(level));
    }
    if (Wal.isStandby(connection)) {
      setupProblems.add(
          SetupProblem.manual(Problem.of("the server is a standby", "connect to the primary")));
    }
    StandbyNames.problem(connection).map(SetupProblem::manual).ifPresent(setupProblems::add);
    slot(connection, options, hosting).map(SetupProblem::manual).ifPresent(setupProblems::add);
    connections(options.endpoint(), hosting).ifPresent(setupProblems::add);
    setupProblems.addAll(new Publication(connection, options).check(captures, new ArrayList<>()));
    return SetupProblem.explain(setupProblems);
  }

  private static Optional<Problem> slot(
      Connection connection, SourceOptions options, Hosting hosting) throws SQLException {
    Optional<Slot> slot = Slot.find(connection, options.slot());
    if (slot.isPresent()) {
      return slot.filter(found -> !found.ours()).map(Slot::taken);
    }
    String full =
        "SELECT count(*) >= current_setting('max_replication_slots')::int FROM pg_replication_slots";
    return Sql.holds(connection, full)
        ? Optional.of(
            Problem.of(
                "the server has no free replication slot", hosting.raise("max_replication_slots")))
        : Optional.empty();
  }

  /**
   * Tries the connections that a snapshot needs besides the caller's: one for replication and one
   * for reading. Hosted servers grant replication in their own ways, so the only sure test is to
   * connect.
   */
  private static Optional<SetupProblem> connections(Endpoint endpoint, Hosting hosting) {
    try (ReplicationConnection connection = ReplicationConnection.open(endpoint)) {
      connection.identifySystem();
      return snapshotConnection(endpoint).map(SetupProblem::manual);
    } catch (SQLException e) {
      return Optional.of(
          ServerErrors.state(e).equals("42501")
              ? hosting.replicationRight(endpoint.user())
              : SetupProblem.manual(withoutSender(endpoint, hosting, e)));
    }
  }

  private static Optional<Problem> snapshotConnection(Endpoint endpoint) {
    try {
      endpoint.connect().close();
      return Optional.empty();
    } catch (SQLException e) {
      return Optional.of(
          ServerErrors.state(e).equals("53300")
              ? tooFewConnections(e)
              : ServerErrors.problem(endpoint, e));
    }
  }

  private static Problem withoutSender(Endpoint endpoint, Hosting hosting, SQLException error) {
    String message = ServerErrors.message(error);
    Optional<String> direct = Hosting.directAddress(endpoint.toString());
    if (direct.isPresent()) {
      return new Problem(
          endpoint + " is a pooler, and gave no replication connection", message, direct.get());
    }
    return switch (ServerErrors.state(error)) {
      case "53300" ->
          message.contains("max_wal_senders")
              ? new Problem(
                  "the server has no free WAL sender", message, hosting.raise("max_wal_senders"))
              : tooFewConnections(error);
      case "08P01", "0A000" ->
          new Problem(
              endpoint + " does not pass on replication connections, as a pooler may not",
              message,
              "give the source the host and port of the server itself");
      default -> ServerErrors.problem(endpoint, error);
    };
  }

  private static Problem tooFewConnections(SQLException error) {
    return new Problem(
        "the server does not allow the three connections that a snapshot needs",
        ServerErrors.message(error),
        "raise the CONNECTION LIMIT of the role or database, or max_connections");
  }
}
