package dev.deltagate.endtoend.serve;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.deltagate.api.Pipeline;
import dev.deltagate.api.Run;
import dev.deltagate.cli.Main;
import dev.deltagate.model.cursor.Cursors;
import dev.deltagate.model.cursor.Lsn;
import dev.deltagate.sandbox.LocalServer;
import dev.deltagate.sandbox.Ports;
import dev.deltagate.testing.Oracle;
import dev.deltagate.testing.Project;
import dev.deltagate.testing.TestDatabase;
import dev.deltagate.testing.Transcript;
import java.io.IOException;
import java.io.InputStream;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.net.URI;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Positions across kills, edits, resyncs and the end of what is kept. */
class ResumeStreamTest {
  private static final String SECOND = "tenant = 2";

  private final Random random = new Random(8);
  private TestDatabase database;
  private Project project;
  private Api api;

  @BeforeEach
  void create(@TempDir Path folder) throws IOException {
    int port = Ports.reserve();
    database = Tickets.create();
    project =
        new Project(folder, database)
            .query("tickets", Tickets.ALL)
            .set("serve", "port", String.valueOf(port));
    api = new Api(URI.create("http://127.0.0.1:" + port));
  }

  @AfterEach
  void close() {
    project.close();
    database.close();
  }

  @Test
  void killsUnderWritesAndAnEditAfterOneLeaveNoGapAndNoRepeat() throws Exception {
    // Nearly all that the readers see is then ahead of the last checkpoint.
    project.set("pipeline", "checkpoint-interval", "1m");
    Oracle oracle = new Oracle(database, Map.of("all", Tickets.ALL));
    Process run = project.spawn();
    JsonNode rows = api.latest(database, "tickets", "where.tenant=2");

    StringWriter tailed = new StringWriter();
    StringWriter said = new StringWriter();
    Thread tail =
        new Thread(
            () ->
                Main.execute(
                    new PrintWriter(tailed, true),
                    new PrintWriter(said, true),
                    "tail",
                    project.resolve("pipeline.yaml").toString(),
                    "tickets"));
    tail.start();
    Project.awaitThat(() -> tailed.toString().contains("\"commit\""));
    try (Subscriber all = new Subscriber(api, "tickets", "", null);
        Subscriber second = new Subscriber(api, "tickets", "where.tenant=2", rows)) {
      all.awaitAnswer(database, Tickets.ALL);
      IntStream.range(0, 40).forEach(i -> oracle.commit(Tickets.write(random)));
      JsonNode seen = api.latest(database, "tickets", "");
      oracle.commit("UPDATE tickets SET cost = cost + 1");
      run.destroyForcibly().waitFor();
      run = project.spawn();
      IntStream.range(0, 40).forEach(i -> oracle.commit(Tickets.write(random)));
      assertThat(
              Cursors.of(
                      "db",
                      Lsn.parse(api.json("/v1/queries/tickets/rows").at("/cursors/db").asText()))
                  .reaches(Cursors.of("db", Lsn.parse(seen.at("/cursors/db").asText()))))
          .isTrue();
      oracle.commit("UPDATE tenants SET name = 'before the edit'");
      all.awaitAnswer(database, Tickets.ALL);
      oracle.assertExact("all", all.transcript());

      run.destroyForcibly().waitFor();
      String edited = Tickets.ALL + " WHERE t.status = 'open'";
      project.query("tickets", edited).spawn();
      database.execute("UPDATE tenants SET name = 'after the edit'");
      all.awaitAnswer(database, edited);
      second.awaitAnswer(database, Tickets.where(edited, SECOND));
      JsonNode last = all.records().get(all.records().size() - 1);
      Project.awaitThat(
          () -> !tail.isAlive() || tailed.toString().contains(last.get("id").toString()));
      assertThat(said.toString()).contains("reconnecting").doesNotContain("error");
      new Transcript(tailed.toString().lines().map(Transcript::parse).toList())
          .assertEndsAt(database, edited);
    } finally {
      tail.interrupt();
    }
  }

