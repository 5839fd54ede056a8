package dev.deltagate.endtoend.release;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.deltagate.sandbox.LocalPostgres;
import dev.deltagate.savepoint.StateFolder;
import dev.deltagate.testing.Backup;
import dev.deltagate.testing.Library;
import dev.deltagate.testing.Project;
import dev.deltagate.testing.TestBroker;
import dev.deltagate.testing.TestDatabase;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.condition.EnabledIfSystemProperty;
import org.junit.jupiter.api.io.TempDir;

/**
 * Has a release write the archive that {@link ReleaseTest} goes on from. It is run once for each
 * format:
 *
 * <pre>
 * mvn -Dquick -pl job -am test -Dtest=ReleaseRecorder -Ddeltagate.release=/its/checkout/deltagate
 * </pre>
 */
@EnabledIfSystemProperty(named = "deltagate.release", matches = ".+")
class ReleaseRecorder {
  private static final String LAUNCHER = System.getProperty("deltagate.release");
  private static final String BULK =
      "INSERT INTO loans SELECT n, 99, 1 FROM generate_series(%d, %1$d + 9000) n";

  private final Random random = new Random(1);

  @Test
  @Timeout(1200)
  void record(@TempDir Path folder, @TempDir Path kept) throws Exception {
    try (LocalPostgres server = LocalPostgres.startBundled(empty -> {});
        StoredPipelines stored = new StoredPipelines(folder, server)) {
      stored.people.execute("CREATE DATABASE lending");
      stored.people.execute(Library.SCHEMA);
      stored.lending.execute(Library.SCHEMA);
      catchUp(stored, 0);
      stored.write(random);
      stored.lending.execute("INSERT INTO loans VALUES (500, 50, 0)");
      catchUp(stored, 1);

      stored.lending.execute(BULK.formatted(1000));
      String now = stored.lending.value("SELECT pg_current_wal_lsn()");
      killInTransaction(
          stored.pair,
          "lending",
          stored.lending,
          "--start-after",
          "lending=" + now,
          "--start-after",
          "people=" + now);
      assertThat(release(stored.single, "run", "--until", "now").waitFor()).isOne();
      stored.lending.execute(
          "UPDATE loans SET fee = fee + 5 WHERE id < 9;"
              + BULK.formatted(20000)
              + "; DELETE FROM loans WHERE id IN (3, 20)");
      killInTransaction(stored.single, "db", stored.lending);
      stored.write(random);

      keep(stored, folder, kept);
      int sent = stored.records().get("WEBHOOK").size();
      assertThat(release(stored.single, "run", "--until", "now").waitFor()).isOne();
      Map<String, List<JsonNode>> expected = stored.records();
      expected.compute("WEBHOOK", (sink, all) -> all.subList(sent, all.size()));
      new ObjectMapper().writeValue(kept.resolve("expected.json").toFile(), expected);

      int format =
          new StateFolder(kept.resolve("pair/state").toString())
              .latest()
              .orElseThrow()
              .manifest()
              .format();
      Backup.run(
          "tar",
          "-I",
          "xz -9",
          "--owner=0",
          "--group=0",
          "-cf",
          ReleaseTest.archive(format).toString(),
          "-C",
          kept.toString(),
          ".");
    }
  }

  private static void catchUp(StoredPipelines stored, int singleStatus) throws Exception {
    assertThat(release(stored.single, "run", "--until", "now").waitFor()).isEqualTo(singleStatus);
    assertThat(release(stored.pair, "run", "--until", "now").waitFor()).isZero();
  }

  private static void killInTransaction(
      Project project, String source, TestDatabase database, String... flags) throws Exception {
    try (StallingProxy proxy = new StallingProxy(database.server().port())) {
      project.set(
          "sources/" + source,
          "url",
          database.url().replace(":" + database.server().port(), ":" + proxy.port()));
      Process run = release(project, "run", flags);
      try {
        proxy.awaitStall();
        assertThat(release(project, "savepoint take").waitFor()).isZero();
      } finally {
        run.destroyForcibly().waitFor();
      }
    }
    project.source(source, database);
  }

  private static void keep(StoredPipelines stored, Path folder, Path kept) throws IOException {
    List<ReleaseTest.Message> messages = new ArrayList<>();
    for (ConsumerRecord<byte[], byte[]> message : TestBroker.read(stored.topic())) {
      Map<String, String> headers = new LinkedHashMap<>();
      message.headers().forEach(header -> headers.put(header.key(), text(header.value())));
      messages.add(new ReleaseTest.Message(text(message.key()), text(message.value()), headers));
    }
    new ObjectMapper().writeValue(kept.resolve("topic.json").toFile(), messages);
    for (String project : List.of("single", "pair")) {
      Path state = Files.createDirectories(kept.resolve(project + "/state"));
      Backup.run(
          "cp",
          "-r",
          folder.resolve(project + "/out").toString(),
          kept.resolve(project).toString());
      for (String part : List.of("checkpoints", "savepoints")) {
        Backup.run(
            "cp", "-r", folder.resolve(project + "/state/" + part).toString(), state.toString());
      }
    }
    LocalPostgres server = stored.people.server();
    stored.people.execute("CHECKPOINT");
    stored.people.disconnect();
    stored.lending.disconnect();
    server.crash();
    Backup.run("cp", "-r", server.dataDirectory().toString(), kept.toString());
    Files.delete(kept.resolve("data/postmaster.opts"));
    server.resume();
  }

  private static String text(byte[] bytes) {
    return new String(bytes, StandardCharsets.UTF_8);
  }

  private static Process release(Project project, String command, String... flags)
      throws IOException {
    List<String> words = new ArrayList<>(List.of(LAUNCHER));
    words.addAll(List.of(command.split(" ", -1)));
    words.add(project.file().toString());
    words.addAll(List.of(flags));
    return new ProcessBuilder(words)
        .redirectOutput(ProcessBuilder.Redirect.DISCARD)
        .redirectError(ProcessBuilder.Redirect.INHERIT)
        .start();
  }
}
