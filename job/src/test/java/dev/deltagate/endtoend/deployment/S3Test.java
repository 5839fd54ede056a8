package dev.deltagate.endtoend.deployment;

import static org.assertj.core.api.Assertions.assertThat;

import dev.deltagate.testing.Library;
import dev.deltagate.testing.Oracle;
import dev.deltagate.testing.Project;
import dev.deltagate.testing.TestDatabase;
import dev.deltagate.testing.TestSink;
import dev.deltagate.testing.Transcript;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A pipeline whose state is on S3. Each command is a process, since plugins load once in a JVM. */
class S3Test {
  private static final String STATE = "s3://" + S3Server.BUCKET + "/shop";

  private final Random random = new Random(23);
  private final List<Process> processes = new ArrayList<>();
  @TempDir Path folder;
  private Project project;
  private Oracle oracle;
  private TestSink webhook;
  private String file;

  @AfterEach
  void kill() {
    processes.forEach(process -> process.destroyForcibly().onExit().join());
  }

  @Test
  void keepsItsStateOnS3FromTheSnapshotToTheDrop(@TempDir Path disk) throws Exception {
    try (S3Server s3 = S3Server.start(disk);
        TestDatabase database = Library.create();
        TestSink sink = configure(s3, database)) {
      webhook = sink;
      Process first = start("run", file);
      awaitDelivered(first, "");
      writeUntilDelivered(first);
      String savepoint = command("savepoint", "take", file).succeeded().out().strip();
      assertThat(savepoint).startsWith(STATE + "/savepoints/savepoint-");

      // The receipt must keep up with a checkpoint that follows several batches.
      writeUntilDelivered(first);
      first.destroyForcibly().onExit().join();
      write();
      Process second = start("run", file);
      writeUntilDelivered(second);
      assertThat(command("status", file, "--check").succeeded().out()).contains("webhook");
      write();
      second.destroyForcibly().onExit().join();

      assertThat(command("savepoint", "list", file).succeeded().out()).contains(savepoint);
      assertThat(command("savepoint", "inspect", savepoint, "--pipeline", file).succeeded().out())
          .contains("grouped");
      Project.execute("savepoint", "inspect", savepoint).failed(2, "--pipeline");

      for (String key : s3.keys("shop/checkpoints/")) {
        byte[] content = s3.read(key);
        if (key.contains("/shared/") && content.length > 0) {
          content[content.length / 2] ^= 1;
          s3.write(key, content);
        }
      }
      command("run", file, "--until", "now").failed(3, "does not match its checksum");
      write();
      command("run", file, "--until", "now", "--from-savepoint", savepoint).succeeded();
      oracle.assertExact("grouped", webhook.transcript());
      oracle.assertExact("joined", project.transcript("joined"));

      assertThat(s3.keys("shop/receipts/")).hasSize(1);
      assertSecretIsNowhere(s3);
      assertThat(command("drop", file).succeeded().out()).contains("removed the state in " + STATE);
      assertThat(s3.keys("")).isEmpty();
    }
  }

  private TestSink configure(S3Server s3, TestDatabase database) throws IOException {
    project =
        new Project(folder, database)
            .query("joined", Library.JOINED)
            .set("queries/grouped", "sql", Library.GROUPED)
            .set("sources/db", "retain", "1h")
            .set("pipeline", "state", STATE)
            .set("pipeline", "checkpoint-interval", "1s")
            .set("pipeline/flink", "s3.endpoint", s3.endpoint())
            .set("pipeline/flink", "s3.path.style.access", "true")
            .set("pipeline/flink", "s3.access-key", S3Server.ACCESS_KEY)
            .set("pipeline/flink", "s3.secret-key", "${S3_SECRET_KEY}")
            // Otherwise a state this small would be within the metadata.
            .set("pipeline/flink", "execution.checkpointing.data-inline-threshold", "1kb");
    oracle = new Oracle(database, Library.QUERIES);
    TestSink sink = new TestSink(TestSink.Kind.WEBHOOK, project, "grouped", database);
    file = project.file().toString();
    return sink;
  }

  private String write() {
    return oracle.commit(Library.transaction(random) + "; UPDATE loans SET fee = fee + 0.01");
  }

  /** Commits a few transactions, each after the webhook has had the one before. */
  private void writeUntilDelivered(Process run) {
    String last = "";
    for (int i = 0; i < 5; i++) {
      last = write();
      awaitDelivered(run, last);
    }
    String cursor = last;
    // A file appears only once a checkpoint has completed.
    Project.awaitThat(
        () ->
            isAlive(run)
                && project.transcript("joined").batches().stream()
                    .map(Transcript.Received::cursor)
                    .anyMatch(cursor::equals));
  }

  private void awaitDelivered(Process run, String cursor) {
    Project.awaitThat(
        () ->
            isAlive(run)
                && webhook.records().stream()
                    .anyMatch(record -> record.get("cursor").asText().startsWith(cursor)));
  }

  private boolean isAlive(Process run) throws IOException {
    assertThat(run.isAlive()).as(Files.readString(output(run, "err"))).isTrue();
    return true;
  }

  private void assertSecretIsNowhere(S3Server s3) throws IOException, InterruptedException {
    for (String key : s3.keys("")) {
      assertThat(new String(s3.read(key), StandardCharsets.ISO_8859_1))
          .as(key)
          .doesNotContain(S3Server.SECRET_KEY);
    }
    try (Stream<Path> all = Files.walk(folder)) {
      List<Path> files = all.filter(Files::isRegularFile).toList();
      assertThat(files).anyMatch(path -> path.endsWith("deltagate.log.0"));
      for (Path path : files) {
        assertThat(Files.readString(path, StandardCharsets.ISO_8859_1))
            .as("%s", path)
            .doesNotContain(S3Server.SECRET_KEY);
      }
    }
  }

  private Project.Outcome command(String... arguments) throws IOException, InterruptedException {
    Process process = start(arguments);
    return new Project.Outcome(
        process.waitFor(),
        Files.readString(output(process, "out")),
        Files.readString(output(process, "err")));
  }

  private Process start(String... arguments) throws IOException {
    List<String> command = Project.commandLine("-Duser.home=" + folder.resolve("home"));
    command.addAll(List.of(arguments));
    ProcessBuilder builder =
        new ProcessBuilder(command)
            .redirectOutput(folder.resolve(processes.size() + ".out").toFile())
            .redirectError(folder.resolve(processes.size() + ".err").toFile());
    builder
        .environment()
        .putAll(
            Map.of(
                "FLINK_PLUGINS_DIR",
                S3Server.PLUGINS.toString(),
                "S3_SECRET_KEY",
                S3Server.SECRET_KEY,
                "AWS_EC2_METADATA_DISABLED",
                "true",
                "DELTAGATE_LOG",
                "info"));
    Process process = builder.start();
    processes.add(process);
    return process;
  }

  private Path output(Process process, String stream) {
    return folder.resolve(processes.indexOf(process) + "." + stream);
  }
}
