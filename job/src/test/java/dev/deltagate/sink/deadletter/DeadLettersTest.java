package dev.deltagate.sink.deadletter;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.sun.net.httpserver.HttpServer;
import dev.deltagate.api.Run;
import dev.deltagate.model.delta.Delta;
import dev.deltagate.sandbox.Ports;
import dev.deltagate.testing.JsonServer;
import dev.deltagate.testing.Library;
import dev.deltagate.testing.Project;
import dev.deltagate.testing.SinkCase;
import dev.deltagate.testing.SinkFeed;
import dev.deltagate.testing.TestBroker;
import dev.deltagate.testing.Transcript;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URI;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.AlterConfigOp;
import org.apache.kafka.clients.admin.ConfigEntry;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.common.config.ConfigResource;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Dead letters of the sinks that send records, and the command that sends them again. */
class DeadLettersTest extends SinkCase {
  private static final String LETTERS = "\ndead-letter: {type: file, path: rejected}";
  private static final String GOOD = "\"good\"";
  private static final String BAD = "\"poison\"";

  private final List<JsonNode> accepted = new CopyOnWriteArrayList<>();
  private final Queue<Integer> statuses = new ConcurrentLinkedQueue<>();
  private volatile boolean strict = true;
  private volatile Predicate<JsonNode> poison =
      record -> record.path("value").toString().contains(BAD);
  private HttpServer server;

  @BeforeEach
  void listen() throws IOException {
    server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
    server.createContext(
        "/",
        exchange -> {
          String body =
              new String(exchange.getRequestBody().readAllBytes(), StandardCharsets.UTF_8);
          JsonNode records = Transcript.parse(body).get("records");
          boolean poisoned = JsonServer.elements(records).anyMatch(poison);
          int status = Objects.requireNonNullElse(statuses.poll(), strict && poisoned ? 422 : 204);
          if (status == 204) {
            records.forEach(accepted::add);
          }
          exchange.sendResponseHeaders(status, -1);
          exchange.close();
        });
    server.start();
  }

  @AfterEach
  void stopListening() {
    server.stop(0);
  }

  private String url() {
    return "http://127.0.0.1:" + server.getAddress().getPort();
  }

  private SinkFeed feed(String yaml) {
    return new SinkFeed(project.resolve(""), yaml);
  }

  private List<String> rejectedKeys() throws IOException {
    return SinkFeed.deadLetters(project.resolve("rejected")).stream()
        .map(line -> line.at("/record/key/id").asText())
        .toList();
  }

  /** The last row that the endpoint has accepted for each key. */
  private List<String> received() {
    Map<JsonNode, String> rows = new HashMap<>();
    accepted.stream()
        .filter(record -> record.has("key"))
        .forEach(
            record ->
                rows.compute(
                    record.get("key"),
                    (key, old) ->
                        record.get("type").asText().equals("exit")
                            ? null
                            : Transcript.canonical(record.get("value"))));
    return Transcript.sorted(List.copyOf(rows.values()));
  }

  @Test
  void aLiveRunCountsAndRedeliversThemAndSoDoesTheCommandAlone() throws Exception {
    String sql = "SELECT id, name FROM members";
    int metrics = Ports.reserve();
    query("names", sql, "type", "webhook", "url", url());
    project
        .set("queries/names/sink/dead-letter", "type", "file")
        .set("queries/names/sink/dead-letter", "path", "rejected");
    project
        .set(
            "pipeline/flink",
            "metrics.reporter.prom.factory.class",
            "dev.deltagate.flink.PrometheusFactory")
        .set("pipeline/flink", "metrics.reporter.prom.port", "" + metrics);
    database.commit("UPDATE members SET name = 'poison' WHERE id IN (2, 3, 5)");
    try (Run unused = project.start()) {
      Project.awaitThat(() -> received().size() == 5);
      database.commit("UPDATE members SET name = 'mended' WHERE id = 3");
      Project.awaitThat(
          () ->
              project.command("status").out().contains("dead letters 3, of which 2 waiting")
                  && received().size() == 6);
      assertThat(
              new String(
                  URI.create("http://127.0.0.1:" + metrics).toURL().openStream().readAllBytes(),
                  StandardCharsets.UTF_8))
          .containsPattern("deadLetters\\{.*} 3")
          .containsPattern("deadLettersWaiting\\{.*} 2");
      project.command("redeliver").failed(1, "rejected again", "422");
      strict = false;
      assertThat(project.command("redeliver").succeeded().out()).contains("2 delivered");
      assertThat(received()).isEqualTo(Transcript.answer(database, sql));

      strict = true;
      database.commit("UPDATE members SET name = 'poison' WHERE id = 7");
      Project.awaitThat(() -> rejectedKeys().size() == 4);
    }
    strict = false;
    project.command("redeliver", "--query", "name").failed(2, "did you mean \"names\"");
    assertThat(project.command("redeliver", "--query", "names").succeeded().out())
        .contains("1 delivered");
    assertThat(received()).isEqualTo(Transcript.answer(database, sql));
    assertThat(rejectedKeys()).containsExactlyInAnyOrder("2", "3", "5", "7");
    assertThat(project.command("status", "--json").out())
        .contains("\"deadLetters\":4,\"deadLettersWaiting\":0");
  }

