package dev.deltagate.source.postgres;

import static org.assertj.core.api.Assertions.assertThat;

import dev.deltagate.client.postgres.Endpoint;
import dev.deltagate.client.postgres.Sql;
import dev.deltagate.sandbox.LocalPostgres;
import dev.deltagate.source.SourceJob;
import dev.deltagate.source.postgres.protocol.ReplicationConnection;
import dev.deltagate.source.postgres.protocol.ReplicationStream;
import dev.deltagate.testing.TestCluster;
import dev.deltagate.testing.TestDatabase;
import java.sql.Connection;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class SynchronousStandbyTest extends SourceTest {
  private static final String WRITE = "UPDATE counters SET value = value + 1";

  @Override
  TestDatabase createDatabase() {
    return TestDatabase.create(LocalPostgres.start(), "");
  }

  @BeforeEach
  void createTables() {
    database.execute(
        "CREATE TABLE counters (id int PRIMARY KEY, value int); INSERT INTO counters VALUES (1, 0)");
    read("counters");
  }

  @AfterEach
  @Override
  void close() {
    job.close();
    database.server().close();
  }

  private void nameStandbys(String names) {
    database.execute("ALTER SYSTEM SET synchronous_standby_names = " + Sql.literal(names));
    database.execute("SELECT pg_reload_conf()");
    TestCluster.eventually(() -> database.value("SHOW synchronous_standby_names").equals(names));
  }

  @Test
  void aSettingThatMatchesStopsTheRunUntilTheHintIsFollowed() {
    settings.put("retain", "1h");
    runUntilNow();
    follow();
    long written = commit(WRITE);
    nameStandbys("ANY 1 (standby, \"DeltaGate\")");

    assertRefused(() -> job.until(() -> false)).contains("synchronous_standby_names");
    awaitIdleSlot();
    assertThat(check()).singleElement().asString().contains("add an application_name other than");
    settings.put("url", database.url() + "?application_name=reader");
    assertThat(check()).isEmpty();
    assertThat(SourceJob.commits(runUntil(written))).containsExactly(written);
    nameStandbys("*");
    assertThat(check()).singleElement().asString().contains("replace *");
  }

  @Test
  void commitsDoNotWaitForAReaderThatIsBlocked() throws Exception {
    runUntilNow();
    awaitIdleSlot();
    long written = commit(WRITE);
    try (ReplicationConnection blocked = ReplicationConnection.open(Endpoint.of(database.url()));
        Connection application = database.connect()) {
      ReplicationStream stream = blocked.stream(slot(), slot(), 0, false);
      stream.confirm(written);
      TestCluster.eventually(() -> confirmed() == written);
      try (LocalPostgres standby = database.server().standby()) {
        nameStandbys("*");
        String states =
            "SELECT string_agg(sync_state, ' ' ORDER BY application_name) FROM pg_stat_replication";
        TestCluster.eventually(() -> database.value(states).equals("async sync"));

        application.setNetworkTimeout(Runnable::run, 30_000);
        Sql.execute(application, WRITE);
        TestCluster.eventually(
            () -> database.on(standby).value("SELECT value FROM counters").equals("2"));
      }
    }
  }
}
