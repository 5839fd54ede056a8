package dev.deltagate.endtoend;

import static org.assertj.core.api.Assertions.assertThat;

import dev.deltagate.api.Run;
import dev.deltagate.testing.Backup;
import dev.deltagate.testing.Project;
import dev.deltagate.testing.TestDatabase;
import dev.deltagate.testing.TestSink;
import dev.deltagate.testing.Transcript;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A kill leaves the sinks that do not wait for checkpoints ahead of the state. */
class SinkAheadTest {
  private static final String SQL = "SELECT id, v, mood FROM t WHERE v > 0";
  private static final String EDITED = "SELECT id, v, mood FROM t WHERE v > 5";

  private final List<TestSink> sinks = new ArrayList<>();
  private TestDatabase database;
  private TestDatabase target;
  private Project project;

  @BeforeEach
  void create(@TempDir Path folder) {
    database = TestDatabase.create();
    target = TestDatabase.create();
    database.execute(
        "CREATE TYPE mood AS ENUM ('calm', 'wild'); CREATE TABLE t (id int PRIMARY KEY, v int, mood mood, spare int);"
            + "INSERT INTO t VALUES (1, 10, 'calm'), (2, 20, 'wild')");
    project =
        new Project(folder, database)
            .set("sources/db", "retain", "1h")
            .set("queries/q", "sql", SQL);
  }

  @AfterEach
  void close() {
    sinks.forEach(TestSink::close);
    database.close();
    target.close();
  }

  private TestSink sink(TestSink.Kind kind) throws IOException {
    sinks.add(new TestSink(kind, project, "q", target));
    return sinks.get(sinks.size() - 1);
  }

  /**
   * Delivers two transactions, and puts back the checkpoint from before them, as a kill leaves it.
   */
  private void deliverThenLoseTheCheckpoint() {
    String checkpoints = project.resolve("state/checkpoints").toString();
    project.catchUp();
    Backup.run("cp", "-a", checkpoints, checkpoints + "-kept");
    database.execute("INSERT INTO t VALUES (3, 3, 'calm')");
    database.execute("UPDATE t SET v = 11 WHERE id = 1");
    project.catchUp();
    Backup.run("rm", "-r", checkpoints);
    Backup.run("mv", checkpoints + "-kept", checkpoints);
  }

  private void assertSinksHold(String sql) {
    sinks.forEach(
        sink ->
            assertThat(sink.rows())
                .as("%s", sink.kind())
                .isEqualTo(Transcript.answer(database, sql)));
  }

  @Test
  void anEditIsTakenOnceTheQueryAsItWasHasCaughtUp() throws IOException {
    TestSink webhook = sink(TestSink.Kind.WEBHOOK);
    sink(TestSink.Kind.TABLE);
    deliverThenLoseTheCheckpoint();
    project.set("queries/q", "sql", EDITED);

    assertThat(project.command("check").succeeded().err()).contains("will first catch up");
    assertThat(project.catchUp().err()).contains("catching up under the query as it was");
    assertSinksHold(EDITED);
    assertThat(webhook.transcript().causes())
        .containsExactly("snapshot", "transaction", "transaction", "resync");
  }

  @Test
  void turningOnErrorSkipOffIsSuchAnEdit() throws IOException {
    String sql = "SELECT id, 100 / (v - 3) AS share FROM t";
    project.set("queries/q", "sql", sql).set("queries/q", "on-error", "skip");
    TestSink webhook = sink(TestSink.Kind.WEBHOOK);
    deliverThenLoseTheCheckpoint();
    database.execute("DELETE FROM t WHERE id = 3");

    project.set("queries/q", "on-error", "hold").catchUp();
    assertSinksHold(sql);
    assertThat(webhook.transcript().causes()).startsWith("snapshot", "transaction", "transaction");
  }

  @Test
  void anEditWhoseOldQueryCannotRunIsRefusedUntilAResend() throws IOException {
    sink(TestSink.Kind.WEBHOOK);
    sink(TestSink.Kind.TABLE);
    deliverThenLoseTheCheckpoint();
    database.execute("ALTER TABLE t DROP mood");
    String edited = "SELECT id, v, spare FROM t";

    assertThat(project.set("queries/q", "sql", edited).catchUpFollowingHints())
        .contains("--resend");
    assertSinksHold(edited);
  }

  @Test
  void aLostSlotIsRefusedEvenIfTheStateEqualsTheDatabaseAgain() throws IOException {
    TestSink webhook = sink(TestSink.Kind.WEBHOOK);
    deliverThenLoseTheCheckpoint();
    database.execute("DELETE FROM t WHERE id = 3; UPDATE t SET v = 10 WHERE id = 1");
    database.dropSlots();

    assertThat(project.catchUpFollowingHints()).containsExactly("--resync", "--resend", "q");
    assertSinksHold(SQL);
    assertThat(webhook.transcript().causes()).endsWith("resend");
  }

