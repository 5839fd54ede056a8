package dev.deltagate.endtoend;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.deltagate.api.Pipeline;
import dev.deltagate.api.Run;
import dev.deltagate.testing.Library;
import dev.deltagate.testing.Project;
import dev.deltagate.testing.Transcript;
import java.io.IOException;
import java.nio.file.Files;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicBoolean;
import org.junit.jupiter.api.Test;

/** Edits that a running pipeline takes, while its other queries notice nothing. */
class ReloadTest extends LibraryCase {
  private static final String WIDER = Library.JOINED.replace("> 3", "> 1");
  private static final String REMARKS = "SELECT id, remark FROM loans";

  private void awaitResult(String query, String sql) {
    Project.awaitThat(
        () -> project.transcript(query).rows().equals(Transcript.answer(database, sql)));
  }

  private void assertUntouched(String query) {
    oracle.assertExact(query, project.transcript(query));
  }

  private String stderr() throws IOException {
    return Files.readString(project.resolve("stderr"));
  }

  @Test
  void oneProcessTakesEveryKindOfEditUnderWrites() throws Exception {
    Process process = project.spawn();
    project.awaitBatches("joined", 1);
    AtomicBoolean writing = new AtomicBoolean(true);
    CompletableFuture<Void> writer =
        CompletableFuture.runAsync(
            () ->
                await()
                    .forever()
                    .pollInterval(Duration.ofMillis(100))
                    .until(
                        () -> {
                          write(1);
                          return !writing.get();
                        }));
    try {
      project.query("joined", WIDER).query("remarks", REMARKS).set("queries", "outer", null);
      assertThat(project.command("check").succeeded().out())
          .contains(
              "query joined will be rebuilt",
              "query remarks is new",
              "query outer was removed",
              "table db.public.loans will be read")
          .doesNotContain("grouped", "members");
      project.command("reload").succeeded();
      project.awaitBatches("remarks", 1);

      project.set("pipeline", "parallelism", "3").set("queries/joined/sink", "path", "out/joined");
      project.command("reload", "--resend", "remarks").succeeded();

      project.query("names", "SELECT id, name FROM members").file();
      assertThat(new ProcessBuilder("sh", "-c", "kill -HUP " + process.pid()).start().waitFor())
          .isZero();
      project.awaitBatches("names", 1);
    } finally {
      writing.set(false);
      writer.join();
    }
    awaitResult("grouped", Library.GROUPED);
    assertThat(process.isAlive()).isTrue();
    process.destroy();
    assertThat(process.waitFor()).as(stderr()).isZero();
    project.catchUp();

    assertUntouched("grouped");
    project.transcript("joined").assertEndsAt(database, WIDER);
    assertThat(project.transcript("joined").causes()).containsOnlyOnce("resync");
    project.transcript("remarks").assertEndsAt(database, REMARKS);
    assertThat(project.transcript("remarks").causes()).containsOnlyOnce("snapshot", "resend");
  }

  @Test
  void aBadEditChangesNothing() {
    try (Run run = Pipeline.load(project.file()).reloadWith(Pipeline::load).start()) {
      project.awaitBatches("joined", 1);
      project.query("joined", "SELECT fees FROM loans").command("reload").failed(2, "fees");
      project.query("joined", Library.JOINED);
      project.command("reload", "--resend", "jioned").failed(2, "did you mean");
      project.set("pipeline", "name", "other").command("reload").failed(2, "pipeline.name");
      project.set("pipeline", "name", database.name());
      write(5);

      // Only the job finds this one, as it restores the state.
      project.query("outer", WIDER).set("pipeline/flink", "restart-strategy.type", "none");
      project.set("pipeline/flink", "state.backend.rocksdb.localdir", "/dev/null/rocks");
      project.command("reload").failed(2, "storage directories");

      write(5);
      Library.QUERIES.forEach(this::awaitResult);
      assertThat(run.isDone()).isFalse();
    }
    Library.QUERIES.forEach(project::query);
    project.set("pipeline/flink", "state.backend.rocksdb.localdir", null).catchUp();
    assertExact();
    project.command("reload").failed(2, "no run is using");
  }

  private Pipeline alerts(int fee, List<Long> entered) {
    Pipeline pipeline =
        Pipeline.named(database.name())
            .source("db", Map.of("url", database.url()))
            .state(project.resolve("state").toString());
    pipeline
        .query("dear", "SELECT id FROM loans WHERE fee > " + fee)
        .skipInitial()
        .skipEdits()
        .onEnter(event -> entered.add(event.value().getLong("id")));
    return pipeline;
  }

  @Test
  void aWidenedAlertFiresForNoOldRow() {
    List<Long> entered = new CopyOnWriteArrayList<>();
    try (Run run = alerts(50, entered).start()) {
      Project.awaitThat(() -> !project.command("status").out().matches("(?s).*none( yet|;).*"));
      database.execute("INSERT INTO loans VALUES (100, 1, 60)");
      Project.awaitThat(() -> !entered.isEmpty());
      project.command("reload").failed(2, "started from Java");

      run.reload(alerts(5, entered));
      database.execute("INSERT INTO loans VALUES (101, 1, 6)");
      Project.awaitThat(() -> entered.size() > 1);
    }
    assertThat(entered).containsExactly(100L, 101L);
  }

  @Test
  void anEditIsNotSkippedTogetherWithTransactions() {
    project.set("queries/joined", "on-edit", "skip").catchUp();
    project.query("joined", WIDER).catchUp();
    assertThat(project.transcript("joined").batches().get(1).commit().get("events").asInt())
        .isZero();

    // The new column is read at a later cursor, so the insert reaches the query only with it.
    database.execute("INSERT INTO loans VALUES (100, 1, 60)");
    project.query("joined", WIDER + " AND l.remark IS NULL").catchUp();

    assertThat(project.transcript("joined").batches().get(2).added())
        .singleElement()
        .asString()
        .contains("100");
  }
}
