package dev.deltagate.deployment;

import static org.assertj.core.api.Assertions.assertThat;

import com.sun.net.httpserver.HttpServer;
import dev.deltagate.api.Pipeline;
import dev.deltagate.api.Run;
import dev.deltagate.testing.Library;
import dev.deltagate.testing.Project;
import dev.deltagate.testing.TestDatabase;
import java.io.IOException;
import java.io.InputStream;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URI;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class MetricsTest {
  private static String read(String url) throws IOException {
    try (InputStream page = URI.create(url).toURL().openStream()) {
      return new String(page.readAllBytes(), StandardCharsets.UTF_8);
    }
  }

  private static double sum(String page, String metric, String labels) {
    List<String> lines =
        page.lines()
            .filter(
                line ->
                    line.startsWith("flink_taskmanager_job_task_operator_" + metric + "{")
                        && line.contains(labels))
            .toList();
    assertThat(lines).as(metric).isNotEmpty();
    return lines.stream()
        .mapToDouble(line -> Double.parseDouble(line.substring(line.lastIndexOf(' '))))
        .sum();
  }

  @Test
  void prometheusAndTheWebUiShowThePipeline(@TempDir Path folder) throws IOException {
    int metrics = FlinkProcesses.freePort();
    int ui = FlinkProcesses.freePort();
    HttpServer refusing =
        HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
    AtomicInteger requests = new AtomicInteger();
    refusing.createContext(
        "/",
        exchange -> {
          exchange.sendResponseHeaders(requests.getAndIncrement() == 0 ? 503 : 204, -1);
          exchange.close();
        });
    refusing.start();
    try (TestDatabase database = Library.create()) {
      Project project =
          new Project(folder, database)
              .query("ratio", "SELECT id, 1 / fee FROM loans")
              .query("names", "SELECT id, name FROM members");
      Pipeline pipeline =
          Pipeline.load(project.file())
              .webUi(ui)
              .flinkOption(
                  "metrics.reporter.prometheus.factory.class",
                  "org.apache.flink.metrics.prometheus.PrometheusReporterFactory")
              .flinkOption("metrics.reporter.prometheus.port", String.valueOf(metrics));
      pipeline
          .query("names")
          .sink(
              Map.of(
                  "type", "webhook", "url", "http://127.0.0.1:" + refusing.getAddress().getPort()));
      Run run = pipeline.start();
      try (run) {
        project.awaitBatches("names", 1);
        database.commit(
            "UPDATE loans SET fee = 0 WHERE id = 1; UPDATE members SET name = 'x' WHERE id < 3");
        project.awaitBatches("names", 2);
        Project.awaitThat(() -> project.records("ratio").toString().contains("division by zero"));

        String page = read("http://127.0.0.1:" + metrics);
        assertThat(sum(page, "deltagate_gateOpen", "")).isEqualTo(1);
        assertThat(sum(page, "deltagate_source_snapshotRows", "source=\"db\"")).isEqualTo(38);
        assertThat(sum(page, "deltagate_source_snapshotRunning", "")).isZero();
        assertThat(sum(page, "deltagate_source_changes", "")).isEqualTo(3);
        assertThat(sum(page, "deltagate_source_lagSeconds", "")).isNotNegative();
        assertThat(sum(page, "deltagate_query_type_events", "type=\"update\"")).isEqualTo(2);
        assertThat(sum(page, "deltagate_query_type_events", "query=\"names\"")).isEqualTo(10);
        assertThat(sum(page, "deltagate_queriesInError", "")).isEqualTo(1);
        assertThat(sum(page, "sinkRetries", "")).isEqualTo(1);
        assertThat(sum(page, "lagBytes", "")).isNotNegative();
        assertThat(sum(page, "walHeldBytes", "")).isNotNegative();
        assertThat(read("http://127.0.0.1:" + ui)).contains("Flink");
      }
    } finally {
      refusing.stop(0);
    }
  }
}
