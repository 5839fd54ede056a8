package dev.deltagate.testing;

import com.fasterxml.jackson.databind.JsonNode;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;

/** A sink of one kind for one query, and what a consumer of it holds. */
public final class TestSink implements AutoCloseable {
  /** The kinds that a pipeline file can name. Only a spawned run's standard output can be read. */
  public enum Kind {
    FILE,
    TABLE,
    OUTBOX,
    KAFKA,
    WEBHOOK,
    STDOUT
  }

  private static final String RECORD_START = "{\"id\":\"";

  private final Kind kind;
  private final Project project;
  private final String query;
  private final TestDatabase target;
  private final List<JsonNode> posted = Collections.synchronizedList(new ArrayList<>());
  private HttpServer server;
  private volatile boolean broken;

  /** Adds the sink to a query. Tables go in {@code target}, whose name also names the topic. */
  public TestSink(Kind kind, Project project, String query, TestDatabase target)
      throws IOException {
    this.kind = kind;
    this.project = project;
    this.query = query;
    this.target = target;
    project.sink(query, settings());
  }

  private Map<String, String> settings() throws IOException {
    return switch (kind) {
      case FILE -> Map.of("type", "file", "path", "out/" + query);
      case TABLE -> Map.of("type", "postgres", "url", target.url(), "table", query + "_rows");
      case OUTBOX ->
          Map.of(
              "type",
              "postgres",
              "url",
              target.url(),
              "table",
              query + "_records",
              "mode",
              "outbox");
      case KAFKA -> {
        TestBroker.createTopic(topic(), 1);
        yield Map.of(
            "type", "kafka", "bootstrap-servers", TestBroker.get().servers(), "topic", topic());
      }
      case WEBHOOK -> Map.of("type", "webhook", "url", listen());
      case STDOUT -> Map.of("type", "stdout");
    };
  }

  public String topic() {
    return target.name() + "-" + query;
  }

  private String listen() throws IOException {
    server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
    server.createContext(
        "/",
        exchange -> {
          String body =
              new String(exchange.getRequestBody().readAllBytes(), StandardCharsets.UTF_8);
          boolean accepts = !broken;
          if (accepts) {
            Transcript.parse(body).get("records").forEach(posted::add);
          }
          exchange.sendResponseHeaders(accepts ? 204 : 422, -1);
          exchange.close();
        });
    server.start();
    return url();
  }

  /** A webhook's address. */
  public String url() {
    return "http://127.0.0.1:" + server.getAddress().getPort() + "/";
  }

  /** Makes a sink that calls out reject all that it is sent. A table must exist already. */
  public void breakDown() {
    setBroken(true);
  }

  public void mend() {
    setBroken(false);
  }

  private void setBroken(boolean now) {
    broken = now;
    switch (kind) {
      case TABLE, OUTBOX ->
          target.execute(
              (now
                      ? "ALTER TABLE deltagate_positions ADD CONSTRAINT %1$s_broken CHECK (target <> '%1$s') NOT VALID"
                      : "ALTER TABLE deltagate_positions DROP CONSTRAINT %s_broken")
                  .formatted(query + (kind == Kind.TABLE ? "_rows" : "_records")));
      case KAFKA -> TestBroker.denyWrites(topic(), now);
      case FILE, WEBHOOK, STDOUT -> {}
    }
  }

  public Kind kind() {
    return kind;
  }

  public String query() {
    return query;
  }

  /** Every record that has arrived. A table has none. */
  public List<JsonNode> records() {
    return switch (kind) {
      case FILE -> project.records(query);
      case TABLE -> List.of();
      case OUTBOX ->
          target.column("SELECT record FROM " + query + "_records ORDER BY sequence").stream()
              .map(Transcript::parse)
              .toList();
      case KAFKA ->
          TestBroker.read(topic()).stream()
              .map(message -> Transcript.parse(new String(message.value(), StandardCharsets.UTF_8)))
              .toList();
      case WEBHOOK -> List.copyOf(posted);
      case STDOUT -> printed();
    };
  }

  /** A kill can cut a line short, and the next run's first record then follows on that line. */
  private List<JsonNode> printed() {
    try {
      return Files.readAllLines(project.resolve("stdout")).stream()
          .map(line -> Transcript.parse(line.substring(line.lastIndexOf(RECORD_START))))
          .toList();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** The batches. Only the kinds that are at least once may have repeated any. */
  public Transcript transcript() {
    return kind == Kind.WEBHOOK || kind == Kind.STDOUT
        ? Transcript.withoutRepeats(records())
        : new Transcript(records());
  }

  /** What the consumer holds, in canonical form and order. */
  public List<String> rows() {
    return kind == Kind.TABLE
        ? Transcript.answer(target, "TABLE " + query + "_rows")
        : transcript().rows();
  }

  @Override
  public void close() {
    if (kind == Kind.KAFKA) {
      TestBroker.deleteTopic(topic());
    }
    if (server != null) {
      server.stop(0);
    }
  }
}
