package dev.deltagate.endtoend;

import static org.assertj.core.api.Assertions.assertThat;

import dev.deltagate.testing.Project;
import dev.deltagate.testing.TestDatabase;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Queues, scans and writes are bounded in bytes, so rows need not fit in the heap together. */
class SmallHeapTest {
  private static final int ROWS = 200;
  private static final int MEGABYTE = 1 << 20;

  @Test
  void wideRowsThatTogetherExceedTheHeapReachTheSink(@TempDir Path folder) throws IOException {
    try (TestDatabase database = TestDatabase.create();
        Project project = new Project(folder, database)) {
      database.execute(
          """
          CREATE TABLE t (id int PRIMARY KEY, body text);
          INSERT INTO t SELECT n, repeat(md5(n::text), %d / 32) FROM generate_series(1, %d) n"""
              .formatted(MEGABYTE, ROWS));
      project.query("whole", "SELECT id, body FROM t").heap("192m");

      int exit = project.spawn("--until", "now").onExit().join().exitValue();

      assertThat(exit).as(Files.readString(project.resolve("stderr"))).isZero();
      assertThat(project.records("whole"))
          .filteredOn(record -> record.has("value"))
          .extracting(record -> record.path("value").path("body").asText().length())
          .hasSize(ROWS)
          .containsOnly(MEGABYTE);
    }
  }
}