  @Test
  void aNewEnumLabelCostsNoTransactionAndChangesNoId() throws IOException {
    TestSink webhook = sink(TestSink.Kind.WEBHOOK);
    sink(TestSink.Kind.TABLE);
    project.query(
        "ordered", "SELECT max(mood) AS most, array_agg(mood ORDER BY mood) AS moods FROM t");
    deliverThenLoseTheCheckpoint();
    database.execute("INSERT INTO t VALUES (4, 4, 'wild')");
    database.execute("DELETE FROM t WHERE id = 4");
    database.execute("ALTER TYPE mood ADD VALUE 'brisk' BEFORE 'wild'");
    database.execute("UPDATE t SET mood = 'brisk' WHERE id = 2");

    assertThat(project.catchUp().err()).doesNotContain("snapshot");
    assertSinksHold(SQL);
    assertThat(webhook.transcript().causes()).hasSize(6).containsOnly("snapshot", "transaction");
    assertThat(project.transcript("ordered").causes())
        .hasSize(5)
        .containsOnly("snapshot", "transaction");
    assertThat(project.transcript("ordered").rows())
        .singleElement()
        .asString()
        .contains("most=\"brisk\"");
  }

  @Test
  void aSavepointFromBeforeAnEditIsRefusedUnderEitherText() throws IOException {
    sink(TestSink.Kind.WEBHOOK);
    project.catchUp();
    String savepoint;
    try (Run run = project.start()) {
      savepoint = run.savepoint();
    }
    database.execute("INSERT INTO t VALUES (3, 3, 'calm'), (4, 15, 'calm')");
    project.catchUp();
    project.set("queries/q", "sql", "SELECT id, v, mood FROM t WHERE v > 12").catchUp();

    project
        .command("run", "--from-savepoint", savepoint, "--until", "now")
        .failed(3, "another definition", "--resend q");
    project.set("queries/q", "sql", SQL);
    assertThat(project.catchUpFollowingHints("--from-savepoint", savepoint))
        .containsExactly("--resend", "q");
    assertSinksHold(SQL);
  }

  @Test
  void aResendRefillsADroppedTableAndLeavesOtherQueriesAlone() throws IOException {
    sink(TestSink.Kind.TABLE);
    TestSink outbox = sink(TestSink.Kind.OUTBOX);
    project.query("other", SQL).catchUp();
    target.execute("DROP TABLE q_rows");
    database.execute("INSERT INTO t VALUES (3, 3, 'calm')");

    project.command("run", "--resend", "p").failed(2, "there is no query");
    project.catchUp("--resend", "q");
    project.catchUp();
    assertSinksHold(SQL);
    assertThat(outbox.transcript().causes()).containsExactly("snapshot", "resend", "transaction");
    assertThat(project.transcript("other").causes()).containsExactly("snapshot", "transaction");
  }

  @Test
  void aResendOfAQueryInErrorComesOnceTheErrorIsGone() throws IOException {
    String sql = "SELECT id, 100 / v AS share FROM t";
    project.set("queries/q", "sql", sql);
    TestSink file = sink(TestSink.Kind.FILE);
    project.catchUp();
    database.execute("UPDATE t SET v = 0 WHERE id = 1");
    project.command("run", "--until", "now").failed(1, "division by zero");
    project.command("run", "--until", "now", "--resend", "q").failed(1, "division by zero");
    database.execute("UPDATE t SET v = 50 WHERE id = 1");

    project.catchUp();
    assertSinksHold(sql);
    assertThat(file.transcript().causes()).containsExactly("snapshot", "resend");
  }

  @Test
  void aTableGoesOnUntouchedWhenItsHostIsRespelled() {
    project
        .set("queries/q/sink", "type", "postgres")
        .set("queries/q/sink", "table", "result")
        .set("queries/q/sink", "url", target.url())
        .catchUp();
    List<String> versions = target.column("SELECT xmin FROM result ORDER BY id");
    database.execute("INSERT INTO t VALUES (3, 3, 'calm')");

    project.set("queries/q/sink", "url", target.url().replace("127.0.0.1", "localhost")).catchUp();
    assertThat(Transcript.answer(target, "TABLE result"))
        .isEqualTo(Transcript.answer(database, SQL));
    assertThat(target.column("SELECT xmin FROM result WHERE id < 3 ORDER BY id"))
        .isEqualTo(versions);
  }

  @Test
  void aQueryOfEveryWriteSaysWhenAGapHasTakenSome() throws IOException {
    TestSink file = sink(TestSink.Kind.FILE);
    project.set("queries/q", "mode", "events").catchUp();
    database.execute("INSERT INTO t VALUES (3, 3, 'calm'); DELETE FROM t WHERE id = 3");
    database.dropSlots();

    project.catchUp("--resync");
    assertThat(file.transcript().causes()).containsExactly("snapshot", "resync");
  }
}
