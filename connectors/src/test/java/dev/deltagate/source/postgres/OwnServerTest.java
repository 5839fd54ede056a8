package dev.deltagate.source.postgres;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.deltagate.model.cursor.Lsn;
import dev.deltagate.problem.Problem;
import dev.deltagate.sandbox.LocalPostgres;
import dev.deltagate.source.SourceJob;
import dev.deltagate.testing.Certificates;
import dev.deltagate.testing.TestCluster;
import dev.deltagate.testing.TestDatabase;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What happens to a whole server, and so cannot be done to the shared one. */
class OwnServerTest extends SourceTest {
  private static final String WRITE = "UPDATE counters SET value = value + 1";

  private final List<LocalPostgres> servers = new ArrayList<>();

  @Override
  TestDatabase createDatabase() {
    return TestDatabase.create(own(LocalPostgres.start("hot_standby_feedback = on")), "");
  }

  private LocalPostgres own(LocalPostgres server) {
    servers.add(server);
    return server;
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
    servers.forEach(LocalPostgres::close);
  }

  private void moveTo(TestDatabase other) {
    database = other;
    settings.put("url", other.url());
  }

  private void replay(TestDatabase standby) {
    long now = now();
    TestCluster.eventually(
        () -> Lsn.parse(standby.value("SELECT pg_last_wal_replay_lsn()")) >= now);
  }

  private void advanceLog() {
    database.execute("SELECT pg_logical_emit_message(true, 'filler', ''), pg_switch_wal()");
  }

  @Test
  void restartsAndCrashesHealEvenWhileHistoryIsRetained() {
    settings.put("retain", "1h");
    follow();
    long first = commit(WRITE);
    database.disconnect();
    database.server().restart();
    long second = commit(WRITE);
    job.reach(second);
    database.disconnect();
    database.server().crash();
    database.server().resume();
    long third = commit(WRITE);
    job.reach(third);

    assertThat(SourceJob.commits(job.changes())).containsExactly(first, second, third);
    assertThat(loads(job.changes())).hasSize(1);
  }

  @Test
  void anInvalidatedSlotIsRefusedAndReplacedByAResync() {
    runUntilNow();
    awaitIdleSlot();
    database.execute("ALTER SYSTEM SET max_slot_wal_keep_size = 0");
    database.execute("SELECT pg_reload_conf()");
    TestCluster.eventually(
        () -> {
          database.execute(WRITE);
          advanceLog();
          database.execute("CHECKPOINT");
          return "lost".equals(database.value("SELECT wal_status FROM pg_replication_slots"));
        });

    assertRefused(this::runUntilNow).contains("was invalidated");
    assertResyncRecovers(WRITE);
  }

  @Test
  void aPromotedStandbyThatLacksWhatWasReadNeedsAResyncAndCursorsNeverFall() {
    runUntilNow();
    TestDatabase standby = database.on(own(database.server().standby()));
    standby.execute("SELECT pg_promote()");
    advanceLog();
    database.execute(WRITE);
    runUntilNow();
    moveTo(standby);

    assertRefused(this::runUntilNow).contains("timeline 2 does not continue", "the state is at");
    resync = true;
    assertRefused(this::runUntilNow).contains("would make cursors fall", "pg_switch_wal");
    for (int i = 0; i < 3; i++) {
      advanceLog();
    }
    assertResyncRecovers(WRITE);
  }

  @Test
  void aFailoverSlotCarriesOnTransactionByTransaction() {
    assumeTrue(database.majorVersion() >= 17);
    database.execute("SELECT pg_create_physical_replication_slot('standby', true)");
    TestDatabase standby = database.on(own(database.server().standby()));
    standby.execute("ALTER SYSTEM SET primary_slot_name = 'standby'");
    standby.execute("ALTER SYSTEM SET primary_conninfo = '" + database.url() + "'");
    standby.execute("SELECT pg_reload_conf()");
    TestCluster.eventually(
        () -> database.value("SELECT active FROM pg_replication_slots").equals("t"));
    // The standby keeps its copy only once the slot has passed what the standby had on hand.
    TestCluster.eventually(
        () -> {
          database.execute("CHECKPOINT");
          runUntilNow();
          replay(standby);
          standby.execute("SELECT pg_sync_replication_slots()");
          return !standby.column("SELECT 1 FROM pg_replication_slots").isEmpty();
        });
    long written = commit(WRITE);
    replay(standby);
    standby.execute("SELECT pg_promote()");
    moveTo(standby);
    long later = commit(WRITE);

    assertThat(SourceJob.commits(runUntilNow())).containsExactly(written, later);
    assertTablesMatch();
  }

  @Test
  void anotherClusterIsRefused() {
    runUntilNow();
    TestDatabase other = TestDatabase.create(own(LocalPostgres.start()), "");
    other.execute(
        "CREATE TABLE counters (id int PRIMARY KEY, value int); INSERT INTO counters VALUES (2, 0)");
    moveTo(other);
    advanceLog();

    assertRefused(this::runUntilNow).contains("the state comes from cluster", "and the server at");
    assertResyncRecovers(WRITE);
  }

  @Test
  void checkNamesEveryServerSettingThatIsWrong() {
    for (String setting :
        List.of("wal_level = replica", "max_wal_senders = 0", "max_replication_slots = 0")) {
      database.execute("ALTER SYSTEM SET " + setting);
    }
    database.disconnect();
    database.server().restart();

    assertThat(check())
        .extracting(Problem::hint)
        .satisfiesExactly(
            hint -> assertThat(hint).contains("wal_level = logical"),
            hint -> assertThat(hint).contains("max_replication_slots"),
            hint -> assertThat(hint).contains("max_wal_senders"));
  }

  @Test
  void aPlainRoleReadsAnAdministratorsPublicationOverTlsWithScram(@TempDir Path folder)
      throws Exception {
    Path data = database.server().dataDirectory();
    Certificates.writeForLoopback(data.resolve("server.crt"), data.resolve("server.key"));
    Files.setOwner(data.resolve("server.key"), Files.getOwner(data));
    Files.writeString(
        data.resolve("pg_hba.conf"),
        "host all postgres 127.0.0.1/32 trust\nhostssl all reader 127.0.0.1/32 scram-sha-256\n");
    database.execute("ALTER SYSTEM SET ssl = on");
    database.execute("CREATE ROLE reader LOGIN PASSWORD 'p@ss w/ord'");
    database.disconnect();
    database.server().restart();
    settings.put(
        "url",
        database.url().replace("postgres@", "reader@")
            + "?sslmode=verify-full&sslrootcert="
            + data.resolve("server.crt"));
    settings.put(
        "password-file", Files.writeString(folder.resolve("password"), "wrong\n").toString());
    assertThatThrownBy(this::check)
        .hasMessageContaining("password authentication failed")
        .hasMessageNotContaining("wrong");

    Files.writeString(folder.resolve("password"), "p@ss w/ord\n");
    List<Problem> problems = check();
    assertThat(problems).hasSize(4);
    runScript(problems);
    assertThat(check()).isEmpty();
    follow();
    long small = commit(WRITE);
    job.reach(small);
    job.reach(commit("INSERT INTO counters SELECT g, g FROM generate_series(2, 20000) g"));

    assertThat(job.attempts()).isOne();
    assertTablesMatch();

    // The server gets a new password some attempts before the file does.
    database.execute("ALTER ROLE reader PASSWORD 'rotated'");
    database.execute(
        "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = 'reader'");
    job.until(() -> job.attempts() > 3);
    Files.writeString(folder.resolve("password"), "rotated\n");
    job.reach(commit(WRITE));
    assertTablesMatch();
  }
}
