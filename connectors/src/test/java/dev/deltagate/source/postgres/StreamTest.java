package dev.deltagate.source.postgres;

import static org.assertj.core.api.Assertions.assertThat;

import dev.deltagate.client.postgres.Sql;
import dev.deltagate.model.change.Change;
import dev.deltagate.model.cursor.Lsn;
import dev.deltagate.model.value.Row;
import dev.deltagate.model.value.Value;
import dev.deltagate.source.SourceJob;
import dev.deltagate.source.Tables;
import dev.deltagate.testing.TestCluster;
import dev.deltagate.testing.TestDatabase;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Instant;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class StreamTest extends SourceTest {
  @BeforeEach
  void createTables() {
    database.execute(
        """
        CREATE TABLE notes (id int PRIMARY KEY, unread text, body text);
        CREATE TABLE other (id serial PRIMARY KEY);
        INSERT INTO notes VALUES (1, 'x', E'tab\\t, line\\n, slash \\\\ and \\\\N'), (2, 'y', NULL), (3, 'z', '');
        """);
    read("notes:body");
  }

  @Test
  void sendsALoadAndThenEachTransactionWithItsEndLsn() {
    follow();
    TestDatabase.Committed written =
        database.commit("UPDATE notes SET body = 'é' WHERE id = 2; DELETE FROM notes WHERE id = 3");
    job.reach(written.cursor());

    List<Change> changes =
        job.changes().stream().filter(c -> !(c instanceof Change.Progress)).toList();
    long table = captures.get(0).layout().id();
    assertThat(changes.get(0)).isEqualTo(new Change.Load(List.of(captures.get(0).layout()), 0));
    assertThat(changes.get(4)).isInstanceOf(Change.Loaded.class);
    assertThat(changes.subList(5, 7))
        .containsExactly(
            new Change.Update(
                table, null, Row.of(Value.of(2), Value.NULL, Value.of("é")), List.of()),
            new Change.Delete(table, Row.of(Value.of(3), Value.NULL, Value.NULL)));
    Change.Commit commit = (Change.Commit) changes.get(7);
    assertThat(commit.cursor()).isEqualTo(written.cursor());
    assertThat(commit.transaction().xid()).isEqualTo(written.xid());
    assertThat(commit.transaction().commitLsn()).isLessThan(written.cursor());
    assertThat(Instant.EPOCH.plusMillis(commit.transaction().commitMicros() / 1000))
        .isBetween(Instant.now().minusSeconds(600), Instant.now());
    assertTablesMatch();
  }

  @Test
  void adjacentWindowsNeitherOverlapNorLeaveAGap() {
    runUntilNow();
    long first = commit("INSERT INTO notes VALUES (4)");
    long second = commit("INSERT INTO notes VALUES (5)");
    long third = commit("INSERT INTO notes VALUES (6)");

    assertThat(SourceJob.commits(runUntil(first))).containsExactly(first);
    assertThat(runUntil(first)).containsExactly(new Change.Exhausted());
    assertThat(runUntil(second - 1))
        .endsWith(new Change.Progress(second - 1), new Change.Exhausted())
        .allMatch(c -> !(c instanceof Change.Insert));
    assertThat(SourceJob.commits(runUntilNow())).containsExactly(second, third);
    assertThat(confirmed()).isGreaterThanOrEqualTo(third);
    assertTablesMatch();
  }

  @Test
  void nowIncludesAsynchronousCommitsAndIsReachedBesideAnOpenTransaction() throws SQLException {
    runUntilNow();
    try (Connection open = database.connect()) {
      database.execute("SET synchronous_commit = off; INSERT INTO notes VALUES (4)");
      Sql.execute(open, "BEGIN; INSERT INTO notes VALUES (5)");

      assertThat(SourceJob.commits(runUntilNow())).hasSize(1);
    }
    assertTablesMatch();
  }

  @Test
  void untilIsReachedAtTheStartOfASegment() {
    runUntilNow();
    database.execute("SELECT pg_switch_wal()");
    long until = Lsn.parse(database.value("SELECT pg_current_wal_insert_lsn()"));

    assertThat(runUntil(until)).endsWith(new Change.Progress(until), new Change.Exhausted());
  }

  @Test
  void theSlotAdvancesWhenOnlyOtherTablesAreWritten() {
    follow();
    long written = commit("INSERT INTO other SELECT generate_series(1, 1000)");

    job.until(() -> confirmed() >= written);
    assertThat(SourceJob.commits(job.changes())).isEmpty();
  }

  @Test
  void resumesExactlyInsideACopyAndInsideInterleavedTransactions() throws SQLException {
    commit("DELETE FROM notes WHERE id = 1");
    runUntilNow();
    try (Connection slow = database.connect()) {
      Sql.execute(
          slow,
          "BEGIN; INSERT INTO notes SELECT g, '', md5(g::text) FROM generate_series(10, 20000) g");
      commit("COPY notes (id) FROM PROGRAM 'seq 100000 190000'");
      Sql.execute(slow, "UPDATE notes SET id = -id WHERE id BETWEEN 10 AND 20000; COMMIT");
    }
    slowDown();

    job.crashWhen(
        sent -> {
          Change latest = sent.get(sent.size() - 1);
          boolean inside = latest instanceof Change.Insert || latest instanceof Change.Update;
          return inside && sent.size() > 20_000 * (job.crashes() + 1);
        });

    List<Change> sent = runUntilNow();

    assertThat(job.crashes()).isGreaterThanOrEqualTo(2);
    assertThat(loads(sent)).isEmpty();
    assertThat(SourceJob.commits(sent)).hasSize(2);
    assertTablesMatch();
  }

  @Test
  void aSnapshotUnderWritesIsConsistentAndARestoreInsideItGoesOn() throws Exception {
    database.execute(
        """
        CREATE TABLE accounts (id int PRIMARY KEY, balance int, padding text);
        INSERT INTO accounts SELECT g, 0, repeat('.', 100) FROM generate_series(1, 60000) g
        """);
    read("accounts", "notes");
    AtomicBoolean writing = new AtomicBoolean(true);
    CompletableFuture<Void> writer =
        CompletableFuture.runAsync(
            () -> {
              for (int i = 1; writing.get(); i = i % 20000 + 7) {
                database.execute(
                    "UPDATE accounts SET balance = balance + sign(id - 30000) WHERE id IN (%d, 60000 - %1$d)"
                        .formatted(i));
              }
            });
    slowDown();
    job.crashWhen(
        sent ->
            job.crashes() == 0
                && sent.size() > 1
                && SourceJob.only(Change.Loaded.class, sent).isEmpty());
    start(null);
    job.until(() -> !SourceJob.commits(job.changes()).isEmpty());
    writing.set(false);
    writer.get();
    catchUp();

    Tables atLoaded = new Tables();
    job.changes().stream()
        .takeWhile(change -> !(change instanceof Change.Loaded))
        .forEach(atLoaded::apply);
    assertThat(
            atLoaded.rows(captures.get(0)).stream()
                .mapToInt(row -> Integer.parseInt(row.split("\\|", -1)[1]))
                .sum())
        .isZero();
    assertThat(loads(job.changes())).hasSize(1);
    assertThat(SourceJob.only(Change.Resumed.class, job.changes())).isNotEmpty();
    assertThat(slots()).containsExactly(slot());
    assertTablesMatch();
  }

  @Test
  void aStalledJobKeepsItsConnection() {
    database.execute("ALTER DATABASE " + database.name() + " SET wal_sender_timeout = '2s'");
    follow();
    job.reach(commit("DELETE FROM notes WHERE id = 1"));
    String sender =
        "SELECT active_pid FROM pg_replication_slots WHERE slot_name = '" + slot() + "'";
    String before = database.value(sender);
    CompletableFuture<Void> release = new CompletableFuture<>();
    job.onBatch(batch -> release.completeOnTimeout(null, 30, TimeUnit.SECONDS).join());
    long written =
        commit(
            "INSERT INTO notes SELECT g, '', repeat('x', 1000) FROM generate_series(10, 20000) g");
    String stalled = database.value("SELECT clock_timestamp()");
    job.until(
        () ->
            !database
                .column(
                    "SELECT 1 FROM pg_stat_replication WHERE pid = %s AND reply_time > '%s'::timestamptz + '3 s'"
                        .formatted(before, stalled))
                .isEmpty());
    release.complete(null);
    job.reach(written);

    assertThat(database.value(sender)).isEqualTo(before);
    assertThat(job.attempts()).isOne();
  }

  @Test
  void aCutConnectionHeals() {
    follow();
    long before = commit("INSERT INTO notes VALUES (5)");
    job.reach(before);
    database.execute(
        "SELECT pg_terminate_backend(active_pid) FROM pg_replication_slots WHERE slot_name = '"
            + slot()
            + "'");
    long written = commit("INSERT INTO notes VALUES (4)");
    job.until(() -> job.attempts() > 1);
    job.reach(written);

    assertThat(job.attempts()).isGreaterThan(1);
    assertThat(SourceJob.commits(job.changes())).containsExactly(before, written);
  }

  @Test
  void stoppingEndsTheWaitForAnOpenTransactionAndLeavesNoSlot() throws SQLException {
    try (Connection open = database.connect()) {
      Sql.execute(open, "BEGIN; INSERT INTO other DEFAULT VALUES");
      start(null);
      job.until(() -> !slots().isEmpty());
      job.cancel();

      TestCluster.eventually(() -> slots().isEmpty());
      assertThat(job.changes()).isEmpty();
    }
  }
}
