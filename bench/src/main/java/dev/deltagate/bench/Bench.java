package dev.deltagate.bench;

import static java.util.Objects.requireNonNull;

import dev.deltagate.sandbox.LocalPostgres;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.function.Function;
import java.util.logging.LogManager;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** Runs the contenders in turn on a PostgreSQL of its own. */
@Command(
    name = "bench/run",
    mixinStandardHelpOptions = true,
    description = "Measures Deltagate beside Flink SQL and pg_recvlogical. The last line is JSON.")
public final class Bench implements Callable<Integer> {
  private static final String OURS = "Deltagate";
  private static final String RATE = "changes/s";
  private static final String SHOP = "shop";

  @Parameters(
      paramLabel = "PART",
      description =
          "Any of: shop, aggregate, top-k, hot-key, bank, twenty, latency, visible, scale, clock, recursion, start-up, size. Default: all but size.")
  private List<String> parts = new ArrayList<>();

  @Option(names = "--quick", description = "Only shop and latency.")
  private boolean quick;

  @Option(names = "--runs", description = "Runs of each measure (default: 3).")
  private int runs = 3;

  @Option(names = "--alone", description = "Leave Flink SQL out.")
  private boolean alone;

  @Option(
      names = "--variants",
      split = ",",
      description = "Flink SQL's settings to try (default: default,mini-batch,multi-join).")
  private List<String> tried = new ArrayList<>(FlinkSqlContender.THROUGHPUT_VARIANTS);

  @Option(names = "--chart", paramLabel = "FILE", description = "Write the backlog rates as SVG.")
  private @Nullable Path chart;

  private final Figures figures = new Figures();
  private final Map<String, Double> ratios = new LinkedHashMap<>();
  private final List<Chart.Bars> bars = new ArrayList<>();
  private @Nullable ClassArchives archives;
  private boolean failed;

  private interface Steps {
    void run(Trial trial, Arena arena) throws Exception;
  }

  public static void main(String[] arguments) {
    LogManager.getLogManager().reset();
    System.exit(new CommandLine(new Bench()).execute(arguments));
  }

  @Override
  public Integer call() throws Exception {
    List<String> all =
        Stream.concat(
                Workload.NAMES.stream(),
                Stream.of("latency", "visible", "scale", "clock", "recursion", "start-up"))
            .toList();
    try (LocalPostgres server =
            LocalPostgres.start(
                "shared_buffers = 512MB",
                "max_wal_size = 16GB",
                "wal_sender_timeout = 0",
                "track_commit_timestamp = on",
                "autovacuum = off");
        ClassArchives made = new ClassArchives(server)) {
      archives = made;
      for (String part : quick ? List.of(SHOP, "latency") : parts.isEmpty() ? all : parts) {
        switch (part) {
          case "latency" -> latency(server);
          case "visible" -> visibility(server);
          case "scale" -> scale(server);
          case "clock" -> atSizes(server, Timers.NAME, List.of(1000, 1_000_000), Timers::measure);
          case "recursion" ->
              atSizes(server, Tree.NAME, List.of(100_000, 1_000_000), Tree::measure);
          case "start-up" -> new Commands(server, figures).startUp(runs);
          case "size" -> new Commands(server, figures).sizes();
          default -> throughput(server, Workload.named(part, 1));
        }
      }
    }
    if (chart != null) {
      Files.writeString(chart, Chart.draw(bars));
    }
    System.out.println(figures.table());
    System.out.println(
        ratios.entrySet().stream()
            .map(ratio -> "\"" + ratio.getKey() + "\":" + Figures.round(ratio.getValue()))
            .collect(Collectors.joining(",", "{", "}")));
    return failed ? 1 : 0;
  }

  private void throughput(LocalPostgres server, Workload workload) throws Exception {
    String name = workload.name();
    Figures.Series ours = figures.of(name, OURS);
    Figures.Series ceiling = figures.of(name, "pg_recvlogical");
    for (int run = 0; run < runs; run++) {
      trial(
          server,
          workload,
          DeltagateContender.class,
          DeltagateContender.DEFAULT,
          ours,
          (trial, arena) -> {
            arena.execute("SELECT pg_create_logical_replication_slot('ceiling', 'pgoutput')");
            trial.backlog();
            trial.close();
            ceiling.add(RATE, workload.changes() / arena.receive("ceiling"));
          });
    }
    List<Figures.Series> variants = alone ? List.of() : flinkSql(server, workload);
    double theirs =
        variants.stream()
            .mapToDouble(variant -> variant.median(RATE))
            .filter(Double::isFinite)
            .max()
            .orElse(Double.NaN);
    bars.add(new Chart.Bars(name, ours.median(RATE), theirs));
    ratios.put(
        name.equals(SHOP) ? "drainVsFlinkSql" : name + " drainVsFlinkSql",
        ours.median(RATE) / theirs);
    if (name.equals(SHOP)) {
      double snapshot =
          variants.stream()
              .mapToDouble(variant -> variant.median("snapshot s"))
              .filter(Double::isFinite)
              .min()
              .orElse(Double.NaN);
      ratios.put("drainVsRecvlogical", ours.median(RATE) / ceiling.median(RATE));
      ratios.put("snapshotVsFlinkSql", snapshot / ours.median("snapshot s"));
    }
  }

