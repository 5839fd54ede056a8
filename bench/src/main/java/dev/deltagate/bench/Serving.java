package dev.deltagate.bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.deltagate.sandbox.LocalPostgres;
import dev.deltagate.sandbox.Ports;
import java.io.IOException;
import java.io.InputStream;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;
import org.apache.commons.lang3.StringUtils;
import org.apache.flink.util.FileUtils;

/** Measures {@code ./deltagate run --serve}: filtered streams under load, and keyed reads. */
final class Serving {
  private static final int TENANTS = 2000;
  private static final int RATE = 1000;
  private static final int WARM_UP_SECONDS = 20;
  private static final int SECONDS = 30;
  private static final int READS = 10_000;
  private static final String TICKETS =
      "SELECT t.id, t.tenant, t.cost, n.name FROM tickets t JOIN tenants n ON n.id = t.tenant";
  private static final String TOTALS =
      "SELECT tenant, count(*) AS tickets, sum(cost) AS cost FROM tickets GROUP BY tenant";
  private static final String PIPELINE =
      """
      pipeline: {name: serving, state: state}
      sources: {db: {url: "%s"}}
      queries:
        tickets: {sql: "%s", skip-initial: true}
        totals: {sql: "%s", skip-initial: true}
      serve: {port: %d}
      """;

  private final LocalPostgres server;
  private final Figures figures;
  private final int rows;
  private final int port = Ports.reserve();
  private final Random random = new Random(1);

  Serving(LocalPostgres server, Figures figures, double size) throws IOException {
    this.server = server;
    this.figures = figures;
    this.rows = Math.max(TENANTS, (int) (1_000_000 * size));
  }

  void run() throws Exception {
    String fill =
        ("INSERT INTO tenants SELECT n, 'tenant ' || n FROM generate_series(0, %d - 1) n; INSERT INTO tickets SELECT n, n %% %1$d, n %% 977 FROM generate_series(0, %d - 1) n;"
                + " CREATE INDEX ON tickets (tenant); ANALYZE")
            .formatted(TENANTS, rows);
    List<Table> tables =
        List.of(
            new Table("tenants", "id int, name varchar"),
            new Table("tickets", "id int, tenant int, cost int"));
    Path folder = Files.createTempDirectory("deltagate-bench");
    try (Arena arena =
            new Arena(server, Workload.of("serving", tables, fill, "", "", List.of(), 0));
        Connection database = server.connect(arena.url().replaceFirst(".*/", ""))) {
      Path file =
          Files.writeString(
              folder.resolve("pipeline.yaml"),
              PIPELINE.formatted(arena.url(), TICKETS, TOTALS, port));
      ProcessBuilder command =
          new ProcessBuilder(
                  System.getProperty("deltagate.home") + "/deltagate", "run", file.toString())
              .redirectOutput(ProcessBuilder.Redirect.DISCARD)
              .redirectError(ProcessBuilder.Redirect.INHERIT);
      command
          .environment()
          .put(
              "DELTAGATE_JAVA_OPTS",
              "-Xmx512m " + System.getenv().getOrDefault("BENCH_JAVA_OPTS", ""));
      Process run = command.start();
      try {
        var unused = awaitRows(run, "totals/rows?where.tenant=0");
        String position = awaitRows(run, "tickets/rows?limit=1");
        long start = System.nanoTime();
        unused = awaitRows(run, "tickets/rows?where.tenant=0");
        figures
            .of("serving", "first filter on a column")
            .add("seconds to build its index", (System.nanoTime() - start) / 1e9);
        streams(run, database, position);
        unused = awaitRows(run, "tickets/rows?where.id=0");
        reads(
            "one joined row",
            "tickets/rows?where.id=",
            TICKETS + " WHERE t.id = ?",
            rows,
            database);
        reads(
            "a tenant's totals",
            "totals/rows?where.tenant=",
            TOTALS.replace("GROUP", "WHERE tenant = ? GROUP"),
            TENANTS,
            database);
      } finally {
        run.destroyForcibly().waitFor();
      }
    } finally {
      FileUtils.deleteDirectoryQuietly(folder.toFile());
    }
  }