  @Test
  void throughKillsEachEventIsDeliveredOrWrittenDownOnce() throws IOException {
    poison = record -> record.at("/key/id").asInt(1) % 3 == 0;
    query("joined", Library.JOINED, "type", "webhook", "url", url());
    project
        .set("queries/joined/sink/dead-letter", "type", "file")
        .set("queries/joined/sink/dead-letter", "path", "rejected");
    project.query("all", Library.JOINED);

    killUnderLoad(accepted::size);

    Map<Boolean, List<String>> due =
        project.records("all").stream()
            .collect(
                Collectors.partitioningBy(
                    poison,
                    Collectors.mapping(record -> record.get("id").asText(), Collectors.toList())));
    assertThat(accepted.stream().map(record -> record.get("id").asText()).distinct())
        .containsExactlyElementsOf(due.get(false));
    assertThat(SinkFeed.deadLetters(project.resolve("rejected")))
        .map(line -> line.at("/record/id").asText())
        .hasSizeGreaterThan(5)
        .containsExactlyInAnyOrderElementsOf(due.get(true));
  }

  @Test
  void aReplayNeitherRepeatsALetterNorRevivesOneThatWasSuperseded() throws Exception {
    try (SinkFeed feed = feed("type: webhook\nurl: " + url() + LETTERS)) {
      statuses.addAll(List.of(401, 404, 429));
      feed.send(feed.snapshot("a", GOOD));
      Delta.Part poisoned = feed.change("a", BAD, "b", BAD, "c", GOOD);
      feed.send(poisoned, feed.change("a", "2"));
      feed.close();
      feed.send(poisoned);
      // Several events for one key are what mode: events gives.
      feed.send(feed.change("d", BAD, "d", GOOD));
      assertThat(rejectedKeys()).containsExactly("a", "b", "d");

      strict = false;
      assertThat(feed.redeliver().delivered()).isOne();
      assertThat(received()).isEqualTo(feed.result());

      strict = true;
      feed.send(feed.change("e", BAD));
      feed.send(feed.resend("f", GOOD));
      assertThat(feed.counts()).isEqualTo(new DeadLetterFolder.Counts(4, 0));
    }
  }

  @Test
  void aJournalThatWasCutShortOrCompactedKeepsItsLetters() throws Exception {
    try (SinkFeed feed = feed("type: webhook\nurl: " + url() + LETTERS)) {
      feed.send(feed.snapshot("a", BAD));
      feed.close();
      Path journal =
          new DeadLetterFolder(project.resolve("rejected").toString(), "p", "q", "sink 1")
              .own()
              .resolve("journal");
      Files.write(journal, new byte[] {0, 0, 0, 9, 1, 2, 3, 4, 5}, StandardOpenOption.APPEND);
      String large = "[" + BAD + " ".repeat(16 << 20) + "]";
      feed.send(feed.change("b", large));
      feed.send(feed.change("b", GOOD));
      assertThat(Files.size(journal)).isLessThan(1 << 20);
      strict = false;
      assertThat(feed.redeliver().delivered()).isOne();
      assertThat(received()).isEqualTo(feed.result());
    }
  }

  private String table(String mode) {
    return "type: postgres\ntable: copy\nmode: " + mode + "\nurl: " + database.url();
  }

