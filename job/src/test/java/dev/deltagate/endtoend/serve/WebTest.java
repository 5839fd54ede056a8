package dev.deltagate.endtoend.serve;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.deltagate.api.Pipeline;
import dev.deltagate.api.Run;
import dev.deltagate.sandbox.Ports;
import dev.deltagate.testing.Project;
import dev.deltagate.testing.Servers;
import dev.deltagate.testing.TestDatabase;
import dev.deltagate.testing.Transcript;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.PrintWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * Runs the scripts in {@code src/test/web}: TanStack DB's own client, and a real browser on the
 * console and the example. A script asks for SQL, an edit or a restart with a line of output.
 */
class WebTest {
  private static final Path SCRIPTS = Path.of("src/test/web").toAbsolutePath();
  private static final Path EXAMPLE = Path.of("../examples/live").toAbsolutePath().normalize();

  private TestDatabase database;
  private Project project;
  private Run run;
  private int port;

  @BeforeAll
  static void installPackages() throws Exception {
    for (Path folder : List.of(Path.of("").toAbsolutePath(), EXAMPLE)) {
      if (!Files.exists(folder.resolve("node_modules"))) {
        Process npm =
            new ProcessBuilder(Servers.program("npm").toString(), "ci", "--no-audit", "--no-fund")
                .directory(folder.toFile())
                .redirectErrorStream(true)
                .start();
        String said = new String(npm.getInputStream().readAllBytes(), UTF_8);
        assertThat(npm.waitFor()).as(said).isZero();
      }
    }
  }

  @BeforeEach
  void create(@TempDir Path folder) throws IOException {
    port = Ports.reserve();
    database = Tickets.create();
    project =
        new Project(folder, database)
            .query("tickets", Tickets.ALL)
            .set("serve", "port", String.valueOf(port));
  }

  @AfterEach
  void close() {
    if (run != null) {
      run.close();
    }
    database.close();
  }

  @Test
  void tanStackDbWorksUnchanged() throws Exception {
    database.execute(
        """
        CREATE TABLE kinds (id bigint PRIMARY KEY, "é b" bool, n numeric, f float8, j jsonb, a int[], t text[], span interval, at timestamptz, raw bytea);
        INSERT INTO kinds VALUES (9007199254740993, true, 1.50, 0.1, '{"a": [true]}', '{{1,NULL},{3,4}}', '{"a,b"}', '1 year 2 mons -3 days 04:05:06.5', '2020-01-02 03:04:05.123456+00', '\\x01ff'),
          (2, false, NULL, NULL, NULL, NULL, NULL, '-1.5 seconds', NULL, NULL), (3, NULL, NULL, NULL, NULL, NULL, NULL, '0', NULL, NULL)""");
    project.query("kinds", "SELECT * FROM kinds").query("repeated", "SELECT status FROM tickets");
    runScript("tanstack.js", Map.of());
  }

  @Test
  void theConsoleWorksInABrowser() throws Exception {
    String browser = Servers.program("chromium").toString();
    database.execute(
        "CREATE TABLE many (id int PRIMARY KEY, n int); INSERT INTO many SELECT i, 1 FROM generate_series(1, 5000) i");
    project
        .query("many", "SELECT id, 10 / n AS ratio FROM many")
        .query("nothing", "SELECT id FROM tickets WHERE id < 0")
        .set("serve", "token", "open-sesame");
    project.sink(
        "nothing",
        Map.of("type", "webhook", "url", "http://127.0.0.1:" + Ports.reserve() + "/hook"));
    runScript("console.js", Map.of("BROWSER", browser));
  }

  @Test
  void theExamplePageFollowsItsQueries() throws Exception {
    String browser = Servers.program("chromium").toString();
    int pagePort = Ports.reserve();
    database.execute(Files.readString(EXAMPLE.resolve("schema.sql")));
    Pipeline example =
        Pipeline.load(EXAMPLE.resolve("pipeline.yaml"))
            .source("shop", Map.of("url", database.url()))
            .state(project.resolve("state").toString());
    example.queries().forEach(query -> query.onBatch(batch -> {}));
    run =
        example
            .serve(Map.of("port", String.valueOf(port), "origins", "http://127.0.0.1:" + pagePort))
            .start();
    runScript(
        "example.js",
        Map.of(
            "BROWSER",
            browser,
            "PAGE_PORT",
            String.valueOf(pagePort),
            "TRAFFIC",
            Files.readString(EXAMPLE.resolve("traffic.sql"))));
  }

  private void runScript(String script, Map<String, String> environment) throws Exception {
    ProcessBuilder command =
        new ProcessBuilder(Servers.program("node").toString(), script)
            .directory(SCRIPTS.toFile())
            .redirectError(project.resolve("node.log").toFile());
    command.environment().putAll(environment);
    command.environment().put("SERVER", "http://127.0.0.1:" + port);
    command.environment().put("SCREENS", Path.of("target/screens").toAbsolutePath().toString());
    run = run == null ? project.start() : run;
    Process node = command.start();
    try (BufferedReader requests = node.inputReader(UTF_8);
        PrintWriter answers = new PrintWriter(node.outputWriter(UTF_8), true)) {
      for (String line = requests.readLine(); line != null; line = requests.readLine()) {
        answers.println(answer(Transcript.parse(line)));
      }
      assertThat(node.waitFor()).as(Files.readString(project.resolve("node.log"))).isZero();
    } finally {
      node.descendants().forEach(ProcessHandle::destroyForcibly);
      node.destroyForcibly();
    }
  }

  private String answer(JsonNode request) {
    String argument = request.path(1).asText();
    switch (request.get(0).asText()) {
      case "commit" -> {
        return String.valueOf(database.commit(argument).xid());
      }
      case "rows" -> {
        return database.rows(argument).toString();
      }
      case "edit" -> run.reload(Pipeline.load(project.query("tickets", argument).file()));
      case "stop" -> run.close();
      case "start" -> run = project.start();
      default -> throw new IllegalArgumentException(request.toString());
    }
    return "null";
  }
}