  /** Returns their position. */
  private String awaitRows(Process run, String path) throws IOException, InterruptedException {
    while (true) {
      try {
        return StringUtils.substringBetween(get(path), "\"position\":\"", "\"");
      } catch (IOException notReady) {
        if (run.waitFor(200, TimeUnit.MILLISECONDS)) {
          throw notReady;
        }
      }
    }
  }

  private String get(String path) throws IOException {
    try (InputStream body =
        URI.create("http://127.0.0.1:" + port + "/v1/queries/" + path).toURL().openStream()) {
      return new String(body.readAllBytes(), UTF_8);
    }
  }

  private void streams(Process run, Connection database, String position) throws Exception {
    Figures.Series series = figures.of("serving", TENANTS + " filtered streams");
    write(database, WARM_UP_SECONDS / 2);
    series.add("resident MB without them", residentMegabytes(run));
    try (StreamClients clients =
        new StreamClients(
            port,
            IntStream.range(0, TENANTS)
                .mapToObj(
                    tenant ->
                        "/v1/queries/tickets/changes?after=" + position + "&where.tenant=" + tenant)
                .toList())) {
      write(database, WARM_UP_SECONDS);
      var unusedWarmUp = clients.takeLatencies((WARM_UP_SECONDS / 2 + WARM_UP_SECONDS) * RATE);
      Duration cpu = run.info().totalCpuDuration().orElseThrow();
      long start = System.nanoTime();
      write(database, SECONDS);
      double seconds = (System.nanoTime() - start) / 1e9;
      List<Double> latencies = clients.takeLatencies(SECONDS * RATE);
      series.add("transactions/s", SECONDS * RATE / seconds);
      series.add("commit to client p50 ms", Figures.quantile(latencies, 0.5));
      series.add("commit to client p99 ms", Figures.quantile(latencies, 0.99));
      series.add("resident MB", residentMegabytes(run));
      series.add(
          "% of a core",
          run.info().totalCpuDuration().orElseThrow().minus(cpu).toMillis() / 10.0 / seconds);
    }
  }

  /** Each transaction changes one ticket, and so concerns one stream. */
  private void write(Connection database, int seconds) throws SQLException {
    try (PreparedStatement update =
        database.prepareStatement("UPDATE tickets SET cost = cost + 1 WHERE id = ?")) {
      long start = System.nanoTime();
      for (long i = 0; i < (long) seconds * RATE; i++) {
        LockSupport.parkNanos(start + i * TimeUnit.SECONDS.toNanos(1) / RATE - System.nanoTime());
        update.setInt(1, random.nextInt(rows));
        update.executeUpdate();
      }
    }
  }

  /** The two take turns, each on one kept connection. The first half warms them up. */
  private void reads(String what, String path, String sql, int keys, Connection database)
      throws IOException, SQLException {
    List<Double> ours = new ArrayList<>();
    List<Double> theirs = new ArrayList<>();
    try (PreparedStatement select =
        database.prepareStatement("SELECT to_jsonb(q) FROM (" + sql + ") q")) {
      for (int i = 0; i < 2 * READS; i++) {
        int key = random.nextInt(keys);
        long start = System.nanoTime();
        String served = get(path + key);
        long middle = System.nanoTime();
        select.setInt(1, key);
        try (ResultSet result = select.executeQuery()) {
          result.next();
          theirs.add((System.nanoTime() - middle) / 1e6);
          String cost = result.getString(1).replaceFirst(".*\"cost\": (\\d+).*", "$1");
          if (!served.matches("(?s).*\"cost\":" + cost + "[,}].*")) {
            throw new IOException(
                "PostgreSQL has " + result.getString(1) + ", and the server " + served);
          }
        }
        ours.add((middle - start) / 1e6);
      }
    }
    Map.of("Deltagate", ours, "PostgreSQL", theirs)
        .forEach(
            (contender, times) ->
                figures
                    .of("read of " + what, contender)
                    .add("p50 ms", Figures.quantile(times.subList(READS, 2 * READS), 0.5)));
  }

  private static double residentMegabytes(Process process) throws IOException {
    return Long.parseLong(
            StringUtils.substringBetween(
                    Files.readString(Path.of("/proc/" + process.pid() + "/status")), "VmRSS:", "kB")
                .strip())
        / 1000.0;
  }
}
