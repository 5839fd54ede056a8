package dev.deltagate.endtoend;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.deltagate.api.Run;
import dev.deltagate.client.postgres.Sql;
import dev.deltagate.model.cursor.Lsn;
import dev.deltagate.testing.Project;
import dev.deltagate.testing.Transcript;
import java.nio.file.Files;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Locale;
import org.junit.jupiter.api.Test;

class RunTest extends LibraryCase {
  @Test
  void resumesFromItsStateAtAnyParallelism() {
    // As in a large state, every piece is a file of its own, which a start must not clean away.
    project.set("pipeline/flink", "execution.checkpointing.data-inline-threshold", "0");
    assertThat(project.catchUp("--parallelism", "1").err())
        .contains("snapshot of db: 38 rows", "saved at db=");
    write(40);
    project.catchUp("--parallelism", "4");
    write(40);
    assertThat(project.catchUp("--parallelism", "3").err()).contains("resuming from db=");
    assertExact();
    project.catchUp("--parallelism", "3");
    assertThat(project.resolve("state/checkpoints").toFile().list()).hasSizeLessThan(5);
  }

  @Test
  void takesAConsistentSnapshotUnderWrites() {
    try (Run run = project.start()) {
      while (project.records("joined").isEmpty() && !run.isDone()) {
        write(1);
      }
      write(20);
    }
    project.catchUp();
    assertExact();
  }

  @Test
  void spellsRecordsAsDocumented() {
    project.catchUp();
    String cursor = oracle.commit("UPDATE loans SET fee = 19.90 WHERE id = 5");
    project.catchUp();
    List<JsonNode> records = project.records("joined");
    JsonNode commit = records.get(records.size() - 1);
    assertThat(records.get(records.size() - 2))
        .isEqualTo(
            Transcript.parse(
                """
            {"id": "db=%s:0", "query": "joined", "type": "update", "key": {"id": 5},
             "value": {"id": 5, "fee": 19.90, "due": "2030-03-06", "name": "member 5"},
             "previousValue": {"id": 5, "fee": 3.75, "due": "2030-03-06", "name": "member 5"},
             "cause": "transaction",
             "cursor": "%<s", "cursors": {"db": "%<s"}, "triggeringSource": "db"}
            """
                    .formatted(cursor)));
    assertThat(Lsn.parse(commit.get("commitLsn").asText())).isLessThan(Lsn.parse(cursor));
    assertThat(commit.get("commitTime").asText()).matches("20\\d\\d-.*T.*\\+00:00");
  }

  @Test
  void adjacentWindowsNeitherOverlapNorLeaveAGap() throws SQLException {
    project.catchUp();
    write(10);
    String after;
    try (Connection slow = database.connect()) {
      // This one writes before the cursor's transaction commits, and commits after it.
      Sql.execute(slow, "BEGIN; INSERT INTO members VALUES (500, 'slow', 'far')");
      after = oracle.commit("UPDATE loans SET remark = 'nothing visible'");
      Sql.execute(slow, "COMMIT");
    }
    String until = database.value("SELECT pg_current_wal_flush_lsn()");
    database.commit("DELETE FROM members WHERE id = 500");
    String last =
        Lsn.format(database.commit("INSERT INTO members VALUES (501, 'last', 'near')").cursor());

    project
        .command("run", "--start-after", after.toLowerCase(Locale.ROOT), "--until", until)
        .succeeded();
    assertThat(project.transcript("outer").batches())
        .hasSize(2)
        .last()
        .satisfies(
            batch -> assertThat(batch.added()).containsExactly("{branch=\"far\", due=null}"));
    project.command("run", "--start-after", until, "--until", last).succeeded();
    assertThat(project.transcript("outer").batches())
        .hasSize(4)
        .last()
        .satisfies(batch -> assertThat(batch.cursor()).isEqualTo(last));
    project
        .command("run", "--start-after", after, "--until", "now")
        .failed(3, "behind the state", after);
  }

  @Test
  void theFirstTransactionAfterAQuietRestoreIsNotLost() {
    project.catchUp();
    for (int i = 0; i < 2; i++) {
      project
          .command("run", "--until", oracle.commit("UPDATE members SET name = name || '!'"))
          .succeeded();
    }
    assertExact();
    assertThat(project.transcript("joined").batches()).hasSize(3);
  }

  @Test
  void aCursorAheadOfTheSnapshotSimplyGates() {
    String ahead = database.value("SELECT pg_current_wal_lsn() + 30000000");
    project.catchUp("--start-after", ahead);
    assertThat(project.command("status").out()).contains("shut until " + ahead);
    while (Lsn.isAfter(Lsn.parse(ahead), Lsn.parse(write(3)))) {
      database.execute("SELECT pg_switch_wal()");
    }
    write(10);
    project.catchUp("--start-after", ahead);
    oracle.assertWindow("joined", project.transcript("joined").batches(), ahead, Lsn.format(-1));
  }

  @Test
  void progressRecordsCarryTheCursorsAndTheSlotFollowsOtherTablesWrites() {
    project.set("queries/joined/sink", "progress", "100ms");
    Run run = project.start();
    try (run) {
      project.awaitBatches("joined", 1);
      long other = database.commit("CREATE TABLE elsewhere AS SELECT 1").cursor();
      Project.awaitThat(
          () ->
              project.records("joined").stream()
                  .anyMatch(record -> Lsn.parse(record.get("cursor").asText()) >= other));
      Project.awaitThat(() -> Lsn.parse(slotPosition()) >= other);
    }
    assertThat(project.records("joined"))
        .last()
        .satisfies(record -> assertThat(record.get("type").asText()).isEqualTo("progress"));
    assertExact();
  }

  @Test
  void aBoundedRunWithAQueryInErrorExitsOneWithItsStateSaved() {
    String ratio = "SELECT id, 10 / fee AS ratio FROM loans";
    project.query("ratio", ratio).catchUp();
    oracle.commit("UPDATE loans SET fee = 0 WHERE id = 7");
    project.command("run", "--until", "now").failed(1, "query ratio is in error: division by zero");
    assertThat(project.records("ratio"))
        .last()
        .satisfies(error -> assertThat(error.get("row").asText()).contains("loans.id=7"));
    oracle.commit("UPDATE loans SET fee = 2 WHERE id = 7");
    project.catchUp();
    assertThat(project.transcript("ratio").causes()).containsExactly("snapshot", "resync");
    project.transcript("ratio").assertEndsAt(database, ratio);
    assertExact();
  }

  @Test
  void aSignalStopsItCleanlyAndASecondRunIsRefused() throws Exception {
    project.set("queries/grouped", "sink", "stdout");
    Process first = project.spawn();
    project.awaitBatches("joined", 1);
    project.command("run").failed(3, "in use by another run");
    project.command("drop").failed(3, "in use by another run");
    write(30);
    first.destroy();
    assertThat(first.waitFor()).isZero();
    assertThat(project.spawn("--until", "now").waitFor()).isZero();

    oracle.assertExact("joined", project.transcript("joined"));
    oracle.assertExact(
        "grouped",
        new Transcript(
            Files.readAllLines(project.resolve("stdout")).stream()
                .map(Transcript::parse)
                .toList()));
    assertThat(Files.readString(project.resolve("stderr")))
        .contains("stopping", "saved at")
        .doesNotContain("org.apache");
  }
}
