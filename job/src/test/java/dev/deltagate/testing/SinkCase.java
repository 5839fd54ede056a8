package dev.deltagate.testing;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.deltagate.api.Run;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Random;
import java.util.function.LongSupplier;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.io.TempDir;

/** A pipeline over the library, whose sinks each test sets, and which it can kill under load. */
public abstract class SinkCase {
  final Random random = new Random(11);
  public TestDatabase database;
  public Project project;
  public Oracle oracle;

  @BeforeEach
  void open(@TempDir Path folder) {
    database = Library.create();
    project = new Project(folder, database);
    oracle = new Oracle(database, Library.QUERIES);
  }

  @AfterEach
  void close() {
    project.close();
    database.close();
  }

  /** Adds a query whose sink has these keys and values. */
  public void query(String name, String sql, String... settings) {
    project.set("queries/" + name, "sql", sql).set("queries/" + name, "sink", null);
    for (int i = 0; i < settings.length; i += 2) {
      project.set("queries/" + name + "/sink", settings[i], settings[i + 1]);
    }
  }

  public void write(int transactions) {
    IntStream.range(0, transactions).forEach(i -> oracle.commit(Library.transaction(random)));
  }

  /**
   * Twice runs the pipeline in a process, writes until its output has grown thrice, and kills it.
   */
  public void killUnderLoad(LongSupplier output) throws IOException {
    for (int kills = 0; kills < 2; kills++) {
      Process process = project.spawn();
      for (int growths = 0; growths < 3; growths++) {
        long before = output.getAsLong();
        Project.awaitThat(
            () -> {
              assertThat(process.isAlive())
                  .as(Files.readString(project.resolve("stderr")))
                  .isTrue();
              write(1);
              return output.getAsLong() > before;
            });
      }
      write(3);
      process.destroyForcibly().onExit().join();
    }
    project.catchUp();
  }

  /** Takes a savepoint, and delivers some more. Returns the savepoint's path. */
  public String savepointThenMore() {

    String savepoint;
    try (Run run = project.start()) {
      savepoint =
          await()
              .atMost(Duration.ofMinutes(1))
              .ignoreExceptions()
              .until(run::savepoint, path -> true);
    }
    write(10);
    project.catchUp();
    write(5);
    return savepoint;
  }
}
