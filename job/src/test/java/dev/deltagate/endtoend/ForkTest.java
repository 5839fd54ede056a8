package dev.deltagate.endtoend;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.deltagate.api.Batch;
import dev.deltagate.api.Pipeline;
import dev.deltagate.api.Run;
import dev.deltagate.sandbox.LocalPostgres;
import dev.deltagate.testing.Backup;
import dev.deltagate.testing.Project;
import dev.deltagate.testing.TestDatabase;
import dev.deltagate.testing.TestSink;
import dev.deltagate.testing.Transcript;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * The source goes back to an earlier copy, and its positions come again with other transactions.
 */
class ForkTest {
  private static final String SQL = "SELECT id, v FROM t";
  private static LocalPostgres server;

  private final List<TestSink> sinks = new ArrayList<>();
  private TestDatabase database;
  private TestDatabase target;
  private Project project;

  @BeforeAll
  static void startServer() {
    server = LocalPostgres.start("autovacuum = off");
  }

  @AfterAll
  static void stopServer() {
    server.close();
  }

  @BeforeEach
  void create(@TempDir Path folder) {
    database = TestDatabase.create(server, "");
    target = TestDatabase.create();
    database.execute(
        "CREATE TABLE t (id int PRIMARY KEY, v text); INSERT INTO t VALUES (1, 'base'); CREATE TABLE pad (x text)");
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

  private void sink(TestSink.Kind kind) throws IOException {
    sinks.add(new TestSink(kind, project, "q", target));
  }

  private String savepoint() {
    try (Run run = project.start()) {
      return run.savepoint();
    }
  }

  private Backup backUp() {
    database.disconnect();
    return Backup.take(server);
  }

  private void write(int first, String value) {
    IntStream.range(first, first + 3)
        .forEach(id -> database.execute("INSERT INTO t VALUES (" + id + ", '" + value + "')"));
  }

  private void pad() {
    database.execute("INSERT INTO pad SELECT repeat('x', 500) FROM generate_series(1, 2000)");
  }

  /** Has the sinks take a history, which the server then loses for another. */
  private void fork(boolean newLogIsLonger, boolean newTimeline) throws Exception {
    Backup backup = backUp();
    pad();
    write(100, "lost");
    project.catchUp();
    database.disconnect();
    if (newTimeline) {
      backup.promote();
    } else {
      backup.restore();
    }
    write(200, "kept");
    if (newLogIsLonger) {
      pad();
      pad();
    }
  }

  /** After the fork, the same positions come again; their records must not pass for repeats. */
  private void assertSinksFollow() {
    pad();
    write(300, "later");
    project.catchUp();
    sinks.forEach(
        sink ->
            assertThat(sink.rows())
                .as("%s", sink.kind())
                .isEqualTo(Transcript.answer(database, SQL)));
  }

  @ParameterizedTest
  @EnumSource(names = "STDOUT", mode = EnumSource.Mode.EXCLUDE)
  void eachSinkNoticesThatAReplayIsOfAnotherHistory(TestSink.Kind kind) throws Exception {
    sink(kind);
    project.catchUp();
    String savepoint = savepoint();
    fork(true, false);

    project
        .command("run", "--from-savepoint", savepoint, "--until", "now")
        .failed(3, "does not lead on from", "add --resend q");
    project.catchUp("--from-savepoint", savepoint, "--resend", "q");
    assertSinksFollow();
  }

  @Test
  void handlersNoticeItToo() throws Exception {
    List<Batch> seen = new CopyOnWriteArrayList<>();
    Supplier<Pipeline> pipeline =
        () -> {
          Pipeline loaded = Pipeline.load(project.file());
          loaded.query("q").onBatch(seen::add);
          return loaded;
        };
    String savepoint;
    try (Run run = pipeline.get().start()) {
      Project.awaitThat(() -> seen.size() == 1);
      savepoint = run.savepoint();
    }
    Backup backup = backUp();
    write(100, "lost");
    pipeline.get().until("now").start().await();
    database.disconnect();
    backup.restore();
    pad();

    assertThatThrownBy(() -> pipeline.get().fromSavepoint(savepoint).until("now").start().await())
        .hasMessageContaining("sink handlers holds output");
    pipeline.get().fromSavepoint(savepoint).resend("q").until("now").start().await();
    Batch last = seen.get(seen.size() - 1);
    assertThat(last.cause()).isEqualTo(Batch.Cause.RESEND);
    assertThat(last.events())
        .extracting(event -> event.value().getString("v"))
        .containsExactly("base");
  }

  @Test
  void startAfterAtTheSinksPositionDoesNotHideIt() throws Exception {
    sink(TestSink.Kind.FILE);
    project.catchUp();
    String savepoint = savepoint();
    fork(true, false);
    write(250, "kept");
    List<Transcript.Received> batches = project.transcript("q").batches();

    project
        .command(
            "run",
            "--from-savepoint",
            savepoint,
            "--start-after",
            batches.get(batches.size() - 1).cursor(),
            "--until",
            "now")
        .failed(3, "--resend q");
  }

  @Test
  void aRestoredCopyWithItsSlotIsAGapThatOneResyncBridges() throws Exception {
    sink(TestSink.Kind.FILE);
    project.set("sources/db", "retain", null).catchUp();
    fork(true, false);

    // The second try shows that the first did not move the slot past the evidence.
    for (int i = 0; i < 2; i++) {
      project
          .command("run", "--until", "now")
          .failed(3, "is not the one that was read", "--resync");
    }
    project.catchUp("--resync");
    assertSinksFollow();
    assertThat(project.transcript("q").causes())
        .containsOnlyOnce("resync")
        .doesNotContain("resend");
  }

  @Test
  void aCopyThatOnlyAddsTransactionsWhereTheOldLogWasQuietIsNoticed() {
    project.sink("q", Map.of("type", "file", "path", "out/q")).catchUp();
    write(50, "both");
    Backup backup = backUp();
    pad();
    project.catchUp();
    database.disconnect();
    backup.restore();
    write(200, "kept");
    pad();
    pad();

    project.command("run", "--until", "now").failed(3, "is not the one that was read");
  }

  @Test
  void aCopyFromBeforeALaterSnapshotIsNoticed() {
    project
        .set("queries/q", "sql", "SELECT id FROM t")
        .sink("q", Map.of("type", "file", "path", "out/q"))
        .catchUp();
    Backup backup = backUp();
    write(100, "lost");
    project.set("queries/q", "sql", SQL).catchUp();
    project.catchUp();
    database.disconnect();
    backup.restore();
    pad();

    project.command("run", "--until", "now").failed(3, "is not the one that was read");
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aLogThatEndsBeforeTheStateStartsEverySinkOver(boolean newTimeline) throws Exception {
    for (TestSink.Kind kind : EnumSet.complementOf(EnumSet.of(TestSink.Kind.STDOUT))) {
      sink(kind);
    }
    project.catchUp();
    fork(false, newTimeline);

    assertThat(project.catchUpFollowingHints()).containsExactly("--resync", "--resend", "q");
    assertSinksFollow();
    assertThat(project.transcript("q").causes())
        .containsOnlyOnce("resend")
        .doesNotContain("resync");
  }
}
