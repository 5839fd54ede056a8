package dev.deltagate.endtoend.deployment;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.fasterxml.jackson.databind.JsonNode;
import dev.deltagate.api.Run;
import dev.deltagate.endtoend.serve.Api;
import dev.deltagate.endtoend.serve.Subscriber;
import dev.deltagate.model.cursor.Lsn;
import dev.deltagate.sandbox.Ports;
import dev.deltagate.testing.Library;
import dev.deltagate.testing.Oracle;
import dev.deltagate.testing.Project;
import dev.deltagate.testing.TestDatabase;
import dev.deltagate.testing.TestSink;
import dev.deltagate.testing.Transcript;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.net.URI;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.ForkJoinPool;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.spi.ToolProvider;
import java.util.stream.Stream;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;
import org.apache.commons.lang3.StringUtils;
import org.awaitility.core.ConditionTimeoutException;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The job jar on separate JobManager and TaskManager processes. */
class ClusterIT {
  private static final String PASSWORD = "marmalade-7431";
  private static final Map<String, String> ENVIRONMENT = Map.of("LIBRARY_PASSWORD", PASSWORD);

  private final Random random = new Random(11);
  private TestDatabase database;
  private Project project;
  private Oracle oracle;

  @BeforeEach
  void create(@TempDir Path folder) {
    database = Library.create();
    project =
        Library.project(folder, database)
            .set("sources/db", "password", "${LIBRARY_PASSWORD:-}")
            .set("sources/db", "retain", "1h");
    oracle = new Oracle(database, Library.QUERIES);
  }

  @AfterEach
  void close() {
    database.close();
  }

  @Test
  void theJarHoldsNeitherFlinkNorADatabase() throws IOException {
    try (ZipFile jar = new ZipFile(FlinkProcesses.JAR.toFile())) {
      assertThat(jar.stream().map(ZipEntry::getName))
          .contains("dev/deltagate/cli/ClusterMain.class")
          .noneMatch(
              name ->
                  name.matches(
                      "org/apache/flink/(api|runtime|streaming|table)/(?!connectors/kafka|util/serialization/JSONKey).*class|org/slf4j/.*|io/zonky/.*|.*\\.txz|.*/sandbox/.*"));
    }
  }

  /**
   * A class that is missing would fail only the jobs that use its feature. The demo never runs
   * there.
   */
  @Test
  void theJarAndTheDistributionHaveEveryClassThatOursUse() {
    StringWriter report = new StringWriter();
    PrintWriter out = new PrintWriter(report);
    ToolProvider.findFirst("jdeps")
        .orElseThrow()
        .run(
            out,
            out,
            "--multi-release",
            "17",
            "--missing-deps",
            "-include",
            "dev\\.deltagate\\..*",
            "-cp",
            FlinkProcesses.classPath(),
            FlinkProcesses.JAR.toString());

    assertThat(
            report
                .toString()
                .lines()
                .filter(line -> line.startsWith(" "))
                .map(StringUtils::normalizeSpace))
        .containsExactly(
            "dev.deltagate.cli.DemoCommand -> dev.deltagate.sandbox.LocalPostgres not found");
  }

  @Test
  void survivesKillsAndMovesBetweenTheEmbeddedRunnerASessionAndAnApplication() throws Exception {
    String savepoint;
    int port = Ports.reserve();
    project.set("serve", "port", String.valueOf(port));
    Api api = new Api(URI.create("http://127.0.0.1:" + port));
    JsonNode served;
    Subscriber reader = new Subscriber(api, "joined", "", null);
    try (Run run = project.start()) {
      reader.awaitAnswer(database, Library.QUERIES.get("joined"));
      project.awaitBatches("joined", 1);
      served = api.json("/v1/queries/joined/rows");
      savepoint = run.savepoint();
    }
    try (FlinkProcesses session = new FlinkProcesses(project.resolve("session"), ENVIRONMENT)) {
      session.startSession();
      Process doomed = session.startTaskManager();
      await()
          .atMost(Duration.ofMinutes(2))
          .ignoreExceptions()
          .until(() -> session.get("/overview").contains("\"taskmanagers\":1"));
      String job =
          find(
              "JobID (\\w+)",
              session.flink(
                  "run",
                  "-d",
                  FlinkProcesses.JAR.toString(),
                  "run",
                  project.file().toString(),
                  "--from-savepoint",
                  savepoint));
      writeUntilDelivered(session);
      doomed.destroyForcibly();
      session.startTaskManager();
      writeUntilDelivered(session);

      assertThat(session.get("/jobs/" + job))
          .contains("Gate and mirror", "Level 1: Join for", "Net by key", "joined to file");
      for (String page :
          List.of(
              "/jobs/" + job + "/plan",
              "/jobs/" + job + "/config",
              "/jobs/" + job + "/exceptions",
              "/jobmanager/config")) {
        assertThat(session.get(page)).doesNotContain(PASSWORD);
      }
      try (reader) {
        reader.awaitAnswer(database, Library.QUERIES.get("joined"));
      }
      assertThat(api.json("/console/queries/joined/plan").at("/plan/bytes").isNumber()).isTrue();
      assertThat(api.json("/console/overview").at("/sources/0/cursor").asText()).contains("/");
      savepoint = stopUnderWrites(session, job);
      assertThat(session.logs()).doesNotContain(PASSWORD);
    }
    assertPasswordIsNotIn(project.resolve("state"));
    try (FlinkProcesses application =
        new FlinkProcesses(project.resolve("application"), ENVIRONMENT)) {
      Process first =
          application.startApplication(
              "--fromSavepoint", savepoint, "run", project.file().toString(), "--parallelism", "3");
      Process worker = application.startTaskManager();
      writeUntilDelivered(application);
      try (Subscriber resumed = new Subscriber(api, "joined", "", served)) {
        resumed.awaitAnswer(database, Library.QUERIES.get("joined"));
      }
      // The main method runs again, finds the slot and publication made, and resumes from the
      // state.
      Stream.of(first, worker).forEach(process -> process.destroyForcibly().onExit().join());
      String[] bounded = {
        "run", project.file().toString(), "--until", Lsn.format(Lsn.parse(write()) + (2 << 20))
      };
      application.startZooKeeper();
      Process second = application.startApplication(bounded);
      application.startTaskManager();
      writeUntilDelivered(application);
      // Flink recovers the job that the killed JobManager built, and the next must see it end.
      second.destroyForcibly().onExit().join();
      Process third = application.startApplication(bounded);
      oracle.commit("CREATE TABLE filler AS SELECT generate_series(1, 100000)");
      assertThat(third.waitFor(120, TimeUnit.SECONDS)).as(application.logs()).isTrue();
      assertThat(third.exitValue()).as(application.logs()).isZero();
    }
    write();
    project.catchUp("--parallelism", "1");
    Library.QUERIES.keySet().forEach(query -> oracle.assertExact(query, project.transcript(query)));
  }