  /** Tries each variant once, then repeats the fastest unless it takes minutes. */
  private List<Figures.Series> flinkSql(LocalPostgres server, Workload workload) throws Exception {
    Function<String, Figures.Series> series =
        variant -> figures.of(workload.name(), "Flink SQL, " + variant);
    List<String> variants =
        tried.stream()
            .filter(variant -> workload.tables().size() > 1 || !variant.equals("multi-join"))
            .toList();
    for (String variant : variants) {
      trial(
          server,
          workload,
          FlinkSqlContender.class,
          variant,
          series.apply(variant),
          (trial, arena) -> trial.backlog());
    }
    Optional<String> best =
        variants.stream()
            .filter(variant -> series.apply(variant).median(RATE) > 0)
            .max(Comparator.comparingDouble(variant -> series.apply(variant).median(RATE)))
            .filter(variant -> workload.changes() / series.apply(variant).median(RATE) < 60);
    for (int run = 1; run < runs && best.isPresent(); run++) {
      trial(
          server,
          workload,
          FlinkSqlContender.class,
          best.get(),
          series.apply(best.get()),
          (trial, arena) -> trial.backlog());
    }
    return variants.stream().map(series).toList();
  }

  private void latency(LocalPostgres server) throws Exception {
    Figures.Series ours = figures.of("latency", OURS);
    Figures.Series theirs = figures.of("latency", "Flink SQL, " + FlinkSqlContender.LOW_LATENCY);
    Steps steps =
        (trial, arena) -> {
          trial.latency();
          if (!quick) {
            trial.idle();
          }
        };
    for (int run = 0; run < runs; run++) {
      trial(
          server,
          Workload.named(SHOP, 1),
          DeltagateContender.class,
          DeltagateContender.DEFAULT,
          ours,
          steps);
      if (!alone) {
        trial(
            server,
            Workload.named(SHOP, 1),
            FlinkSqlContender.class,
            FlinkSqlContender.LOW_LATENCY,
            theirs,
            steps);
      }
    }
    ratios.put(
        "latencyP50VsFlinkSql", ours.median("latency p50 ms") / theirs.median("latency p50 ms"));
  }

  private void visibility(LocalPostgres server) throws Exception {
    Figures.Series ours = figures.of("visible", OURS);
    for (int run = 0; run < runs; run++) {
      trial(
          server,
          Workload.named(SHOP, 1),
          DeltagateContender.class,
          DeltagateContender.TABLE,
          ours,
          (trial, arena) -> trial.visibility());
    }
    ratios.put("visibleP99VsCheckpointInterval", ours.median("visible p99 ms") / 1000);
  }

  private void scale(LocalPostgres server) throws Exception {
    atSizes(server, SHOP, List.of(1, 10), (trial, arena) -> trial.backlog());
    ratios.put(
        "timePerChangeAtTenTimes",
        figures.of("shop at 1", OURS).median(RATE) / figures.of("shop at 10", OURS).median(RATE));
  }

  private void atSizes(LocalPostgres server, String workload, List<Integer> sizes, Steps steps)
      throws Exception {
    for (int run = 0; run < runs; run++) {
      for (int size : sizes) {
        trial(
            server,
            Workload.named(workload, size),
            DeltagateContender.class,
            DeltagateContender.DEFAULT,
            figures.of(workload + " at " + size, OURS),
            steps);
      }
    }
  }

  private void trial(
      LocalPostgres server,
      Workload workload,
      Class<?> main,
      String variant,
      Figures.Series series,
      Steps steps)
      throws Exception {
    List<String> classes = requireNonNull(archives).options(main);
    try (Arena arena = new Arena(server, workload)) {
      long answer = arena.answer();
      long start = System.nanoTime();
      try (Trial trial =
          new Trial(arena, new Contender(main, workload, arena.url(), variant, classes), series)) {
        trial.snapshot(start, answer);
        steps.run(trial, arena);
      } catch (Contender.Failed e) {
        System.err.println(
            workload.name()
                + ", "
                + main.getSimpleName()
                + ", "
                + variant
                + " does not count: "
                + e.getMessage());
        series.add("runs that did not count", 1);
        failed |= main == DeltagateContender.class;
      }
    }
  }
}
