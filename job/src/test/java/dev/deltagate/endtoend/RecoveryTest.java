package dev.deltagate.endtoend;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.deltagate.api.Batch;
import dev.deltagate.api.Pipeline;
import dev.deltagate.api.Run;
import dev.deltagate.api.SavepointInfo;
import dev.deltagate.model.cursor.Lsn;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.savepoint.Manifest;
import dev.deltagate.savepoint.StateFolder;
import dev.deltagate.testing.Library;
import dev.deltagate.testing.Project;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import org.apache.flink.util.FileUtils;
import org.junit.jupiter.api.Test;

class RecoveryTest extends LibraryCase {
  private String savepointThenWrites() {
    Run run = project.start();
    try (run) {
      project.awaitBatches("joined", 1);
      write(15);
      String savepoint = project.command("savepoint take").succeeded().out().strip();
      write(15);
      return savepoint;
    }
  }

  @Test
  void anOlderSavepointReplaysAndTheSinkSkipsWhatItHas() {
    project.set("sources/db", "retain", "1h");
    String savepoint = savepointThenWrites();
    project.catchUp();
    write(15);
    project.catchUp("--from-savepoint", savepoint, "--parallelism", "3");
    write(5);
    project.catchUp();
    assertExact();

    assertThat(project.command("savepoint list").succeeded().out())
        .startsWith(savepoint)
        .contains("db=");
    assertThat(Project.execute("savepoint", "inspect", savepoint).succeeded().out())
        .contains(
            "pipeline " + database.name(),
            "source db",
            "cursor",
            "open",
            "query joined",
            "[id]",
            "db.public.loans",
            "KiB");
  }

  @Test
  void aSavepointThatTheSlotHasLeftBehindIsRefused() {
    String savepoint = savepointThenWrites();
    project.catchUp();
    String saved = SavepointInfo.read(savepoint).cursors().get("db");
    // A checkpoint may then complete before the source refuses.
    project
        .set("pipeline", "checkpoint-interval", "10ms")
        .command("run", "--from-savepoint", savepoint, "--until", "now")
        .failed(3, slotPosition(), "--resync");
    project.set("pipeline", "checkpoint-interval", "200ms");
    assertThat(Lsn.parse(saved)).isLessThan(Lsn.parse(slotPosition()));
    write(5);
    project.catchUp();
    assertExact();
  }

  @Test
  void lostStateIsRebuiltAtAKeptCursor() throws IOException {
    oracle.commit(
        "ALTER TABLE members REPLICA IDENTITY FULL; ALTER TABLE loans REPLICA IDENTITY FULL");
    project.set("sources/db", "retain", "1h").catchUp();
    String cursor = write(15);
    write(10);
    project.catchUp();
    write(15);
    FileUtils.deleteDirectory(project.resolve("state").toFile());

    project.command("run", "--until", "now").failed(3, "no state to go on from", "--start-after");
    project.catchUp("--start-after", cursor);
    assertExact();
  }

  @Test
  void aCursorBeforeAnySlotIsRefused() {
    String cursor = write(1);
    write(1);
    project.command("run", "--start-after", cursor, "--until", "now").failed(3, cursor);
    project.catchUp();
    assertExact();
  }

  @Test
  void aDroppedSlotIsRefusedThenBridgedByOneResync() {
    project.catchUp();
    write(10);
    database.dropSlots();
    write(10);
    project.command("check").failed(3, "is missing", "--resync");
    project.command("run", "--until", "now").failed(3, "--resync");
    project.catchUp("--resync");
    assertThat(project.transcript("joined").causes()).containsExactly("snapshot", "resync");
    write(10);
    project.catchUp();
    Library.QUERIES.forEach((query, sql) -> project.transcript(query).assertEndsAt(database, sql));
  }

