package dev.deltagate.endtoend;

import static org.assertj.core.api.Assertions.assertThat;

import dev.deltagate.api.Pipeline;
import dev.deltagate.api.Run;
import dev.deltagate.api.SourceError;
import dev.deltagate.sandbox.LocalPostgres;
import dev.deltagate.testing.Library;
import dev.deltagate.testing.Oracle;
import dev.deltagate.testing.Project;
import dev.deltagate.testing.TestDatabase;
import java.nio.file.Path;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Servers that restart, and fail over. */
class OutageTest {
  private final Random random = new Random(3);

  @Test
  void aRestartHealsByItselfAndAPromotedStandbyByAResync(@TempDir Path folder) {
    try (LocalPostgres primary = LocalPostgres.start()) {
      TestDatabase database = TestDatabase.create(primary, "");
      database.execute(Library.SCHEMA);
      Project project = Library.project(folder, database);
      Oracle oracle = new Oracle(database, Library.QUERIES);
      List<SourceError> errors = new CopyOnWriteArrayList<>();
      Run run = Pipeline.load(project.file()).onSourceError(errors::add).start();
      try (run) {
        project.awaitBatches("joined", 1);
        IntStream.range(0, 20).forEach(i -> oracle.commit(Library.transaction(random)));
        database.disconnect();
        primary.crash();
        Project.awaitThat(() -> !errors.isEmpty());
        primary.resume();
        String last = oracle.commit("UPDATE members SET name = 'after the restart'");
        Project.awaitThat(
            () ->
                project.transcript("joined").batches().stream()
                    .anyMatch(batch -> batch.cursor().equals(last)));
      }
      assertThat(errors).allMatch(SourceError::retried);
      Library.QUERIES
          .keySet()
          .forEach(query -> oracle.assertExact(query, project.transcript(query)));

      try (LocalPostgres standby = primary.standby()) {
        TestDatabase promoted = database.on(standby);
        promoted.execute("SELECT pg_promote()");
        promoted.execute("UPDATE members SET name = 'after the failover'");
        project.source("db", promoted).command("run", "--until", "now").failed(3, "--resync");
        project.set("sources/db", "on-gap", "resync").catchUp();
        assertThat(project.transcript("joined").causes()).endsWith("resync");
        Library.QUERIES.forEach(
            (query, sql) -> project.transcript(query).assertEndsAt(promoted, sql));
      }
    }
  }
}
