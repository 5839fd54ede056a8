package dev.deltagate.source.postgres.server;

import dev.deltagate.postgres.Endpoint;
import dev.deltagate.postgres.ServerErrors;
import dev.deltagate.postgres.Sql;
import dev.deltagate.problem.Problem;
import dev.deltagate.source.Capture;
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
      Connection connection, SourceOptions options, List<Capture> captures) throws SQLException {
    int version = Sql.majorVersion(connection);
    if (version < OLDEST_VERSION) {
      return List.of(
          Problem.of(
              "the server is PostgreSQL " + version,
              "use PostgreSQL " + OLDEST_VERSION + " or later"));
    }
    List<Problem> problems = new ArrayList<>();
    String level = Sql.text(connection, "SHOW wal_level");
    if (!level.equals("logical")) {
      problems.add(
          Problem.of(
              "wal_level is " + level + ", and must be logical",
              "run: ALTER SYSTEM SET wal_level = logical; then restart the server"));
    }
    if (Log.isStandby(connection)) {
      problems.add(Problem.of("the server is a standby", "connect to the primary"));
    }
    StandbyNames.problem(connection).ifPresent(problems::add);
    slot(connection, options).ifPresent(problems::add);
    replication(options.endpoint()).ifPresent(problems::add);
    problems.addAll(new Publication(connection, options).check(captures, new ArrayList<>()));
    return problems;
  }

  /** The way out when the server has no slot or sender left. */
  public static String raise(String setting) {
    return "free one, or raise " + setting + " with ALTER SYSTEM and restart the server";
  }

  private static Optional<Problem> slot(Connection connection, SourceOptions options)
      throws SQLException {
    Optional<Slot> slot = Slot.find(connection, options.slot());
    if (slot.isPresent()) {
      return slot.filter(found -> !found.ours()).map(Slot::taken);
    }
    String full =
        "SELECT count(*) >= current_setting('max_replication_slots')::int FROM pg_replication_slots";
    return Sql.holds(connection, full)
        ? Optional.of(
            Problem.of("the server has no free replication slot", raise("max_replication_slots")))
        : Optional.empty();
  }

  /** Hosted servers grant replication in their own ways, so the only sure test is to connect. */
  private static Optional<Problem> replication(Endpoint endpoint) {
    try (ReplicationConnection connection = ReplicationConnection.open(endpoint)) {
      connection.origin();
      return Optional.empty();
    } catch (SQLException e) {
      return Optional.of(
          switch (ServerErrors.state(e)) {
            case "42501" ->
                Problem.of(
                    "role " + endpoint.user() + " may not read the log",
                    "run: ALTER ROLE " + Sql.identifier(endpoint.user()) + " REPLICATION;");
            case "53300" ->
                new Problem(
                    "the server has no free WAL sender",
                    ServerErrors.message(e),
                    raise("max_wal_senders"));
            case "08P01", "0A000" ->
                new Problem(
                    endpoint + " does not pass on replication connections, as a pooler may not",
                    ServerErrors.message(e),
                    "give the source the host and port of the server itself");
            default -> ServerErrors.problem(endpoint, e);
          });
    }
  }
}
