package dev.deltagate.source.debezium;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.deltagate.api.Batch;
import dev.deltagate.api.Pipeline;
import dev.deltagate.api.RowEvent;
import dev.deltagate.api.Run;
import dev.deltagate.endtoend.serve.Api;
import dev.deltagate.model.cursor.Lsn;
import dev.deltagate.testing.Library;
import dev.deltagate.testing.Project;
import dev.deltagate.testing.TestBroker;
import dev.deltagate.testing.TestDatabase;
import dev.deltagate.testing.Transcript;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.apache.flink.api.common.functions.MapFunction;
import org.apache.flink.api.common.state.CheckpointListener;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.util.CloseableIterator;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The same writes, read by the postgres source and through a real Debezium. */
class DebeziumSourceTest {
  private static final Map<String, String> QUERIES = new TreeMap<>(Library.QUERIES);

  @TempDir static Path shared;
  private static TestDatabase database;
  private static Project direct;
  private static List<String> lines;
  private static final List<String> CURSORS = new ArrayList<>();

  @BeforeAll
  static void record() throws IOException {
    database = Library.create();
    database.execute(
        """
        CREATE TYPE shade AS ENUM ('dark', 'light');
        CREATE TABLE kinds (id int PRIMARY KEY, small smallint DEFAULT 4, big bigint, loose numeric, real float4, double float8,
          flag bool, raw bytea, uid uuid, coarse timestamp(3), fine timestamp, at timestamptz, clock time, span interval,
          doc jsonb, shade shade, words text[], body text);
        ALTER TABLE kinds ALTER body SET STORAGE EXTERNAL;
        INSERT INTO kinds VALUES (1, NULL, -9007199254740993, 0.000000000000000000012300, 0.1, 1e300, true, '\\x00ff',
          gen_random_uuid(), '1969-12-31 23:59:59.999', '2030-01-02 03:04:05.000006', '2030-01-02 03:04:05.678901+02',
          '23:59:59.999999', '-14 mons 3 days 04:05:06.000007', '{"a": [1.10]}', 'light', '{x,NULL}', repeat('é', 1500));
        CREATE TABLE unread (id serial PRIMARY KEY);
        INSERT INTO unread DEFAULT VALUES;
        """);
    QUERIES.put("kinds", "SELECT * FROM kinds");
    direct = new Project(Files.createDirectory(shared.resolve("direct")), database);
    QUERIES.forEach(direct::query);
    direct.catchUp();
    try (RealDebezium debezium = new RealDebezium(database, shared)) {
      debezium.awaitMessage("\"snapshot\":\"last\"");
      Random random = new Random(5);
      List<String> writes = new ArrayList<>();
      IntStream.range(0, 40).forEach(i -> writes.add(Library.transaction(random)));
      writes.addAll(
          10,
          List.of(
              "INSERT INTO unread DEFAULT VALUES",
              "UPDATE kinds SET big = 1; UPDATE kinds SET id = 2; UPDATE kinds SET id = 3, fine = 'infinity'",
              "INSERT INTO kinds (id) VALUES (4); DELETE FROM kinds WHERE id = 3",
              "TRUNCATE kinds; INSERT INTO kinds (id) SELECT generate_series(1, 300)"));
      writes.add("UPDATE members SET name = 'at last'");
      writes.forEach(sql -> CURSORS.add(Lsn.format(database.commit(sql).cursor())));
      debezium.awaitMessage(
          ":" + Lsn.parse(CURSORS.get(CURSORS.size() - 1)) + "\",\"event_count\"");
      lines = Files.readAllLines(debezium.events());
    }
    direct.catchUp();
  }

  @AfterAll
  static void close() {
    database.close();
  }

  private static Project project(Path folder) {
    Project project = new Project(folder, "replay").set("sources/db", "type", "debezium");
    QUERIES.forEach(project::query);
    return project;
  }

  /** Everything about each batch that both sources can know. */
  static List<String> digest(List<Transcript.Received> batches) {
    return batches.stream()
        .map(
            batch ->
                (batch.cause().equals("snapshot")
                        ? ""
                        : batch.cursor()
                            + batch.commit().get("xid")
                            + batch.commit().get("commitTime"))
                    + Transcript.sorted(batch.removed())
                    + Transcript.sorted(batch.added()))
        .toList();
  }

