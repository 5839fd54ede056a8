package dev.deltagate.endtoend;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.deltagate.api.Administration;
import dev.deltagate.api.Pipeline;
import dev.deltagate.api.Run;
import dev.deltagate.savepoint.Savepoint;
import dev.deltagate.savepoint.StateFolder;
import dev.deltagate.testing.Library;
import dev.deltagate.testing.Project;
import dev.deltagate.testing.TestDatabase;
import dev.deltagate.testing.TestSink;
import dev.deltagate.testing.Transcript;
import java.io.IOException;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** A sink that is broken holds up no other, and gets everything in order once it is mended. */
class SpoolTest extends LibraryCase {
  private static final String EDITED = "SELECT id, fee::text, remark FROM loans WHERE id > 4";

  private final TestDatabase target = TestDatabase.create();
  private final List<TestSink> sinks = new ArrayList<>();

  @AfterEach
  void closeSinks() {
    project.close();
    sinks.forEach(TestSink::close);
    target.close();
  }

  private void addSinks(TestSink.Kind... kinds) throws IOException {
    for (TestSink.Kind kind : kinds) {
      sinks.add(new TestSink(kind, project, "joined", target));
    }
  }

  /** Commits a transaction that changes the result, and waits until the file sink has it. */
  private void writeAndAwaitFile() {
    write(5);
    String last = oracle.commit("UPDATE members SET name = md5(random()::text)");
    Project.awaitThat(() -> project.records("joined").toString().contains(last));
  }

  private List<Administration.SinkStatus> statuses() {
    return Pipeline.load(project.file()).administration().status().sinks();
  }

  private void awaitFailing(int count) {
    Project.awaitThat(
        () -> statuses().stream().filter(Administration.SinkStatus::failing).count() == count);
  }

  private Savepoint state() {
    return new StateFolder(project.resolve("state").toString()).latest().orElseThrow();
  }

  private void assertSinksHold(String sql) {
    for (TestSink sink : sinks) {
      assertThat(sink.rows()).as("%s", sink.kind()).isEqualTo(Transcript.answer(database, sql));
    }
  }

  @Test
  void brokenSinksLoseNothingThroughAKillAStopAndAMovedSavepoint() throws Exception {
    addSinks(TestSink.Kind.WEBHOOK, TestSink.Kind.TABLE, TestSink.Kind.OUTBOX);
    project.set("sources/db", "retain", "1h").catchUp();
    sinks.forEach(TestSink::breakDown);

    Process killed = project.spawn();
    writeAndAwaitFile();
    awaitFailing(3);
    assertThat(project.command("status").out()).contains("spool", "answered 422", "broken");
    project.command("status", "--check").failed(1, "query joined, sink postgres");
    killed.destroyForcibly().waitFor();

    Process stopped = project.spawn("--parallelism", "3");
    writeAndAwaitFile();
    String savepoint =
        project
            .command("savepoint take", "--to", project.resolve("moved").toString())
            .succeeded()
            .out()
            .strip();
    stopped.destroy();
    assertThat(stopped.waitFor()).as(Files.readString(project.resolve("stderr"))).isZero();
    assertThat(Files.readString(project.resolve("stderr"))).contains("saved in its spool");

    sinks.forEach(TestSink::mend);
    project.set("pipeline", "state", "elsewhere").catchUp("--from-savepoint", savepoint);

    assertSinksHold(Library.JOINED);
    oracle.assertExact("joined", sinks.get(0).transcript());
    oracle.assertExact("joined", sinks.get(2).transcript());
    assertExact();
  }