  @Test
  void aStreamGoesOnThroughEditsAResendAndAResync() throws Exception {
    project.query("other", "SELECT id FROM tenants").set("queries/tickets", "on-edit", "skip");
    Run run = project.start();
    try (Subscriber all = new Subscriber(api, "tickets", "", null);
        Subscriber second =
            new Subscriber(
                api,
                "tickets",
                "where.tenant=2",
                api.latest(database, "tickets", "where.tenant=2"))) {
      all.awaitAnswer(database, Tickets.ALL);
      String sql = Tickets.ALL;
      for (String next :
          List.of(
              "SELECT status, tenant, id FROM tickets WHERE id > 5",
              "SELECT tenant, status, count(*) AS n FROM tickets GROUP BY 1, 2")) {
        sql = next;
        run.reload(Pipeline.load(project.query("tickets", sql).file()));
        database.execute("UPDATE tickets SET tenant = 1 + tenant % 3 WHERE id % 4 = 0");
        all.awaitAnswer(database, sql);
        second.awaitAnswer(database, Tickets.where(sql, SECOND));
        assertThat(Transcript.sorted(Api.rows(api.latest(database, "tickets", "where.tenant=2"))))
            .isEqualTo(second.rows());
      }
      run.reload(Pipeline.load(project.file()).resend("tickets"));
      Project.awaitThat(() -> second.transcript().causes().contains("resend"));
      assertThat(second.connections()).as("a reload keeps the connection").isOne();

      run.stop();
      database.dropSlots();
      database.execute("DELETE FROM tickets WHERE id < 12");
      run = Pipeline.load(project.file()).resync().parallelism(1).start();
      all.awaitAnswer(database, sql);
      second.awaitAnswer(database, Tickets.where(sql, SECOND));
      assertThat(all.transcript().causes()).startsWith("snapshot").endsWith("resend", "resync");
      assertThat(Transcript.sorted(Api.rows(api.latest(database, "tickets", ""))))
          .isEqualTo(all.rows());

      try (Subscriber open =
          new Subscriber(
              api,
              "tickets",
              "where.status=OPEN",
              api.latest(database, "tickets", "where.status=OPEN"))) {
        database.execute("CREATE EXTENSION citext");
        run.reload(
            Pipeline.load(
                project.query("tickets", sql.replace("status,", "status::citext,")).file()));
        assertThat(open.awaitRefusal()).as("rows match now whose JSON is as it was").isEqualTo(410);
      }

      run.reload(Pipeline.load(project.query("tickets", "SELECT id FROM tickets").file()));
      assertThat(second.awaitRefusal()).as("its column is gone").isEqualTo(400);
    } finally {
      run.close();
    }
  }

  @Test
  void servingThatWasOffOrGatedStartsAnotherHistoryAndSinksNoticeNothing() throws Exception {
    Oracle oracle = new Oracle(database, Map.of("tickets", Tickets.ALL));
    String position;
    try (Run unused = project.start()) {
      position = api.latest(database, "tickets", "").get("position").asText();
    }
    oracle.commit("UPDATE tickets SET cost = 7");
    project.list("serve", "queries", List.of()).catchUp();
    project.list("serve", "queries", List.of("tickets"));
    try (Run unused = project.start()) {
      JsonNode rows = api.latest(database, "tickets", "");
      assertThat(Transcript.sorted(Api.rows(rows)))
          .isEqualTo(Transcript.answer(database, Tickets.ALL));
      assertThat(api.error("/v1/queries/tickets/changes?after=" + position, 410))
          .contains("history");
      position = rows.get("position").asText();
    }
    oracle.assertExact("tickets", project.transcript("tickets"));
    try (Run unused =
        Pipeline.load(project.file())
            .startAfter(oracle.commit("UPDATE tickets SET cost = 8"))
            .start()) {
      assertThat(Transcript.sorted(Api.rows(api.latest(database, "tickets", ""))))
          .isEqualTo(Transcript.answer(database, Tickets.ALL));
      assertThat(api.error("/v1/queries/tickets/changes?after=" + position, 410))
          .contains("history");
    }
  }

