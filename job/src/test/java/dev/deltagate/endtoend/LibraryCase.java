package dev.deltagate.endtoend;

import static org.assertj.core.api.Assertions.assertThat;

import dev.deltagate.testing.Library;
import dev.deltagate.testing.Oracle;
import dev.deltagate.testing.Project;
import dev.deltagate.testing.TestDatabase;
import java.nio.file.Path;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.io.TempDir;

/** A test of the library's pipeline on a real server. */
abstract class LibraryCase {
  final Random random = new Random(7);
  TestDatabase database;
  Project project;
  Oracle oracle;

  @BeforeEach
  void create(@TempDir Path folder) {
    database = Library.create();
    project = Library.project(folder, database);
    oracle = new Oracle(database, Library.QUERIES);
  }

  @AfterEach
  void close() {
    project.close();
    database.close();
  }

  /** Commits random transactions, and returns the last one's cursor. */
  String write(int transactions) {
    return IntStream.range(0, transactions)
        .mapToObj(i -> oracle.commit(Library.transaction(random)))
        .reduce((a, b) -> b)
        .orElseThrow();
  }

  void assertExact() {
    Library.QUERIES.keySet().forEach(query -> oracle.assertExact(query, project.transcript(query)));
  }

  String slotPosition() {
    return database.value(
        "SELECT confirmed_flush_lsn FROM pg_replication_slots WHERE database = current_database() AND plugin = 'pgoutput'");
  }

  void assertNothingWasMade() {
    assertThat(
            database.column(
                "SELECT slot_name FROM pg_replication_slots WHERE database = current_database() AND plugin = 'pgoutput'"))
        .isEmpty();
    assertThat(database.column("SELECT pubname FROM pg_publication")).isEmpty();
    assertThat(project.resolve("state")).doesNotExist();
  }
}
