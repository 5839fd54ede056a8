package dev.deltagate.endtoend;

import static org.assertj.core.api.Assertions.assertThat;

import dev.deltagate.api.Run;
import dev.deltagate.model.cursor.Lsn;
import dev.deltagate.testing.Project;
import dev.deltagate.testing.TestDatabase;
import dev.deltagate.testing.Transcript;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Instant;
import java.time.OffsetDateTime;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.IntStream;
import org.apache.flink.util.FileUtils;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * Queries that read the clock, on a real server. Each batch is checked at its own cursor and clock.
 */
class ClockTest {
  private static final String DUE = "SELECT id FROM timers WHERE due <= now()";

  /** The cursor at which each timer was written. None is ever changed. */
  private final Map<Integer, Long> written = new HashMap<>();

  private TestDatabase database;
  private Project project;

  @BeforeEach
  void create(@TempDir Path folder) {
    database = TestDatabase.create();
    database.execute("CREATE TABLE timers (id int PRIMARY KEY, due timestamptz DEFAULT now())");
    project =
        new Project(folder, database).query("due", DUE).set("pipeline", "clock-interval", "50ms");
  }

  @AfterEach
  void close() {
    project.close();
    database.close();
  }

  private String add(int id, String due) {
    long cursor = database.commit("INSERT INTO timers VALUES (" + id + ", " + due + ")").cursor();
    written.put(id, cursor);
    return Lsn.format(cursor);
  }

  private void awaitAllDue() {
    Project.awaitThat(() -> database.value("SELECT max(due) < now() FROM timers").equals("t"));
  }

  private void awaitAllDelivered() {
    Project.awaitThat(() -> project.transcript("due").rows().size() == written.size());
  }

  private void assertEveryBatchIsRight() {
    List<String> rows = new ArrayList<>();
    Instant before = Instant.MIN;
    for (Transcript.Received batch : project.transcript("due").batches()) {
      String clock = batch.commit().get("clock").asText();
      List<Integer> present =
          written.keySet().stream()
              .filter(id -> written.get(id) <= Lsn.parse(batch.commit().at("/cursors/db").asText()))
              .toList();
      batch.applyTo(rows);
      assertThat(Transcript.sorted(rows))
          .as(batch.commit().toString())
          .isEqualTo(
              Transcript.answer(
                  database,
                  DUE.replace("now()", "'" + clock + "'")
                      + " AND id = ANY (ARRAY"
                      + present
                      + "::int[])"));
      assertThat(OffsetDateTime.parse(clock).toInstant()).isAfterOrEqualTo(before);
      before = OffsetDateTime.parse(clock).toInstant();
    }
  }

  @Test
  void aRowEntersWhenItIsDueAndOneThatIsDueAlreadyInItsOwnBatch() {
    try (Run run = project.start()) {
      project.awaitBatches("due", 1);
      add(1, "DEFAULT");
      add(2, "now() + interval '2 s'");
      awaitAllDelivered();
      assertThat(run.isDone()).isFalse();
    }
    assertThat(project.transcript("due").causes())
        .containsExactly("snapshot", "transaction", "time");
    assertEveryBatchIsRight();
  }

  @Test
  void whatFellDueWhileItWasDownIsDelivered() {
    project.catchUp();
    add(1, "now() + interval '2 s'");
    awaitAllDue();
    project.catchUp();
    assertThat(project.transcript("due").rows()).hasSize(1);
    assertThat(project.transcript("due").causes()).containsExactly("snapshot", "time");
    assertEveryBatchIsRight();
  }

  @Test
  void killsLoseAndRepeatNothing() throws IOException {
    Random random = new Random(3);
    project.catchUp();
    for (int round = 0; round < 3; round++) {
      String start = add(written.size(), "DEFAULT");
      Process process = project.spawn();
      Project.awaitThat(
          () ->
              project.transcript("due").batches().stream()
                  .anyMatch(batch -> batch.cursor().equals(start)));
      int enough = written.size() + 5;
      IntStream.range(0, 20)
          .forEach(i -> add(written.size(), "now() + interval '1 ms' * " + random.nextInt(3000)));
      Project.awaitThat(() -> project.transcript("due").rows().size() >= enough);
      process.destroyForcibly().onExit().join();
    }
    awaitAllDue();
    project.catchUp();
    assertThat(project.transcript("due").rows()).hasSize(written.size());
    assertThat(project.transcript("due").causes()).contains("time").doesNotContain("resync");
    assertEveryBatchIsRight();
  }

  @Test
  void whatFallsDueBehindTheGateIsNotDelivered() {
    project.catchUp();
    add(1, "now() + interval '1 s'");
    awaitAllDue();
    String gate = add(2, "DEFAULT");
    add(3, "now() + interval '1 s'");
    awaitAllDue();
    project.catchUp("--start-after", gate);
    assertThat(project.transcript("due").rows()).containsExactly("{id=3}");
  }