  /** The state is the cluster's to manage, and the arguments never change, as under the chart. */
  @Test
  void anotherJobManagerGoesOnFromWhereAKilledOneWas() throws Exception {
    project.set("pipeline", "state", null).set("queries/joined", "sink", null);
    try (TestDatabase target = TestDatabase.create();
        TestSink outbox = new TestSink(TestSink.Kind.OUTBOX, project, "joined", target);
        FlinkProcesses cluster =
            new FlinkProcesses(
                project.resolve("cluster"),
                ENVIRONMENT,
                "execution.checkpointing.dir: " + project.resolve("checkpoints").toUri())) {
      String[] arguments = {"run", project.file().toString(), "--parallelism", "2"};
      cluster.startZooKeeper();
      Process leader = cluster.startApplication(arguments);
      cluster.startTaskManager();
      writeUntilDelivered(cluster);

      // The outbox does not wait for checkpoints, so it is likely to be ahead of the last one.
      awaitBatch(outbox::transcript, write());
      leader.destroyForcibly().onExit().join();
      cluster.startApplication(arguments);
      writeUntilDelivered(cluster);

      String last = write();
      awaitBatch(outbox::transcript, last);
      awaitBatch(() -> project.transcript("grouped"), last);
      oracle.assertExact("joined", outbox.transcript());
      oracle.assertExact("grouped", project.transcript("grouped"));
      assertThat(cluster.logs())
          .contains("was recovered successfully", "from Checkpoint")
          .doesNotContain(PASSWORD);
    }
    assertPasswordIsNotIn(project.resolve("cluster/ha"));
  }

  private static void awaitBatch(Supplier<Transcript> sink, String cursor) {
    Project.awaitThat(
        () -> sink.get().batches().stream().anyMatch(batch -> batch.cursor().equals(cursor)));
  }

  private static void assertPasswordIsNotIn(Path folder) throws IOException {
    try (Stream<Path> files = Files.walk(folder)) {
      for (Path file : files.filter(Files::isRegularFile).toList()) {
        assertThat(Files.readString(file, StandardCharsets.ISO_8859_1)).doesNotContain(PASSWORD);
      }
    }
  }

  private String stopUnderWrites(FlinkProcesses cluster, String job) throws Exception {
    Future<String> stopped =
        ForkJoinPool.commonPool()
            .submit(
                () ->
                    cluster.flink(
                        "stop", "-p", project.resolve("state/savepoints").toString(), job));
    Project.awaitThat(() -> write() != null && stopped.isDone());
    return find("Path: (\\S+)", stopped.get());
  }

  private String write() {
    return oracle.commit(Library.transaction(random) + "; UPDATE loans SET fee = fee + 0.01");
  }

  private void writeUntilDelivered(FlinkProcesses cluster) throws IOException {
    long from = Lsn.parse(write());
    try {
      await()
          .atMost(Duration.ofMinutes(2))
          .pollInSameThread()
          .pollInterval(Duration.ofMillis(300))
          .until(
              () ->
                  write() != null
                      && project.transcript("grouped").batches().stream()
                          .anyMatch(batch -> Lsn.parse(batch.cursor()) > from));
    } catch (ConditionTimeoutException e) {
      throw new AssertionError(cluster.logs(), e);
    }
  }

  private static String find(String pattern, String output) {
    Matcher found = Pattern.compile(pattern).matcher(output);
    assertThat(found.find()).as(output).isTrue();
    return found.group(1);
  }
}
