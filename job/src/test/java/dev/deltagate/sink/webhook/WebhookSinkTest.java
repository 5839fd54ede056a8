package dev.deltagate.sink.webhook;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;

import com.fasterxml.jackson.databind.JsonNode;
import com.standardwebhooks.Webhook;
import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import dev.deltagate.testing.Library;
import dev.deltagate.testing.SinkCase;
import dev.deltagate.testing.Transcript;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.http.HttpHeaders;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.Base64;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Queue;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.LinkedBlockingQueue;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class WebhookSinkTest extends SinkCase {
  private static final String SECRET =
      "whsec_" + Base64.getEncoder().encodeToString(new byte[] {1, 2, 3, 4, 5, 6, 7, 8});
  private static final int NO_ANSWER = 0;

  private final List<Request> requests = new CopyOnWriteArrayList<>();
  private final Queue<Integer> statuses = new LinkedBlockingQueue<>();
  private HttpServer server;

  private record Request(HttpHeaders headers, String body, int status) {
    String id() {
      return headers.firstValue("webhook-id").orElseThrow();
    }
  }

  @BeforeEach
  void listen() throws IOException {
    server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
    server.createContext("/hook", this::answer);
    server.start();
    Files.writeString(project.resolve("token"), "Bearer sesame\n");
    query(
        "joined",
        Library.JOINED,
        "type",
        "webhook",
        "url",
        "http://127.0.0.1:" + server.getAddress().getPort() + "/hook",
        "secret",
        SECRET,
        "timeout",
        "2s",
        "max-records",
        "4");
    project.set("queries/joined/sink/headers", "authorization-file", "token");
  }

  @AfterEach
  void stopListening() {
    server.stop(0);
  }

  private void answer(HttpExchange exchange) throws IOException {
    int status = Objects.requireNonNullElse(statuses.poll(), 204);
    String body = new String(exchange.getRequestBody().readAllBytes(), StandardCharsets.UTF_8);
    requests.add(
        new Request(
            HttpHeaders.of(exchange.getRequestHeaders(), (name, value) -> true), body, status));
    if (status != NO_ANSWER) {
      exchange.getResponseHeaders().add("Retry-After", status == 429 ? "1" : "soon");
      exchange.sendResponseHeaders(status, -1);
      exchange.close();
    }
  }

  /** What a receiver has that drops the requests whose id it has accepted before. */
  private Transcript received() {
    Map<String, String> bodies = new LinkedHashMap<>();
    for (Request request : requests) {
      assertThatCode(() -> new Webhook(SECRET).verify(request.body, request.headers.map()))
          .doesNotThrowAnyException();
      assertThat(request.headers.firstValue("authorization")).contains("Bearer sesame");
      if (request.status == 204) {
        assertThat(bodies.computeIfAbsent(request.id(), id -> request.body))
            .isEqualTo(request.body);
      }
    }
    List<JsonNode> records = new ArrayList<>();
    for (String body : bodies.values()) {
      JsonNode part = Transcript.parse(body).get("records");
      assertThat(part.size()).isBetween(1, 4);
      assertThat(Transcript.parse(body).get("last").asBoolean())
          .isEqualTo(part.get(part.size() - 1).has("events"));
      part.forEach(records::add);
    }
    return new Transcript(records);
  }

  @Test
  void signedRequestsCarryEveryBatchInOrderThroughKills() throws IOException {
    killUnderLoad(requests::size);

    oracle.assertExact("joined", received());
  }

  @Test
  void aFailingEndpointGetsTheSameRequestUntilItAccepts() throws Exception {
    statuses.addAll(List.of(500, 429, NO_ANSWER, 302, 404));

    assertThat(project.spawn("--until", "now").waitFor()).isZero();

    assertThat(Files.readString(project.resolve("stderr")))
        .contains("answered 500", "again in 1000 ms", "no answer within")
        .doesNotContain("/hook");

    assertThat(requests.subList(0, 6)).extracting(Request::id).containsOnly(requests.get(0).id());
    oracle.assertExact("joined", received());
  }

  @Test
  void goneStopsTheJobAndDropsNothing() {
    statuses.add(410);

    project.command("run", "--until", "now").failed(1, "410 Gone");
    project.catchUp();

    oracle.assertExact("joined", received());
  }
}
