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

  private static TestDatabase shop() throws IOException {
    TestDatabase database = TestDatabase.create();
    database.execute(Files.readString(EXAMPLES.resolve("shop/schema.sql")));
    return database;
  }

  @Test
  void searchDocumentsMissAndRepeatNothingOverIncrements(@TempDir Path folder) throws IOException {
    try (TestDatabase database = shop()) {
      String text =
          Files.readString(EXAMPLES.resolve("search/pipeline.yaml"))
              .replace("postgresql://localhost/shop", database.url());
      Path file = Files.writeString(folder.resolve("pipeline.yaml"), text);
      Oracle oracle =
          new Oracle(
              database,
              Map.of(
                  "documents",
                  Settings.load(file).section("queries").section("documents").requiredText("sql")));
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
    try (TestDatabase database = shop()) {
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