  @Test
  void anEditThatBringsTheClockInStartsAtThePresent() {
    project.query("due", "SELECT id FROM timers WHERE due IS NULL").catchUp();
    add(1, "DEFAULT");
    add(2, "now() + interval '1 day'");
    project.catchUp();
    project.query("due", DUE).catchUp();
    assertThat(project.transcript("due").causes()).containsExactly("snapshot", "resync");
    assertThat(project.transcript("due").rows()).containsExactly("{id=1}");
  }

  @Test
  void theFirstSourceKeepsTheTimeForAll() {
    try (TestDatabase first = TestDatabase.create()) {
      project.source("a", first);
      try (Run run = project.start()) {
        project.awaitBatches("due", 1);
        add(1, "now() + interval '1 s'");
        add(2, "DEFAULT");
        awaitAllDelivered();
        assertThat(run.isDone()).isFalse();
      }
      assertEveryBatchIsRight();
    }
  }

  @Test
  void aQueryThatReadsNoTableFollowsTheClock() {
    project.query("due", "SELECT now() AS at");
    assertThat(project.command("check").succeeded().err()).contains("whenever the clock moves");
    project.catchUp();
    project.catchUp();
    Transcript.Received last =
        project.transcript("due").batches().stream().reduce((a, b) -> b).orElseThrow();
    assertThat(last.cause()).isEqualTo("time");
    assertThat(last.events().get(0).at("/value/at")).isEqualTo(last.commit().get("clock"));
  }

  @Test
  void onlyAPipelineThatReadsTheClockWritesHeartbeats() {
    database.execute(
        "SELECT pg_create_logical_replication_slot('listen_"
            + database.name()
            + "', 'test_decoding')");
    String heartbeats =
        "SELECT count(*) FROM pg_logical_slot_peek_changes('listen_"
            + database.name()
            + "', NULL, NULL) WHERE data LIKE '%clock%'";
    project.query("due", "SELECT id FROM timers").catchUp();
    assertThat(database.value(heartbeats)).isEqualTo("0");
    assertThat(project.transcript("due").batches().get(0).commit().has("clock")).isFalse();
    project.query("due", DUE).catchUp();
    assertThat(database.value(heartbeats)).isNotEqualTo("0");
  }

  @Test
  void onEditSkipDoesNotSwallowWhatFellDueMeanwhile() {
    database.execute("ALTER TABLE timers ADD muted boolean DEFAULT false");
    project.set("queries/due", "on-edit", "skip").catchUp();
    add(1, "now() + interval '3 s'");
    project.catchUp();
    awaitAllDue();
    project.query("due", DUE + " AND NOT muted").catchUp();
    assertThat(project.transcript("due").rows()).containsExactly("{id=1}");
  }

  @Test
  void lostStateIsRebuiltWithTheClockOfTheSnapshotAtItsCursor() throws IOException {
    database.execute("ALTER TABLE timers REPLICA IDENTITY FULL");
    project.set("sources/db", "retain", "1h").set("pipeline", "clock-interval", "1h").catchUp();
    add(1, "clock_timestamp() + interval '200 ms'");
    awaitAllDue();
    FileUtils.deleteDirectory(project.resolve("state").toFile());
    try (Run run = project.query("later", DUE).set("queries", "due", null).start()) {
      project.awaitBatches("later", 1);
      assertThat(run.isDone()).isFalse();
    }
    FileUtils.deleteDirectory(project.resolve("state").toFile());
    add(2, "DEFAULT");

    project.catchUp("--start-after", project.transcript("later").batches().get(0).cursor());
    assertThat(project.transcript("later").causes()).containsExactly("snapshot", "transaction");
    assertThat(project.transcript("later").rows()).containsExactly("{id=1}", "{id=2}");
  }

  @Test
  void lostStateIsRebuiltAtATimeBatchAndAReplayGivesTheSameRecords() throws IOException {
    database.execute("ALTER TABLE timers REPLICA IDENTITY FULL");
    project.set("sources/db", "retain", "1h");
    try (Run run = project.start()) {
      project.awaitBatches("due", 1);
      IntStream.range(0, 4).forEach(i -> add(i, "now() + interval '300 ms' * " + (i + 1)));
      awaitAllDelivered();
      assertThat(run.isDone()).isFalse();
    }
    List<Transcript.Received> batches = project.transcript("due").batches();
    FileUtils.deleteDirectory(project.resolve("state").toFile());
    FileUtils.deleteDirectory(project.resolve("out").toFile());

    project.catchUp("--start-after", batches.get(1).cursor());
    assertThat(project.transcript("due").batches()).isEqualTo(batches.subList(2, batches.size()));
  }
}
