package dev.deltagate.source.postgres.server;

import dev.deltagate.client.postgres.Endpoint;
import dev.deltagate.client.postgres.Sql;
import dev.deltagate.problem.Problem;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.stream.Collectors;

/**
 * Who runs the server. A hosted service allows no {@code ALTER SYSTEM} and has its own steps
 * instead. This decides only the words of hints, never whether something is a problem.
 */
public enum Hosting {
  SELF("", "", "with ALTER SYSTEM and restart the server"),
  RDS(
      "rds_superuser",
      ".rds.amazonaws.com",
      "in the instance's custom DB parameter group, and reboot the instance"),
  AURORA("", "", "in the cluster's custom DB cluster parameter group, and reboot the writer"),
  CLOUD_SQL("cloudsqlsuperuser", "", "in the instance's database flags, and restart the instance"),
  AZURE(
      "azure_pg_admin",
      ".postgres.database.azure.com",
      "under Server parameters in the Azure portal, and restart the server"),
  SUPABASE(
      "supabase_admin",
      ".supabase.co",
      "in the project's database configuration, with the Supabase CLI"),
  NEON("neon_superuser", ".neon.tech", "by asking Neon's support");

  private static final String SUPABASE_POOLER = ".pooler.supabase.com";

  private static final String NEON_DROPS_SLOTS =
      "Neon drops a slot that has been idle for about 40 hours, and all slots when a branch is restored";

  /** No service hands out a superuser, so for one these roles must have come with a dump. */
  private static final String ROLES =
      "SELECT rolname FROM pg_roles WHERE rolname = ANY (string_to_array(?, ',')) AND NOT current_setting('is_superuser')::bool";

  private final String role;
  private final String domain;
  private final String howToSet;

  Hosting(String role, String domain, String howToSet) {
    this.role = role;
    this.domain = domain;
    this.howToSet = howToSet;
  }

  /** Goes by the service's administrative role, or else by the host's name. */
  public static Hosting of(Connection connection, Endpoint endpoint) throws SQLException {
    List<String> roles =
        Sql.texts(
            connection,
            ROLES,
            Arrays.stream(values()).map(hosting -> hosting.role).collect(Collectors.joining(",")));
    Hosting found =
        Arrays.stream(values())
            .filter(hosting -> roles.contains(hosting.role))
            .findFirst()
            .orElseGet(() -> ofAddress(endpoint.toString()));
    return found == RDS
            && Sql.holds(connection, "SELECT true FROM pg_proc WHERE proname = 'aurora_version'")
        ? AURORA
        : found;
  }

  /** Goes by the text of an address such as {@code host:5432/shop}. */
  static Hosting ofAddress(String address) {
    String host = host(address);
    return Arrays.stream(values())
        .filter(hosting -> !hosting.domain.isEmpty() && host.endsWith(hosting.domain))
        .findFirst()
        .orElse(host.endsWith(SUPABASE_POOLER) ? SUPABASE : SELF);
  }

  private static String host(String address) {
    return address.split(":", -1)[0].toLowerCase(Locale.ROOT);
  }

  /** If the address is that of a service's pooler, says which one to use instead. */
  static Optional<String> directAddress(String address) {
    String host = host(address);
    Hosting hosting = ofAddress(address);
    if (hosting == NEON && host.contains("-pooler.")) {
      return Optional.of("give the source Neon's direct host, " + host.replace("-pooler.", "."));
    }
    if (hosting == SUPABASE && (host.endsWith(SUPABASE_POOLER) || address.contains(":6543/"))) {
      return Optional.of(
          "give the source Supabase's direct connection string, db.<project>.supabase.co:5432,"
              + " which needs IPv6 or the IPv4 add-on");
    }
    return Optional.empty();
  }

  SetupProblem walLevel(String level) {
    String message = "wal_level is " + level + ", and must be logical";
    if (this == SELF) {
      return new SetupProblem(
          Problem.of(message, SetupProblem.RUN + "\nthen restart the server"),
          List.of("ALTER SYSTEM SET wal_level = logical;"));
    }
    String hint =
        switch (this) {
          case RDS, AURORA -> "set rds.logical_replication to 1 " + howToSet;
          case CLOUD_SQL -> "set cloudsql.logical_decoding to on " + howToSet;
          case NEON -> "enable logical replication in the project's settings in the Neon Console";
          case SUPABASE -> "Supabase projects have it by default, so ask Supabase's support";
          default -> "set wal_level to logical " + howToSet;
        };
    return SetupProblem.manual(new Problem(message, slotWarning(), hint));
  }

  /** The problem of a role that may not open a replication connection. */
  SetupProblem replicationRight(String user) {
    String message = "role " + user + " may not read the log";
    return switch (this) {
      case RDS, AURORA ->
          SetupProblem.fixedBy(message, "GRANT rds_replication TO " + Sql.identifier(user) + ";");
      case NEON ->
          SetupProblem.manual(
              Problem.of(
                  message,
                  "use a role made in the Neon Console, CLI or API; one made with SQL lacks REPLICATION"));
      default ->
          SetupProblem.fixedBy(message, "ALTER ROLE " + Sql.identifier(user) + " REPLICATION;");
    };
  }

  /** The hint for a server that has no slot or WAL sender left. */
  public String raise(String setting) {
    return "free one, or raise " + setting + " " + howToSet;
  }

  /** When the service drops slots by itself, or else empty. */
  public String slotWarning() {
    return this == NEON ? NEON_DROPS_SLOTS : "";
  }
}
