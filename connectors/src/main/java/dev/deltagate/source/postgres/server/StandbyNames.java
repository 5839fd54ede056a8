package dev.deltagate.source.postgres.server;

import dev.deltagate.client.postgres.Sql;
import dev.deltagate.problem.Problem;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Optional;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;

/** Finds out whether {@code synchronous_standby_names} lets the source pass for a standby. */
public final class StandbyNames {
  private static final Pattern COUNT = Pattern.compile("(?i)^\\s*(?:any|first)?\\s*\\d+\\s*\\(");
  private static final Pattern NAME = Pattern.compile("\"(?:[^\"]|\"\")*\"|[^\\s,()\"]+");

  private StandbyNames() {}

  /** All connections of a source have the same application name, so any of them can ask. */
  public static Optional<Problem> problem(Connection connection) throws SQLException {
    return Sql.first(
            connection,
            "SELECT current_setting('synchronous_standby_names'), current_setting('application_name')",
            row -> problem(row.getString(1), row.getString(2)))
        .orElseThrow();
  }

  static Optional<Problem> problem(String setting, String application) {
    return NAME.matcher(COUNT.matcher(setting).replaceFirst(""))
        .results()
        .map(MatchResult::group)
        .map(StandbyNames::unquoted)
        .filter(name -> name.equals("*") || name.equalsIgnoreCase(application))
        .findFirst()
        .map(
            name ->
                new Problem(
                    "synchronous_standby_names is %s, so the server could take the pipeline for a synchronous standby"
                        .formatted(Sql.literal(setting)),
                    "a commit could then be acknowledged before any real standby has it",
                    name.equals("*")
                        ? "replace * with the application_name of each real standby (see"
                            + " pg_stat_replication), reload the server's configuration, and run again"
                        : "add an application_name other than " + name + " to the source's url"));
  }

  private static String unquoted(String name) {
    return name.startsWith("\"")
        ? name.substring(1, name.length() - 1).replace("\"\"", "\"")
        : name;
  }
}