  @Test
  void aSpoolThatSpansAnEditIsSentInTheColumnsOfItsTimeAndOnlyOnce() throws IOException {
    addSinks(TestSink.Kind.WEBHOOK, TestSink.Kind.TABLE, TestSink.Kind.KAFKA);
    project.set("sources/db", "retain", "1h").catchUp();
    String savepoint;
    try (Run run = Pipeline.load(project.file()).reloadWith(Pipeline::load).start()) {
      sinks.forEach(TestSink::breakDown);
      writeAndAwaitFile();
      awaitFailing(3);

      project.set("queries/joined", "sql", EDITED).command("reload").succeeded();
      database.execute("UPDATE loans SET remark = 'edited' WHERE id > 20");
      Project.awaitThat(() -> project.records("joined").toString().contains("edited"));
      savepoint = run.savepoint();

      sinks.forEach(TestSink::mend);
      Project.awaitThat(() -> !state().hasSpooledDeltas());
    }
    assertSinksHold(EDITED);

    // The savepoint's spools start under the former query, which the sinks have left behind.
    project.catchUp("--from-savepoint", savepoint);

    assertSinksHold(EDITED);
    List<Transcript.Received> batches = project.transcript("joined").batches();
    assertThat(sinks.get(0).transcript().batches()).isEqualTo(batches);
    assertThat(sinks.get(2).transcript().batches()).isEqualTo(batches);
  }

  @Test
  void aFullSpoolHoldsThePipelineAndAReloadStillMendsIt() throws Exception {
    addSinks(TestSink.Kind.WEBHOOK);
    TestSink webhook = sinks.get(0);
    project.set("queries/joined", "sinks", null);
    project.sink("joined", Map.of("type", "webhook", "url", webhook.url(), "spool", "1mb"));
    project.catchUp();
    webhook.breakDown();
    Process process = project.spawn();
    for (int i = 0; i < 12; i++) {
      oracle.commit("UPDATE members SET name = repeat(md5(random()::text), 200)");
    }
    Project.awaitThat(() -> Files.readString(project.resolve("stderr")).contains("spool is full"));
    assertThat(statuses())
        .filteredOn(Administration.SinkStatus::failing)
        .singleElement()
        .satisfies(sink -> assertThat(sink.spooledBytes()).isBetween(1L << 20, 2L << 20));

    try (TestSink other = new TestSink(TestSink.Kind.WEBHOOK, project, "joined", target)) {
      project.set("queries/joined", "sinks", null);
      project.sink("joined", Map.of("type", "webhook", "url", other.url()));
      project.command("reload").succeeded();
      process.destroy();
      assertThat(process.waitFor()).isZero();
      project.catchUp();

      List<JsonNode> records = new ArrayList<>(webhook.records());
      records.addAll(other.records());
      oracle.assertExact("joined", new Transcript(records));
    }
  }

  @Test
  void aResendIsTheWayPastWhatASinkWillNeverTake() throws IOException {
    addSinks(TestSink.Kind.TABLE);
    project.catchUp();
    target.execute("ALTER TABLE joined_rows ADD CHECK (name <> 'forbidden')");
    try (Run run = Pipeline.load(project.file()).reloadWith(Pipeline::load).start()) {
      oracle.commit("UPDATE members SET name = 'forbidden'");
      awaitFailing(1);
      writeAndAwaitFile();

      project.command("reload", "--resend", "joined").succeeded();

      awaitFailing(0);
      Project.awaitThat(
          () -> sinks.get(0).rows().equals(Transcript.answer(database, Library.JOINED)));
      assertThat(run.isDone()).isFalse();
    }
  }

  @Test
  void aDatabaseThatIsDownKeepsNeitherARunNorAReloadFromStarting() throws IOException {
    addSinks(TestSink.Kind.OUTBOX);
    project.catchUp();
    target.disconnect();
    database.execute("ALTER DATABASE " + target.name() + " ALLOW_CONNECTIONS false");
    try (Run run = Pipeline.load(project.file()).reloadWith(Pipeline::load).start()) {
      writeAndAwaitFile();
      awaitFailing(1);

      project.query("names", "SELECT id, name FROM members").command("reload").succeeded();
      project.awaitBatches("names", 1);
      writeAndAwaitFile();

      database.execute("ALTER DATABASE " + target.name() + " ALLOW_CONNECTIONS true");
      Project.awaitThat(() -> !state().hasSpooledDeltas());
      assertThat(run.isDone()).isFalse();
    }
    oracle.assertExact("joined", sinks.get(0).transcript());
  }

  /** Delivers some transactions to the sinks that are well, and stops. Returns the last cursor. */
  private String spoolAndStop() {
    try (Run run = project.start()) {
      writeAndAwaitFile();
      assertThat(run.isDone()).isFalse();
    }
    return state().manifest().cursors().spelled().get("db");
  }

