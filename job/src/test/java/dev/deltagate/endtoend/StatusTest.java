package dev.deltagate.endtoend;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.fasterxml.jackson.databind.JsonNode;
import com.sun.net.httpserver.HttpServer;
import dev.deltagate.model.cursor.Lsn;
import dev.deltagate.testing.Project;
import dev.deltagate.testing.Transcript;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** What {@code status} says of a pipeline that is well, broken, killed and stopped. */
class StatusTest extends LibraryCase {
  private volatile int answer = 200;

  private String awaitStatus(String part) {
    return await()
        .atMost(Duration.ofMinutes(2))
        .pollInSameThread()
        .until(() -> project.command("status").succeeded().out(), out -> out.contains(part));
  }

  private void awaitHealthy() {
    Project.awaitThat(() -> project.command("status", "--check").status() == 0);
  }

  @Test
  void itNamesWhatIsWrongAndWhyTheLastRunEnded() throws Exception {
    HttpServer server =
        HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
    server.createContext(
        "/",
        exchange -> {
          byte[] body =
              ("no such\n\033[31mfield" + "!".repeat(5000)).getBytes(StandardCharsets.UTF_8);
          exchange.sendResponseHeaders(answer, body.length);
          try (exchange) {
            exchange.getResponseBody().write(body);
          }
        });
    server.start();
    try {
      project.query("ratio", "SELECT id, 1 / (fee - 99) AS ratio FROM loans");
      project.sink(
          "joined",
          Map.of(
              "type",
              "webhook",
              "url",
              "http://127.0.0.1:" + server.getAddress().getPort() + "/hook"));
      project.command("status", "--check").failed(1, "not running");
      Process process = project.spawn();
      project.awaitBatches("joined", 1);
      Project.awaitThat(
          () -> !project.command("status").out().matches("(?s).*(no cursor|spool).*"));
      awaitHealthy();

      answer = 422;
      String refused = oracle.commit("UPDATE loans SET fee = 50 WHERE id = 1");
      assertThat(awaitStatus("running, but not healthy"))
          .contains(
              "of query joined: failing",
              "record db=" + refused + ":0",
              "answered 422 \"no such [31mfield!")
          .doesNotContain("!".repeat(200), "/hook");
      project.command("status", "--check").failed(1, "query joined, sink webhook");
      JsonNode failing =
          Transcript.parse(project.command("status", "--json").out())
              .findParents("failing")
              .stream()
              .filter(sink -> sink.get("failing").asBoolean())
              .findAny()
              .orElseThrow();
      assertThat(Lsn.parse(failing.at("/cursors/db").asText())).isLessThan(Lsn.parse(refused));
      assertThat(failing.get("backlogBytes").asLong()).isPositive();
      answer = 200;
      awaitHealthy();
      assertThat(project.command("status").out()).startsWith("running\n").contains("last error");

      oracle.commit("UPDATE loans SET fee = 99 WHERE id = 2");
      assertThat(awaitStatus("division by zero")).contains("loans.id=2");
      project.command("status", "--check").failed(1, "query ratio is in error");

      process.destroyForcibly().onExit().join();
      assertThat(project.command("status").out()).contains("not running", "it was killed");
      project.command("run", "--until", "now").failed(1, "division by zero");
      assertThat(project.command("status").out()).contains("it failed: query ratio is in error");
    } finally {
      server.stop(0);
    }
  }
}