  private static void assertSameAfter(String cursor, Project project) {
    for (String query : QUERIES.keySet()) {
      List<Transcript.Received> expected =
          direct.transcript(query).batches().stream()
              .filter(batch -> Lsn.isAfter(Lsn.parse(batch.cursor()), Lsn.parse(cursor)))
              .toList();
      assertThat(digest(project.transcript(query).batches())).as(query).isEqualTo(digest(expected));
    }
  }

  @Test
  void aFileGivesTheSameEventsAtTheSameCursors(@TempDir Path folder) throws IOException {
    Project project =
        project(folder)
            .set("sources/db", "path", Files.write(folder.resolve("all.jsonl"), lines).toString());

    project.catchUp();

    assertSameAfter("0/0", project);
    assertThat(project.transcript("joined").batches())
        .allMatch(batch -> batch.commit().get("commitLsn").isNull());

    // A row of a later snapshot puts the events' end beyond the last transaction.
    JsonNode row =
        lines.stream()
            .filter(line -> line.contains("\"op\":\"r\""))
            .map(Transcript::parse)
            .findFirst()
            .orElseThrow();
    ((ObjectNode) row.findValue("source"))
        .put("lsn", Long.MAX_VALUE)
        .put("snapshot", "incremental");
    Files.write(folder.resolve("all.jsonl"), List.of(row.toString()), StandardOpenOption.APPEND);
    try (Run run = Pipeline.load(project.file()).serve(0).start()) {
      assertThat(
              Transcript.sorted(
                  Api.rows(new Api(run.address().orElseThrow()).json("/v1/queries/joined/rows"))))
          .isEqualTo(direct.transcript("joined").rows());
    }
  }

  @Test
  void startAfterNeedsNoState(@TempDir Path folder) throws IOException {
    Project project =
        project(folder)
            .set("sources/db", "path", Files.write(folder.resolve("all.jsonl"), lines).toString());

    project.catchUp("--start-after", CURSORS.get(11));

    assertSameAfter(CURSORS.get(11), project);
  }

  @Test
  void partitionedTopicsWithRepeatsGiveTheSameThroughKills(@TempDir Path folder)
      throws IOException {
    List<JsonNode> messages = lines.stream().map(DebeziumSourceTest::message).toList();
    messages.stream()
        .map(message -> message.get("topic").asText())
        .distinct()
        .forEach(topic -> TestBroker.createTopic(topic, topic.endsWith(".transaction") ? 1 : 3));
    try (Project project =
            project(folder)
                .set("sources/db", "bootstrap-servers", TestBroker.get().servers())
                .set("sources/db", "topic-prefix", database.name());
        KafkaProducer<String, String> producer = TestBroker.producer()) {
      int snapshot = (int) lines.stream().filter(line -> line.contains("\"op\":\"r\"")).count();
      publish(producer, messages.subList(0, snapshot));
      project.catchUp();
      int sent = snapshot;
      for (int upTo : List.of(messages.size() / 2, messages.size() - 30)) {
        Process process = project.spawn();
        int batches = project.transcript("joined").batches().size();
        publish(producer, messages.subList(Math.max(snapshot, sent - 250), upTo));
        sent = upTo;
        project.awaitBatches("joined", batches + 1);
        process.destroyForcibly().onExit().join();
      }
      publish(producer, messages.subList(sent - 17, messages.size()));
      project.catchUp();

      assertSameAfter("0/0", project);
      project.query("later", "SELECT count(*), max(id) FROM unread").catchUp();
      project.transcript("later").assertEndsAt(database, "SELECT count(*), max(id) FROM unread");
      assertSameAfter("0/0", project);
    }
  }

  @Test
  void avroGivesTheSame(@TempDir Path folder) throws Exception {
    try (LocalRegistry registry = new LocalRegistry()) {
      Project project =
          new Topics(database.name())
              .converted(registry::convert)
              .publish(lines)
              .source(project(folder));
      project.command("check").failed(2, "seems to be Avro", "schema-registry");
      Files.writeString(folder.resolve("password"), "wrong");
      project
          .set("sources/db/schema-registry", "url", registry.url())
          .set("sources/db/schema-registry", "username", LocalRegistry.USER)
          .set("sources/db/schema-registry", "password-file", "password");
      project.command("check").failed(1, "answered 401", "username and password");
      Files.writeString(folder.resolve("password"), LocalRegistry.PASSWORD);
      registry.outages.set(1);
      project.command("check").failed(2, "answered 503");

      project.catchUp();

      assertSameAfter("0/0", project);
    }
  }

