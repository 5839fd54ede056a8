package dev.deltagate.source.postgres.server;

import static org.assertj.core.api.Assertions.assertThat;

import dev.deltagate.sandbox.LocalPostgres;
import dev.deltagate.settings.Settings;
import dev.deltagate.source.SourceSession;
import dev.deltagate.source.postgres.PostgresSource;
import dev.deltagate.testing.TestDatabase;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class HostingTest {
  @ParameterizedTest
  @CsvSource(
      textBlock =
          """
          shop.abc.eu-west-1.rds.amazonaws.com:5432/db, RDS,
          Shop.Postgres.Database.Azure.com:5432/db, AZURE,
          db.abc.supabase.co:5432/db, SUPABASE,
          db.abc.supabase.co:6543/db, SUPABASE, supabase.co:5432
          aws-0-eu-west-1.pooler.supabase.com:5432/db, SUPABASE, supabase.co:5432
          ep-a-1.eu-west-1.aws.neon.tech:5432/db, NEON,
          ep-a-1-pooler.eu-west-1.aws.neon.tech:5432/db, NEON, ep-a-1.eu-west-1.aws.neon.tech
          my-pooler.neon.tech.example:6543/a.neon.tech, SELF,
          [::1]:5432/db, SELF,
          """)
  void anAddressNamesItsServiceAndPooler(String address, Hosting hosting, String direct) {
    assertThat(Hosting.ofAddress(address)).isEqualTo(hosting);
    if (direct == null) {
      assertThat(Hosting.directAddress(address)).isEmpty();
    } else {
      assertThat(Hosting.directAddress(address).orElseThrow()).contains(direct);
    }
  }

  @Test
  void checkGivesTheStepsOfTheServiceWhoseRoleTheServerHas() {
    try (LocalPostgres server =
        LocalPostgres.start("wal_level = replica", "max_replication_slots = 0")) {
      TestDatabase database = TestDatabase.create(server, "");
      database.execute("CREATE ROLE reader LOGIN; CREATE ROLE telltale");
      assertThat(check(database, "reader")).contains("ALTER SYSTEM SET wal_level");

      assertHints(
          database,
          "rds_superuser",
          "rds.logical_replication",
          "GRANT rds_replication TO \"reader\";",
          "reboot the instance");
      database.execute("CREATE FUNCTION aurora_version() RETURNS int LANGUAGE sql AS 'SELECT 1'");
      assertHints(database, "rds_superuser", "DB cluster parameter group", "GRANT rds_replication");
      assertHints(
          database, "cloudsqlsuperuser", "cloudsql.logical_decoding", "\"reader\" REPLICATION;");
      assertHints(database, "azure_pg_admin", "wal_level to logical under Server parameters");
      assertHints(
          database, "supabase_admin", "max_replication_slots in the project's", "Supabase CLI");
      assertHints(
          database, "neon_superuser", "a role made in the Neon Console", "Neon drops a slot");
      database.disconnect();
    }
  }

  private static void assertHints(TestDatabase database, String role, String... hints) {
    database.execute("ALTER ROLE telltale RENAME TO " + role);
    assertThat(check(database, "reader")).contains(hints).doesNotContain("ALTER SYSTEM");
    assertThat(check(database, "postgres")).contains("ALTER SYSTEM");
    database.execute("ALTER ROLE " + role + " RENAME TO telltale");
  }

  private static String check(TestDatabase database, String user) {
    Settings settings = Settings.of(Map.of("url", database.url(), "username", user));
    try (SourceSession session = PostgresSource.from("p", "db", settings).connect()) {
      return session.check(List.of()).toString();
    }
  }
}