  @Test
  void editsLeaveUntouchedQueriesExact() {
    String remarks = "SELECT id, remark FROM loans WHERE fee > 5";
    String shelves = "SELECT s.label, m.name FROM shelves s JOIN members m USING (id)";
    String edited = "SELECT id, name, branch FROM members WHERE id > 2";
    project
        .query("edited", "SELECT id, name FROM members")
        .query("removed", "SELECT due FROM loans")
        .catchUp();
    oracle.commit(
        "UPDATE loans SET remark = 'r' || id; CREATE TABLE shelves (id int PRIMARY KEY, label text); INSERT INTO shelves VALUES (1, 'x'), (2, 'y')");
    write(20);
    project
        .query("remarks", remarks)
        .query("shelves", shelves)
        .query("edited", edited)
        .set("queries", "removed", null);
    project
        .query("joined", "-- reformatted\n" + Library.JOINED.replace(" FROM", "\nfrom") + ";")
        .catchUp();
    write(20);
    project.catchUp();

    assertExact();
    assertThat(project.transcript("edited").causes()).startsWith("snapshot", "resync");
    assertThat(project.transcript("remarks").causes()).startsWith("snapshot", "transaction");
    Map.of("edited", edited, "remarks", remarks, "shelves", shelves)
        .forEach((query, sql) -> project.transcript(query).assertEndsAt(database, sql));
    assertThat(project.command("status").succeeded().out())
        .contains("query shelves")
        .doesNotContain("removed");
  }

  @Test
  void aGapLeavesTheStateLevelWithSinksThatDoNotWaitForCheckpoints() {
    project.set("sources/db", "on-gap", "refuse").catchUp();
    Pipeline pipeline = Pipeline.load(project.set("pipeline", "checkpoint-interval", "3s").file());
    List<Batch> seen = new CopyOnWriteArrayList<>();
    pipeline.query("ids", "SELECT id FROM loans").onBatch(seen::add);
    Run run = pipeline.start();
    Project.awaitThat(() -> seen.size() == 1);
    long sent = database.commit("INSERT INTO loans VALUES (999, 1, 1)").cursor();
    Project.awaitThat(() -> seen.size() == 2);

    database.commit(
        "ALTER TABLE loans ALTER fee TYPE bigint; UPDATE loans SET fee = 1 WHERE id = 999");

    assertThatThrownBy(run::await).hasMessageContaining("fee");
    Manifest saved =
        new StateFolder(project.resolve("state").toString()).latest().orElseThrow().manifest();
    assertThat(saved.cursors().get("db")).isGreaterThanOrEqualTo(sent);
  }

  @Test
  void underRefuseARetypedColumnStopsTheRunAndARestartEmitsTheDifference() {
    Run run = project.set("sources/db", "on-gap", "refuse").start();
    project.awaitBatches("joined", 1);
    database.commit(
        "ALTER TABLE loans ALTER fee TYPE bigint; UPDATE loans SET fee = fee + 1 WHERE id = 9");
    assertThatThrownBy(run::await)
        .isInstanceOf(DeltagateException.class)
        .hasMessageContainingAll("loans", "fee");
    project.catchUp("--resync");
    Library.QUERIES.forEach((query, sql) -> project.transcript(query).assertEndsAt(database, sql));
  }

  @Test
  void stateThatWasMovedOrIsAnothersIsLeftAlone() throws IOException {
    oracle.commit("INSERT INTO loans SELECT n, 99, n FROM generate_series(100, 9000) n");
    Path original = project.resolve("100% #1 mine");
    project.set("pipeline", "state", original.toString()).catchUp();
    Path moved = Files.move(original, project.resolve("moved"));
    project
        .set("pipeline", "state", "moved")
        .command("run", "--until", "now")
        .failed(3, "was moved", original.toString());
    Files.move(moved, original);
    project
        .set("pipeline", "state", original.toString())
        .set("pipeline", "name", "another")
        .command("drop")
        .succeeded();
    write(3);
    project.set("pipeline", "name", database.name()).catchUp();
    assertExact();
  }

  @Test
  void aBoundedRunThatIsStoppedEarlyFails() {
    Run run = Pipeline.load(project.file()).until("FFFF/0").start();
    project.awaitBatches("joined", 1);
    assertThatThrownBy(run::stop).hasMessageContaining("before all up to --until was delivered");
  }

  @Test
  void dropRemovesWhatThePipelineMade() {
    project.catchUp();
    assertThat(project.command("status", "--json").succeeded().out())
        .contains("\"running\":false", "\"heldBytes\":", "\"lagBytes\":");
    assertThat(project.command("drop").succeeded().out()).contains("slot", "publication", "state");
    assertNothingWasMade();
    assertThat(project.records("joined")).isNotEmpty();
  }
}
