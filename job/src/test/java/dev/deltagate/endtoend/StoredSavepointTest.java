package dev.deltagate.endtoend;

import static org.assertj.core.api.Assertions.assertThat;

import dev.deltagate.api.Run;
import dev.deltagate.api.SavepointInfo;
import dev.deltagate.cursor.Lsn;
import dev.deltagate.sandbox.LocalPostgres;
import dev.deltagate.savepoint.Manifest;
import dev.deltagate.savepoint.StateFolder;
import dev.deltagate.testing.Library;
import dev.deltagate.testing.Project;
import dev.deltagate.testing.TestDatabase;
import dev.deltagate.testing.Transcript;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.flink.util.FileUtils;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * Restores the savepoint that is kept for each format. With {@code -Ddeltagate.store=true} it first
 * writes the one of the present format, which is done once, before that format is released.
 */
class StoredSavepointTest {
  private static final Path STORED = Path.of("../savepoints/src/test/resources").toAbsolutePath();
  private static final String TOP = "SELECT id, fee FROM loans ORDER BY fee DESC, id LIMIT 3";

  private static Project project(Path folder, TestDatabase database) {
    return Library.project(folder, database)
        .query("top", TOP)
        .set("pipeline", "name", "stored")
        .set("pipeline", "parallelism", "1");
  }

  @Test
  void format1(@TempDir Path folder, @TempDir Path scratch) throws IOException {
    if (Boolean.getBoolean("deltagate.store")) {
      store(scratch, STORED.resolve("format-" + Manifest.FORMAT));
    }
    Path savepoint = STORED.resolve("format-1");
    try (TestDatabase database = Library.create()) {
      Project project = project(folder, database);
      Map<String, String> queries = new HashMap<>(Library.QUERIES);
      queries.put("top", TOP);
      Map<String, List<String>> before = new HashMap<>();
      queries.forEach(
          (name, sql) -> before.put(name, new ArrayList<>(Transcript.answer(database, sql))));
      long stored = Lsn.parse(SavepointInfo.read(savepoint.toString()).cursors().get("db"));
      while (database.commit("SELECT pg_switch_wal()").cursor() <= stored) {
        database.commit("UPDATE loans SET remark = 'later'");
      }
      database.commit(
          "UPDATE loans SET fee = fee + 1 WHERE id IN (1, 7, 30); DELETE FROM members WHERE id = 1");

      project
          .command("run", "--from-savepoint", savepoint.toString(), "--until", "now")
          .failed(3, "--resync");
      project.catchUp("--from-savepoint", savepoint.toString(), "--resync", "--parallelism", "2");
      queries.forEach(
          (name, sql) -> {
            Transcript transcript = project.transcript(name);
            assertThat(transcript.causes()).as(name).containsExactly("resync");
            transcript.batches().get(0).applyTo(before.get(name));
            assertThat(Transcript.sorted(before.get(name)))
                .isEqualTo(Transcript.answer(database, sql));
          });
    }
  }

  private static void store(Path scratch, Path target) throws IOException {
    try (LocalPostgres server = LocalPostgres.start();
        TestDatabase database = TestDatabase.create(server, "")) {
      database.execute(Library.SCHEMA);
      Project project = project(scratch, database);
      project.catchUp();
      try (Run run = project.start()) {

        FileUtils.deleteDirectory(target.toFile());
        FileUtils.copy(
            StateFolder.locate(run.savepoint()), StateFolder.locate(target.toString()), false);
      }
    }
  }
}