  private void webhooksAt(String... urls) {
    project.set("queries/joined", "sinks", null);
    for (String url : urls) {
      project.sink("joined", Map.of("type", "webhook", "url", url));
    }
  }

  @Test
  void aSinkKeepsItsSpoolWhenOthersOfItsTypeComeGoOrChangePlaces() throws IOException {
    addSinks(TestSink.Kind.WEBHOOK, TestSink.Kind.WEBHOOK, TestSink.Kind.WEBHOOK);
    TestSink removed = sinks.get(0);
    TestSink behind = sinks.get(1);
    TestSink added = sinks.get(2);
    webhooksAt(removed.url(), behind.url());
    project.catchUp();
    behind.breakDown();
    spoolAndStop();

    webhooksAt(added.url());
    project.command("run", "--until", "now").failed(2, "in one edit");
    webhooksAt(behind.url(), removed.url());
    spoolAndStop();
    behind.mend();
    webhooksAt(behind.url());
    project.catchUp();
    webhooksAt(added.url(), behind.url());
    write(5);
    project.catchUp();

    oracle.assertExact("joined", new Transcript(behind.records()));
    oracle.assertExact("joined", new Transcript(added.records()));
  }

  @Test
  void aSpoolIsNotSentOutsideTheRunsWindow() throws IOException {
    addSinks(TestSink.Kind.WEBHOOK);
    TestSink webhook = sinks.get(0);
    project.catchUp();
    webhook.breakDown();
    String first = spoolAndStop();
    spoolAndStop();
    webhook.mend();

    project.command("run", "--until", first).failed(3, "beyond --until");
    String handled = oracle.commit("UPDATE members SET name = 'handled'");
    String last = oracle.commit("UPDATE members SET name = 'new'");
    project.catchUp("--start-after", handled);

    assertThat(webhook.transcript().batches().stream().skip(1).map(Transcript.Received::cursor))
        .containsExactly(last);
  }

  @Test
  void anErrorRecordThatAResendDiscardsComesAgain() throws IOException {
    addSinks(TestSink.Kind.WEBHOOK);
    project.set("queries/joined", "sql", "SELECT id, 1 / (fee - 99) FROM loans").catchUp();
    sinks.get(0).breakDown();
    try (Run run = project.start()) {
      database.execute("UPDATE loans SET fee = 99 WHERE id = 1");
      awaitFailing(1);
      assertThat(run.isDone()).isFalse();
    }
    sinks.get(0).mend();

    project.command("run", "--until", "now", "--resend", "joined").failed(1, "division by zero");

    assertThat(sinks.get(0).records().toString()).contains("division by zero");
  }

  @Test
  void aCatchUpAndAReplanGoOnWhileASinkIsBroken() throws IOException {
    addSinks(TestSink.Kind.OUTBOX);
    database.execute("CREATE VIEW named AS SELECT id, name FROM members");
    project.query("names", "TABLE named").set("sources/db", "retain", "1h");
    try (TestSink ahead = new TestSink(TestSink.Kind.WEBHOOK, project, "names", target)) {
      project.catchUp();
      String savepoint;
      try (Run run = project.start()) {
        savepoint = run.savepoint();
        writeAndAwaitFile();
      }
      target.disconnect();
      database.execute("ALTER DATABASE " + target.name() + " ALLOW_CONNECTIONS false");
      project.set("queries/names", "sql", "SELECT * FROM named WHERE id > 1");
      Process process = project.spawn("--from-savepoint", savepoint);
      Project.awaitThat(() -> ahead.transcript().causes().contains("resync"));

      database.execute("CREATE OR REPLACE VIEW named AS SELECT id, 'other' AS name FROM members");
      Project.awaitThat(() -> ahead.records().toString().contains("other"));

      assertThat(Files.readString(project.resolve("stderr"))).contains("catching up");
      assertThat(process.isAlive()).isTrue();
      database.execute("ALTER DATABASE " + target.name() + " ALLOW_CONNECTIONS true");
    }
  }
}
