package dev.deltagate.bench;

import dev.deltagate.sandbox.LocalPostgres;
import dev.deltagate.savepoint.StateFolder;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.SQLException;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.TimeUnit;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.flink.util.FileUtils;

/** Measures whole {@code ./deltagate run --until now} commands: start-up, and the size runs. */
final class Commands {
  private static final String PIPELINE =
      """
      pipeline: {name: size, state: state}
      sources: {db: {url: "%s"}}
      queries:
        joined:
          sql: SELECT r.id, r.value, g.name FROM readings r JOIN gauges g ON g.id = r.gauge_id
          sink: {type: file, path: out}
      """;

  private final LocalPostgres server;
  private final Figures figures;
  private final Path folder = Files.createTempDirectory("deltagate-bench");

  Commands(LocalPostgres server, Figures figures) throws IOException {
    this.server = server;
    this.figures = figures;
  }

  void startUp(int runs) throws Exception {
    Arena arena = arena(1000);
    try (arena) {
      run(figures.of("start-up", "first run"), 1000, "");
      for (int run = 0; run < runs; run++) {
        run(figures.of("start-up", "nothing to do"), 0, "");
      }
    } finally {
      FileUtils.deleteDirectoryQuietly(folder.toFile());
    }
  }

  /** A tenth of the readings belong to gauge 0. */
  void sizes(double size) throws Exception {
    int rows = 10 * (int) Math.max(1, 1_000_000 * size);
    try (Arena arena = arena(rows)) {
      runInSmallHeap("snapshot", rows);
      arena.execute("UPDATE gauges SET name = 'renamed' WHERE id = 0");
      runInSmallHeap("fan-out", rows / 10);
      arena.execute("UPDATE readings SET value = value + 1 WHERE id <= " + rows / 2);
      runInSmallHeap("transaction", rows / 2);
    } finally {
      FileUtils.deleteDirectoryQuietly(folder.toFile());
    }
  }

  private void runInSmallHeap(String what, int rows) throws IOException, InterruptedException {
    run(figures.of("size", String.format(Locale.ROOT, "%,d-row %s", rows, what)), rows, "-Xmx512m");
  }

  private Arena arena(int rows) throws SQLException, IOException {
    String fill =
        "ALTER TABLE readings REPLICA IDENTITY DEFAULT; INSERT INTO gauges SELECT n, 'gauge ' || n FROM generate_series(0, 9999) n;"
            + "INSERT INTO readings SELECT n, CASE WHEN n % 10 = 0 THEN 0 ELSE 1 + n / 1001 END, n % 977 FROM generate_series(1, "
            + rows
            + ") n";
    List<Table> tables =
        List.of(
            new Table("gauges", "id int, name varchar"),
            new Table("readings", "id int, gauge_id int, value int"));
    Arena arena = new Arena(server, Workload.of("size", tables, fill, "", "", List.of(), 0));
    Files.writeString(folder.resolve("pipeline.yaml"), PIPELINE.formatted(arena.url()));
    return arena;
  }

  private void run(Figures.Series series, long events, String heap)
      throws IOException, InterruptedException {
    ProcessBuilder command =
        new ProcessBuilder(
                System.getProperty("deltagate.home") + "/deltagate",
                "run",
                folder.resolve("pipeline.yaml").toString(),
                "--until",
                "now")
            .inheritIO();
    command
        .environment()
        .put(
            "DELTAGATE_JAVA_OPTS",
            heap + " " + System.getenv().getOrDefault("BENCH_JAVA_OPTS", ""));
    CheckpointGaps gaps = new CheckpointGaps(folder.resolve("state/checkpoints"));
    long start = System.nanoTime();
    Process process = command.start();
    long peakKilobytes = 0;
    while (!process.waitFor(100, TimeUnit.MILLISECONDS)) {
      peakKilobytes = Math.max(peakKilobytes, peakKilobytes(process));
      gaps.look();
    }
    gaps.look();
    series.add("seconds", (System.nanoTime() - start) / 1e9);
    long lines = takeLines();
    if (process.exitValue() != 0 || lines != (events == 0 ? 0 : events + 1)) {
      throw new IOException(
          "the run exited "
              + process.exitValue()
              + " with "
              + lines
              + " records, for "
              + events
              + " events");
    }
    series.add("peak resident MB", peakKilobytes / 1000.0);
    gaps.report(series);
    series.add(
        "state MB",
        new StateFolder(folder.resolve("state").toString()).latest().orElseThrow().sizeBytes()
            / 1e6);
  }

  private long takeLines() throws IOException {
    long lines = 0;
    for (Path part : CheckpointFolder.entries(folder.resolve("out")).toList()) {
      try (Stream<String> records = Files.lines(part)) {
        lines += records.count();
      }
      Files.delete(part);
    }
    return lines;
  }

  /** Linux's high-water mark of the process's resident memory, or 0. */
  private static long peakKilobytes(Process process) {
    try {
      Matcher peak =
          Pattern.compile("VmHWM:\\s*(\\d+)")
              .matcher(Files.readString(Path.of("/proc", String.valueOf(process.pid()), "status")));
      return peak.find() ? Long.parseLong(peak.group(1)) : 0;
    } catch (IOException e) {
      return 0;
    }
  }
}