  @Test
  void anOldPositionExpiresWhileAConnectedQuietFilterGoesOn() throws Exception {
    try (Run unused = project.set("serve", "keep", "4s").start();
        Subscriber quiet =
            new Subscriber(
                api,
                "tickets",
                "where.tenant=2",
                api.latest(database, "tickets", "where.tenant=2"))) {
      String position = quiet.position();
      Project.awaitThat(() -> quiet.connections() == 1);
      Project.awaitThat(
          () -> {
            database.execute("UPDATE tickets SET cost = cost + 1 WHERE id = 3");
            HttpResponse<InputStream> resumed =
                api.send(
                    "GET",
                    "/v1/queries/tickets/changes?after=" + position,
                    HttpResponse.BodyHandlers.ofInputStream());
            resumed.body().close();
            return resumed.statusCode() == 410;
          });
      database.execute("UPDATE tickets SET cost = 0");
      quiet.awaitAnswer(database, Tickets.where(Tickets.ALL, SECOND));
    }
  }

  @Test
  void theDemoServesAShopThatKeepsChanging() throws Exception {
    List<String> command = Project.commandLine("-Ddeltagate.home=..");
    command.addAll(List.of("demo", "--serve", "0"));
    Process demo =
        new ProcessBuilder(command).redirectError(project.resolve("said").toFile()).start();
    try (Subscriber orders =
        new Subscriber(
            new Api(URI.create(demo.inputReader(UTF_8).readLine())), "open_orders", "", null)) {
      Project.awaitThat(() -> orders.transcript().batches().size() > 2);
      assertThat(orders.rows()).isNotEmpty();
    } finally {
      demo.toHandle().destroy();
    }
    assertThat(demo.waitFor()).as(Files.readString(project.resolve("said"))).isZero();
  }

  @Test
  void watchPrintsAQueryAndLeavesNothingEvenIfItIsKilled() throws Exception {
    String made =
        "SELECT slot_name::text FROM pg_replication_slots WHERE database = current_database() UNION ALL SELECT pubname FROM pg_publication";
    Project.execute("watch", database.url(), "SELECT * FROM tikets").failed(2, "tikets");
    List<String> command = Project.commandLine();
    command.addAll(List.of("watch", database.url(), Tickets.ALL));
    // With a process group of its own, as a shell's job has, all of it can be killed.
    Optional<Path> setsid = LocalServer.find("setsid");
    setsid.ifPresent(program -> command.add(0, program.toString()));
    Path out = project.resolve("watched");
    for (boolean killed : List.of(false, true)) {
      Process watch =
          new ProcessBuilder(command)
              .redirectOutput(out.toFile())
              .redirectError(project.resolve("said").toFile())
              .start();
      try {
        Project.awaitThat(() -> Files.readString(out).contains("\"commit\""));
        database.execute("UPDATE tickets SET cost = cost + 1");
        Project.awaitThat(() -> Files.readString(out).contains("\"commitTime\":\""));
        assertThat(database.column(made)).hasSize(2);
        if (!killed) {
          watch.destroy();
          assertThat(watch.waitFor()).as(Files.readString(project.resolve("said"))).isZero();
          assertThat(database.column(made)).isEmpty();
          new Transcript(Files.readAllLines(out).stream().map(Transcript::parse).toList())
              .assertEndsAt(database, Tickets.ALL);
        } else if (setsid.isPresent()) {
          assertThat(new ProcessBuilder("sh", "-c", "kill -9 -" + watch.pid()).start().waitFor())
              .isZero();
        }
      } finally {
        watch.destroyForcibly().waitFor();
      }
      Project.awaitThat(() -> database.column(made).isEmpty());
    }
  }
}
