package dev.deltagate.endtoend.deployment;

import static org.assertj.core.api.Assertions.assertThat;

import com.sun.net.httpserver.HttpServer;
import dev.deltagate.api.Pipeline;
import dev.deltagate.api.Run;
import dev.deltagate.model.cursor.Lsn;
import dev.deltagate.sandbox.Ports;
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
import java.util.concurrent.Semaphore;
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
    int metrics = Ports.reserve();
    int flinksOwn = Ports.reserve();
    int ui = Ports.reserve();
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
                  "metrics.reporter.stock.factory.class",
                  "org.apache.flink.metrics.prometheus.PrometheusReporterFactory")
              .flinkOption("metrics.reporter.stock.port", String.valueOf(flinksOwn))
              .flinkOption(
                  "metrics.reporter.prometheus.factory.class",
                  "dev.deltagate.flink.PrometheusFactory")
              .flinkOption("metrics.reporter.prometheus.port", String.valueOf(metrics));
      pipeline
          .query("names")
          .sink(
              Map.of(
                  "type", "webhook", "url", "http://127.0.0.1:" + refusing.getAddress().getPort()));
      Semaphore blocked = new Semaphore(1);
      pipeline.source("db", Map.of("url", database.url(), "retain", "1h"));
      pipeline
          .query("remarks", "SELECT id, remark FROM loans")
          .onBatch(
              batch -> {
                blocked.acquireUninterruptibly();
                blocked.release();
              });
      Run run = pipeline.start();
      try (run) {
        project.awaitBatches("names", 1);
        database.commit(
            "UPDATE loans SET fee = 0 WHERE id = 1; UPDATE members SET name = 'x' WHERE id < 3");
        project.awaitBatches("names", 2);
        Project.awaitThat(() -> project.records("ratio").toString().contains("division by zero"));

        Project.awaitThat(() -> requests.get() > 1);

        String page = read("http://127.0.0.1:" + metrics);
        assertThat(sum(page, "deltagate_gateOpen", "")).isEqualTo(1);
        assertThat(sum(read("http://127.0.0.1:" + flinksOwn), "deltagate_gateOpen", ""))
            .isEqualTo(1);
        assertThat(sum(page, "deltagate_source_snapshotRows", "source=\"db\"")).isEqualTo(38);
        assertThat(sum(page, "deltagate_source_snapshotRunning", "")).isZero();
        assertThat(sum(page, "deltagate_source_changes", "")).isEqualTo(3);

        assertThat(sum(page, "deltagate_query_type_events", "type=\"update\"")).isEqualTo(2);
        assertThat(sum(page, "deltagate_query_type_events", "query=\"names\"")).isEqualTo(10);
        assertThat(sum(page, "deltagate_queriesInError", "")).isEqualTo(1);
        assertThat(sum(page, "sinkRetries", "")).isEqualTo(1);
        Project.awaitThat(() -> sum(read("http://127.0.0.1:" + metrics), "spoolBytes", "") == 0);
        assertLagShows(database, "http://127.0.0.1:" + metrics, blocked);
        assertThat(read("http://127.0.0.1:" + ui)).contains("Flink");
      }
    } finally {
      refusing.stop(0);
    }
  }

  /** Holds a handler up until the source is behind, and lets it catch up again. */
  private static void assertLagShows(TestDatabase database, String url, Semaphore handler)
      throws IOException {
    long start = Lsn.parse(database.value("SELECT pg_current_wal_lsn()"));
    long written;
    handler.acquireUninterruptibly();
    try {
      for (int i = 0; i < 40; i++) {
        database.execute("UPDATE loans SET remark = repeat(md5(random()::text), 2000)");
      }
      written =
          database
                  .commit("SELECT pg_logical_emit_message(true, 'filler', repeat('x', 4000000))")
                  .cursor()
              - start;
      Project.awaitThat(() -> sum(read(url), "lagBytes", "") >= 4_000_000);
      assertThat(sum(read(url), "lagBytes", "")).isLessThan(written + 1e6);
    } finally {
      handler.release();
    }
    Project.awaitThat(
        () ->
            sum(read(url), "deltagate_source_lagSeconds", "") == 0
                && sum(read(url), "lagBytes", "") < 1_000_000);
    double held =
        Double.parseDouble(
            database.value(
                "SELECT pg_current_wal_lsn() - restart_lsn FROM pg_replication_slots WHERE database = current_database() AND plugin = 'pgoutput'"));
    assertThat(sum(read(url), "walHeldBytes", "")).isBetween((double) written, held);
  }
}
