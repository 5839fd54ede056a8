package dev.deltagate.source.postgres.server;

import dev.deltagate.client.postgres.ServerErrors;
import dev.deltagate.client.postgres.Sql;
import dev.deltagate.problem.Problem;
import dev.deltagate.source.postgres.protocol.ReplicationMessage;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;

/** Writes logical messages, which reach a slot as transactions of their own and touch no table. */
public final class LogMessages {
  private static final String MAY_WRITE =
      """
      SELECT bool_or(has_function_privilege(oid, 'EXECUTE')) FROM pg_proc
      WHERE proname = 'pg_logical_emit_message' AND proargtypes[2] = 'text'::regtype""";

  private static final String INSUFFICIENT_PRIVILEGE = "42501";

  private LogMessages() {}

  /** The commit does not wait for a synchronous standby. */
  public static void write(Connection connection, String content) throws SQLException {
    Sql.transaction(
        connection,
        "ISOLATION LEVEL READ COMMITTED, READ WRITE",
        () -> {
          Sql.execute(connection, "SET LOCAL synchronous_commit = local");
          return Sql.text(
              connection,
              "SELECT pg_logical_emit_message(true, ?::text, ?::text)",
              ReplicationMessage.LogicalMessage.PREFIX,
              content);
        });
  }

  /** Returns false if the role may not write one. */
  public static boolean writeIfAllowed(Connection connection, String content) throws SQLException {
    try {
      write(connection, content);
      return true;
    } catch (SQLException e) {
      if (ServerErrors.state(e).equals(INSUFFICIENT_PRIVILEGE)) {
        return false;
      }
      throw e;
    }
  }

  /** The content of a source's heartbeats. Those of other pipelines are in the same log. */
  public static String heartbeat(SourceOptions options) {
    return "clock " + options.slot();
  }

  public static List<Problem> check(Connection connection, SourceOptions options)
      throws SQLException {
    return Sql.holds(connection, MAY_WRITE)
        ? List.of()
        : List.of(
            Problem.of(
                "a query reads the clock, which moves by messages in the log, and the role may not write one",
                "GRANT EXECUTE ON FUNCTION pg_logical_emit_message(boolean, text, text"
                    + (Sql.majorVersion(connection) >= 17 ? ", boolean" : "")
                    + ") TO "
                    + Sql.identifier(options.endpoint().user())));
  }
}
