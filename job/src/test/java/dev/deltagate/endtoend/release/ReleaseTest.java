package dev.deltagate.endtoend.release;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.deltagate.sandbox.LocalPostgres;
import dev.deltagate.savepoint.Savepoint;
import dev.deltagate.savepoint.StateFolder;
import dev.deltagate.testing.Library;
import dev.deltagate.testing.Project;
import dev.deltagate.testing.TestBroker;
import dev.deltagate.testing.TestSink;
import dev.deltagate.testing.Transcript;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.Stream;
import java.util.stream.StreamSupport;
import org.apache.commons.compress.archivers.examples.Expander;
import org.apache.commons.compress.archivers.tar.TarArchiveInputStream;
import org.apache.commons.compress.compressors.xz.XZCompressorInputStream;
import org.apache.commons.io.FileUtils;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/**
 * Goes on from what each released format's commit wrote, against the very server that it read, and
 * insists on the records that the release itself went on with. {@link ReleaseRecorder} made the
 * archives. They pin the stored bytes, plan fingerprints, operator uids and record ids.
 */
class ReleaseTest {
  private static final ObjectMapper JSON = new ObjectMapper();

  /** A message of the Kafka sink's topic. */
  record Message(String key, String value, Map<String, String> headers) {}

  static Path archive(int format) {
    return Path.of("../savepoints/src/test/resources/format-" + format + ".tar.xz")
        .toAbsolutePath();
  }

  @ParameterizedTest
  @CsvSource({"1, checkpoint", "1, savepoint"})
  void goesOnWithNoResync(int format, String from, @TempDir Path folder) throws IOException {
    try (LocalPostgres server = unpack(format, folder);
        StoredPipelines stored = new StoredPipelines(folder, server)) {
      fill(stored.topic(), JSON.readValue(folder.resolve("topic.json").toFile(), Message[].class));
      Savepoint single = start(stored.single, from);
      Savepoint pair = start(stored.pair, from);
      assertThat(List.of(single.manifest().format(), pair.manifest().format()))
          .containsOnly(format);
      assertThat(single.manifest().openSource()).isEqualTo("db");
      assertThat(pair.manifest().cursors().reaches(pair.manifest().gate()))
          .as("the gate is open")
          .isFalse();

      stored.single.command("run", flags(single, from)).failed(1, "query failing is in error");
      assertSameRecords(
          stored.records(), Transcript.parse(Files.readString(folder.resolve("expected.json"))));
      assertSameNames(single, state(stored.single).latest().orElseThrow());
      stored.pair.command("run", flags(pair, from)).succeeded();
      assertSameNames(pair, state(stored.pair).latest().orElseThrow());

      stored.lending.execute("DELETE FROM loans WHERE id = 500");
      stored.write(new Random(2));
      stored.single.catchUp();
      stored.pair.catchUp();
      StoredPipelines.SINGLE.forEach(
          (query, sql) ->
              assertExact(
                  stored.single.transcript(query),
                  stored,
                  sql,
                  query.equals(StoredPipelines.FAILING) ? 1 : 0));
      Library.QUERIES.forEach(
          (query, sql) -> assertExact(stored.pair.transcript(query), stored, sql, 0));
      stored.sinks.stream()
          .filter(sink -> sink.kind() != TestSink.Kind.WEBHOOK)
          .forEach(
              sink ->
                  assertThat(sink.rows())
                      .isEqualTo(Transcript.answer(stored.lending, Library.JOINED)));
    }
  }

  @Test
  void aSinkThatLacksWhatFormat1WroteIsRefused(@TempDir Path folder) throws IOException {
    try (LocalPostgres server = unpack(1, folder);
        StoredPipelines stored = new StoredPipelines(folder, server)) {
      stored.single.command("run", "--until", "now").failed(3, "the topic ends at its start");

      fill(stored.topic(), JSON.readValue(folder.resolve("topic.json").toFile(), Message[].class));
      stored.people.execute(
          "UPDATE deltagate_positions SET position = regexp_replace(position, '=[^;]*', '=0/1') WHERE target = 'joined_records'");
      stored.single.command("run", "--until", "now").failed(3, "has lost commits");
    }
  }

  /** Returns the server that the release read. */
  private static LocalPostgres unpack(int format, Path folder) throws IOException {
    try (TarArchiveInputStream archive =
        new TarArchiveInputStream(
            new XZCompressorInputStream(Files.newInputStream(archive(format))))) {
      new Expander().expand(archive, folder);
    }
    return LocalPostgres.startBundled(
        empty -> adopt(folder.resolve("data"), empty.dataDirectory()));
  }

  private static void adopt(Path unpacked, Path data) throws IOException {
    FileUtils.moveDirectory(unpacked.toFile(), data.toFile());
    Files.setPosixFilePermissions(data, PosixFilePermissions.fromString("rwx------"));
    try (Stream<Path> files = Files.walk(data)) {
      for (Path file : files.toList()) {
        Files.setOwner(file, Files.getOwner(data.getParent()));
      }
    }
  }

  private static void fill(String topic, Message[] messages) {
    try (KafkaProducer<String, String> producer = TestBroker.producer()) {
      for (Message message : messages) {
        ProducerRecord<String, String> record =
            new ProducerRecord<>(topic, message.key, message.value);
        message.headers.forEach(
            (name, value) -> record.headers().add(name, value.getBytes(StandardCharsets.UTF_8)));
        var unused = producer.send(record);
      }
    }
  }

  private static StateFolder state(Project project) {
    return new StateFolder(project.resolve("state").toString());
  }

  private static Savepoint start(Project project, String from) {
    return from.equals("savepoint")
        ? state(project).listSavepoints().get(0)
        : state(project).latest().orElseThrow();
  }

  private static String[] flags(Savepoint start, String from) {
    return from.equals("savepoint")
        ? new String[] {"--until", "now", "--from-savepoint", start.path(), "--parallelism", "3"}
        : new String[] {"--until", "now"};
  }

  /** Events have since gained their batch's cause. */
  private static void assertSameRecords(Map<String, List<JsonNode>> records, JsonNode expected) {
    records.forEach(
        (where, all) ->
            assertThat(all.stream().map(ReleaseTest::asReleased).toList())
                .as(where)
                .isEqualTo(
                    StreamSupport.stream(expected.get(where).spliterator(), false)
                        .map(ReleaseTest::asReleased)
                        .toList()));
  }

  private static String asReleased(JsonNode record) {
    return Transcript.canonical(
        record.has("value") ? record.<ObjectNode>deepCopy().without("cause") : record);
  }

  /** A table sink's uid holds its server's port, which differs from run to run. */
  private static void assertSameNames(Savepoint released, Savepoint now) {
    assertThat(now.manifest().queries())
        .as("plan fingerprints")
        .isEqualTo(released.manifest().queries());
    assertThat(uids(now)).containsAll(uids(released));
  }

  private static List<String> uids(Savepoint savepoint) {
    return savepoint.sizes().keySet().stream().map(uid -> uid.replaceFirst(":\\d+/", "/")).toList();
  }

  private static void assertExact(
      Transcript transcript, StoredPipelines stored, String sql, int resyncs) {
    transcript.assertEndsAt(stored.lending, sql);
    assertThat(transcript.causes())
        .as(sql)
        .containsOnlyOnce("snapshot")
        .filteredOn("resync"::equals)
        .hasSize(resyncs);
  }
}
