package dev.deltagate.client.postgres;

import dev.deltagate.problem.DeltagateException;
import dev.deltagate.problem.Problem;
import java.io.IOException;
import java.net.UnknownHostException;
import java.sql.SQLException;
import java.time.Instant;
import java.util.List;
import java.util.Objects;
import javax.net.ssl.SSLException;
import org.jspecify.annotations.Nullable;
import org.postgresql.util.PSQLException;
import org.postgresql.util.ServerErrorMessage;

/**
 * Sorts the driver's errors into outages, which are worth another try, and definite errors, which
 * are not. It also words them for a user.
 */
public final class ServerErrors {
  /**
   * The SQLSTATEs of outages. The classes are connection exception, transaction rollback,
   * insufficient resources, operator intervention and system error. The single codes are object in
   * use, lock not available, and read-only transaction, which a standby gives during a failover.
   */
  private static final List<String> OUTAGE_STATES =
      List.of("08", "40", "53", "57", "58", "55006", "55P03", "25006");

  /** The server answered, and the connection's settings do not suit it. */
  private static final String REJECTED = "08004";

  private ServerErrors() {}

  /** Whether the same request may succeed later with nothing changed by the user. */
  public static boolean isOutage(SQLException error) {
    String state = state(error);
    return state.isEmpty()
        || error.getCause() instanceof IOException
        || OUTAGE_STATES.stream().anyMatch(state::startsWith)
        || isClosedForMaintenance(error);
  }

  /** A database with {@code ALLOW_CONNECTIONS false}. Its SQLSTATE has many other uses. */
  private static boolean isClosedForMaintenance(SQLException error) {
    ServerErrorMessage server = fromServer(error);
    return state(error).equals("55000")
        && server != null
        && "CheckMyDatabase".equals(server.getRoutine());
  }

  /** Whether the server could not convert some text between its encoding and UTF8. */
  public static boolean isUnconvertibleText(SQLException error) {
    return state(error).equals("22021") || state(error).equals("22P05");
  }

  public static String state(SQLException error) {
    return Objects.requireNonNullElse(error.getSQLState(), "");
  }

  /** The server's own words if it had any, else the driver's, on one line. */
  public static String message(SQLException error) {
    ServerErrorMessage server = fromServer(error);
    if (server != null && server.getMessage() != null) {
      return server.getMessage();
    }
    if (error.getCause() instanceof UnknownHostException) {
      return "the host name is unknown";
    }
    Throwable source = error.getCause() instanceof IOException cause ? cause : error;
    return Objects.requireNonNullElse(source.getMessage(), "the server closed the connection")
        .lines()
        .findFirst()
        .orElse("");
  }

  public static @Nullable ServerErrorMessage fromServer(SQLException error) {
    return error instanceof PSQLException driver ? driver.getServerErrorMessage() : null;
  }

  /** What went wrong with {@code endpoint}, and what to do about it. */
  public static Problem problem(Endpoint endpoint, SQLException error) {
    String state = state(error);
    ServerErrorMessage server = fromServer(error);
    String detail = server == null ? "" : Objects.requireNonNullElse(server.getDetail(), "");
    String message = message(error);
    String hint;
    if (state.equals("28P01") || (state.equals(REJECTED) && message.contains("password"))) {
      hint = "give the role's password as password, password-file or PGPASSWORD";
    } else if (state.startsWith("28")) {
      hint = "check the user name, and that pg_hba.conf lets this role in from this machine";
    } else if (state.equals("3D000")) {
      hint = "correct the database name in the url";
    } else if (isUnconvertibleText(error)) {
      detail = server == null ? "" : Objects.requireNonNullElse(server.getWhere(), detail);
      hint =
          "text must convert between UTF8 and the database's encoding, and in SQL_ASCII be valid UTF8; correct the value, and if a source held it, run with --resync";
    } else if (state.startsWith("08")) {
      hint = "check that the server is running, and the host, port and sslmode in the url";
    } else {
      hint = server == null ? "" : Objects.requireNonNullElse(server.getHint(), "");
    }
    String lead = state.startsWith("08") ? "cannot reach " + endpoint : endpoint.toString();
    return new Problem(lead + ": " + message, detail, hint);
  }

  /**
   * The error to report before a job runs, when nothing is retried. A server that is down is a
   * failure; anything else means that the settings are invalid.
   */
  public static DeltagateException atStart(Endpoint endpoint, SQLException error) {
    boolean down =
        isOutage(error)
            && !state(error).equals(REJECTED)
            && !(error.getCause() instanceof SSLException);
    return new DeltagateException(
        down ? DeltagateException.Kind.FAILED : DeltagateException.Kind.INVALID,
        List.of(problem(endpoint, error)));
  }

  /**
   * For a running job: throws a definite error, and returns an outage for the caller to throw. A
   * refused login counts as an outage at first, since its password may be in the middle of a
   * rotation.
   */
  public static IOException outage(String subject, Endpoint endpoint, SQLException error) {
    Problem problem = problem(endpoint, error).about(subject);
    if (isOutage(error)) {
      return new IOException(problem.message(), error);
    }
    if (state(error).startsWith("28")) {
      String time = RefusedLogins.RETRY_TIME.toMinutes() + " minutes";
      if (RefusedLogins.refused(endpoint.loginDigest(), Instant.now())) {
        return new IOException(problem.message() + " (the login is tried for " + time + ")", error);
      }
      problem = new Problem(problem.message(), "the login has failed for " + time, problem.hint());
    }
    throw new DeltagateException(DeltagateException.Kind.FAILED, List.of(problem));
  }
}