  @Test
  void aTableGoesOnWithoutTheRowsThatItsConstraintsReject() throws Exception {
    database.execute(
        "CREATE TABLE copy (id text UNIQUE, doc jsonb CONSTRAINT picky CHECK (doc <> '"
            + BAD
            + "'))");
    try (SinkFeed feed = feed(table("table") + LETTERS)) {
      feed.send(feed.snapshot("a", GOOD, "b", BAD, "c", BAD, null, BAD, "e", GOOD));
      feed.send(feed.change("b", GOOD, "c", null, "e", BAD, "f", GOOD));
      assertThat(database.column("SELECT id FROM copy WHERE doc = '" + GOOD + "' ORDER BY 1"))
          .containsExactly("a", "b", "e", "f");
      assertThat(feed.redeliver().reason()).contains("picky");

      database.execute("ALTER TABLE copy DROP CONSTRAINT picky");
      assertThat(feed.redeliver().delivered()).isEqualTo(2);
      feed.send(feed.change("a", null));
      assertThat(Transcript.answer(database, "TABLE copy")).isEqualTo(feed.result());
    }
  }

  @Test
  void lettersAreNotSentOnceTheSinkHasGoneOnWithoutThem() throws Exception {
    database.execute(
        "CREATE TABLE copy (id text, query text, type text, record jsonb CONSTRAINT picky CHECK (record #> '{value,doc}' <> '"
            + BAD
            + "'))");
    try (SinkFeed feed = feed(table("outbox") + LETTERS);
        SinkFeed untracked = feed(table("outbox"))) {
      feed.send(feed.snapshot("a", BAD, "b", GOOD));
      feed.close();
      untracked.send(feed.change("a", GOOD));
      database.execute("ALTER TABLE copy DROP CONSTRAINT picky");
      assertThat(feed.redeliver().delivered()).isZero();
      assertThat(rejectedKeys()).containsExactly("a");
      assertThat(database.column("SELECT type FROM copy"))
          .containsExactly("enter", "commit", "update", "commit");
    }
  }

  @Test
  void aMessageTooLargeForItsTopicIsSentOnceTheLimitIsRaised() throws Exception {
    String topic = database.name();
    String kafka =
        "type: kafka\nformat: upsert\ntopic: "
            + topic
            + "\nbootstrap-servers: "
            + TestBroker.get().servers();
    try (Admin admin = TestBroker.get().admin();
        SinkFeed feed = feed(kafka + LETTERS)) {
      admin
          .createTopics(
              List.of(
                  new NewTopic(topic, 1, (short) 1).configs(Map.of("max.message.bytes", "1000"))))
          .all()
          .get();
      Project.awaitThat(() -> limit(admin, topic).equals("1000"));
      String large = "\"" + "x".repeat(900) + "\"";
      feed.send(feed.snapshot("a", large, "b", large, "c", GOOD));
      Delta.Part last = feed.change("b", GOOD);
      feed.send(last);
      assertThat(rejectedKeys()).containsExactly("a", "b");

      AlterConfigOp raise =
          new AlterConfigOp(new ConfigEntry("max.message.bytes", "5000"), AlterConfigOp.OpType.SET);
      admin
          .incrementalAlterConfigs(
              Map.of(new ConfigResource(ConfigResource.Type.TOPIC, topic), List.of(raise)))
          .all()
          .get();
      Project.awaitThat(() -> limit(admin, topic).equals("5000"));
      assertThat(feed.redeliver().delivered()).isOne();
      Project.awaitThat(() -> TestBroker.read(topic).size() == 3);
      assertThat(TestBroker.read(topic))
          .extracting(
              message ->
                  Transcript.canonical(
                      Transcript.parse(new String(message.value(), StandardCharsets.UTF_8))))
          .containsExactlyInAnyOrderElementsOf(feed.result());
      assertThat(feed.sink().position(feed.sinkQuery())).contains(last.stamp().position());
    }
  }

  private static String limit(Admin admin, String topic) {
    ConfigResource resource = new ConfigResource(ConfigResource.Type.TOPIC, topic);
    return admin
        .describeConfigs(List.of(resource))
        .all()
        .toCompletionStage()
        .handle(
            (configs, notYetKnown) ->
                configs == null ? "" : configs.get(resource).get("max.message.bytes").value())
        .toCompletableFuture()
        .join();
  }
}
