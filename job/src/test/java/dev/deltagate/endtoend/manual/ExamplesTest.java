package dev.deltagate.endtoend.manual;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.deltagate.settings.Settings;
import dev.deltagate.testing.Oracle;
import dev.deltagate.testing.Project;
import dev.deltagate.testing.TestDatabase;
import dev.deltagate.testing.Transcript;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import org.apache.flink.util.FileUtils;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ExamplesTest {
  private static final Path EXAMPLES = Path.of("../examples");

  private static TestDatabase database(String example) throws IOException {
    TestDatabase database = TestDatabase.create();
    database.execute(Files.readString(EXAMPLES.resolve(example).resolve("schema.sql")));
    return database;
  }

  /** A copy of the example's pipeline file that reads the given database, and writes files. */
  private static Path copy(String example, TestDatabase database, Path folder) throws IOException {
    return Files.writeString(
        folder.resolve("pipeline.yaml"),
        Files.readString(EXAMPLES.resolve(example).resolve("pipeline.yaml"))
            .replaceFirst("postgresql://localhost/\\w+", database.url())
            .replaceFirst("(?s)\\s+type: opensearch.*", " {type: file, path: out/documents}")
            .replace("{type: stdout}", "{type: file, path: out/printed}"));
  }

  private static String sql(Path file, String query) {
    return Settings.load(file).section("queries").section(query).requiredText("sql");
  }

  /** Runs up to now, and returns all that has been written so far. */
  private static Transcript catchUp(Path file) {
    Project.execute("run", file.toString(), "--until", "now").succeeded();
    return new Project(file.getParent(), "example").transcript("printed");
  }

  @Test
  void anInvoiceRaisesOneAlertWhenItFallsDue(@TempDir Path folder) throws IOException {
    try (TestDatabase database = database("overdue")) {
      Path file = copy("overdue", database, folder);
      assertThat(catchUp(file).batches()).isEmpty();
      database.commit("INSERT INTO invoices VALUES (3, 'Ana', 5, now() + interval '1 s')");
      Project.awaitThat(
          () -> database.value("SELECT due < now() FROM invoices WHERE id = 3").equals("t"));
      assertThat(catchUp(file).rows()).containsExactly("{amount=5, customer=\"Ana\", id=3}");

      database.commit("UPDATE invoices SET paid = true WHERE id = 3");
      Transcript alerts = catchUp(file);
      assertThat(alerts.batches()).hasSize(2);
      assertThat(alerts.rows()).isEmpty();
    }
  }

  @Test
  void permissionsFollowAFolderThatMoves(@TempDir Path folder) throws IOException {
    try (TestDatabase database = database("permissions")) {
      Path file = copy("permissions", database, folder);
      Oracle oracle = new Oracle(database, Map.of("access", sql(file, "access")));
      catchUp(file);
      oracle.commit("UPDATE folders SET parent_id = 4 WHERE name = 'contracts'");
      oracle.commit("UPDATE folders SET inherits = true WHERE name = 'payroll'");
      oracle.commit("UPDATE folders SET parent_id = 3 WHERE name = 'company'");
      oracle.commit("DELETE FROM grants WHERE member = 'Bo'");
      Transcript access = catchUp(file);

      oracle.assertExact("access", access);
      assertThat(access.batches()).hasSize(5);
    }
  }

  @Test
  void searchDocumentsMissAndRepeatNothingOverIncrements(@TempDir Path folder) throws IOException {
    try (TestDatabase database = database("shop")) {
      Path file = copy("search", database, folder);
      Oracle oracle = new Oracle(database, Map.of("documents", sql(file, "documents")));
      List<String> transactions =
          List.of(
              Files.readString(EXAMPLES.resolve("shop/transactions.sql"))
                  .replaceAll("BEGIN;|COMMIT;", "")
                  .strip()
                  .split("\n\n", -1));
      List<JsonNode> indexed = new ArrayList<>();
      for (int done = 0; done <= transactions.size(); done += 2) {
        transactions.subList(Math.max(0, done - 2), done).forEach(oracle::commit);
        Project.execute("run", file.toString(), "--until", "now").succeeded();
        indexed.addAll(new Project(folder, "search").records("documents"));
        FileUtils.cleanDirectory(folder.resolve("out/documents").toFile());
      }
      oracle.assertExact("documents", new Transcript(indexed));
      assertThat(new Transcript(indexed).batches()).hasSize(5);
    }
  }

  @Test
  void theJavaExampleRuns(@TempDir Path folder) throws Exception {
    try (TestDatabase database = database("shop")) {
      List<String> command = Project.java("example.OrderAlerts");
      command.addAll(List.of(database.url(), folder.toString()));
      Callable<String> run =
          () ->
              new String(
                  new ProcessBuilder(command)
                      .redirectError(ProcessBuilder.Redirect.DISCARD)
                      .start()
                      .getInputStream()
                      .readAllBytes(),
                  StandardCharsets.UTF_8);
      assertThat(run.call()).isEqualTo("Ana owes 19.90\n");
      database.commit("UPDATE orders SET status = 'paid' WHERE id = 1");
      assertThat(run.call()).isEqualTo("order 1 is settled\n");
    }
  }
}