  /** Fails the job once, after a checkpoint, while the stream is inside a transaction. */
  private static final class FailsOnce implements MapFunction<String, String>, CheckpointListener {
    private static final long serialVersionUID = 1L;
    private static final AtomicBoolean FAILED = new AtomicBoolean();

    private boolean inside;
    private int checkpoints;

    @Override
    public String map(String line) throws InterruptedException {
      inside |= line.contains("\"op\":\"t\"");
      if (inside && !FAILED.get()) {
        Thread.sleep(20);
      }
      return line;
    }

    @Override
    public void notifyCheckpointComplete(long checkpoint) throws IOException {
      if (inside && ++checkpoints == 2 && !FAILED.getAndSet(true)) {
        throw new IOException("a crash that the test asked for");
      }
    }
  }

  @Test
  void aStreamInTheUsersJobGivesTheSameThroughACrashThoughItsEndsComeEarly() throws Exception {
    List<String> events = new ArrayList<>(lines);
    events.sort(
        Comparator.comparing((String line) -> !line.contains("\"op\":\"r\""))
            .thenComparing(line -> !line.contains(".transaction\"")));
    StreamExecutionEnvironment environment =
        StreamExecutionEnvironment.createLocalEnvironment(
            1,
            Configuration.fromMap(
                Map.of(
                    "rest.bind-address",
                    "127.0.0.1",
                    "restart-strategy.exponential-delay.initial-backoff",
                    "100 ms")));
    environment.enableCheckpointing(100);
    Pipeline pipeline =
        Pipeline.named("own")
            .source(
                "db",
                environment.fromData(events).map(new FailsOnce()),
                """
                tables:
                  kinds: {columns: {id: int, big: bigint, body: text}, key: [id]}
                  members: {columns: {id: int, name: text}, key: [id]}
                """);
    String sql = "SELECT id, name FROM members UNION ALL SELECT id, big::text FROM kinds";
    pipeline.query("both", sql);
    List<String> expected = Transcript.answer(database, sql);

    List<String> rows = new ArrayList<>();
    List<String> cursors = new ArrayList<>();
    try (CloseableIterator<Batch> batches =
        pipeline.addTo(environment, "both").batches("both").executeAndCollect()) {
      while (!cursors.contains(CURSORS.get(CURSORS.size() - 1))) {
        Batch batch = batches.next();
        cursors.add(batch.cursor().orElseThrow());
        for (RowEvent event : batch.events()) {
          String row = Transcript.canonical(Transcript.parse(event.value().toJson()));
          assertThat(event.type() == RowEvent.Type.ENTER ? rows.add(row) : rows.remove(row))
              .isTrue();
        }
      }
    }

    assertThat(FailsOnce.FAILED).isTrue();
    assertThat(CURSORS).containsSubsequence(cursors.subList(1, cursors.size()));
    assertThat(Transcript.sorted(rows)).isEqualTo(expected);
  }

  /** Keeps the key and value as they were written, since parsing would drop a number's zeros. */
  static JsonNode message(String line) {
    int key = line.indexOf(",\"key\":");
    int value = line.indexOf(",\"value\":", key);
    return ((ObjectNode) Transcript.parse(line.substring(0, key) + "}"))
        .put("key", line.substring(key + ",\"key\":".length(), value))
        .put("value", line.substring(value + ",\"value\":".length(), line.length() - 1));
  }

  static void publish(KafkaProducer<String, String> producer, List<JsonNode> messages) {
    Function<JsonNode, String> text = node -> node.asText().equals("null") ? null : node.asText();
    List<Future<?>> sent = new ArrayList<>();
    for (JsonNode message : messages) {
      sent.add(
          producer.send(
              new ProducerRecord<>(
                  message.get("topic").asText(),
                  text.apply(message.get("key")),
                  text.apply(message.get("value")))));
    }
    producer.flush();
    assertThat(sent).allSatisfy(Future::get);
  }
}
