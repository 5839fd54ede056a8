package dev.deltagate.bench;

import dev.deltagate.problem.Spelling;
import dev.deltagate.sandbox.LocalPostgres;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.logging.LogManager;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** Runs the contenders in turn on a PostgreSQL of its own. */
@Command(
    name = "bench/run",
    mixinStandardHelpOptions = true,
    description = "Measures Deltagate beside Flink SQL and pg_recvlogical. The last line is JSON.")
public final class Bench implements Callable<Integer> {
  @Parameters(
      paramLabel = "PART",
      description =
          "Any of: shop, aggregate, top-k, hot-key, bank, twenty, tpch (or one of tpch-3, tpch-5, tpch-9, tpch-13 and tpch-18), debezium, kafka, restore, two-sources, many, cluster, latency, visible, scale, clock, recursion, serving, start-up, size, opensearch, meilisearch. Default: all but the last three.")
  private List<String> named = new ArrayList<>();

  @Mixin private Options options;

  @Option(names = "--chart", paramLabel = "FILE", description = "Write the backlog rates as SVG.")
  private @Nullable Path chart;

  public static void main(String[] arguments) {
    LogManager.getLogManager().reset();
    System.exit(new CommandLine(new Bench()).execute(arguments));
  }

  @Override
  public Integer call() throws Exception {
    for (String part : named) {
      if (!Parts.names().contains(part)) {
        System.err.println(
            "there is no part \"" + part + "\"; " + Spelling.suggest(part, Parts.names()));
        return CommandLine.ExitCode.USAGE;
      }
    }
    Figures figures = new Figures();
    try (LocalPostgres server =
            LocalPostgres.start(
                "shared_buffers = 512MB",
                "max_wal_size = 16GB",
                "wal_sender_timeout = 0",
                "track_commit_timestamp = on",
                "autovacuum = off");
        Trials trials = new Trials(server, figures)) {
      Parts parts = new Parts(server, trials, figures, options);
      for (String part : options.quick ? Parts.QUICK : named.isEmpty() ? Parts.USUAL : named) {
        long start = System.nanoTime();
        parts.run(part);
        System.err.println(part + " took " + Math.round((System.nanoTime() - start) / 1e9) + " s");
      }
      if (chart != null) {
        Files.writeString(chart, Chart.draw(parts.bars()));
      }
      System.out.println(figures.table());
      System.out.println(
          parts.headlines().entrySet().stream()
              .map(figure -> "\"" + figure.getKey() + "\":" + Figures.round(figure.getValue()))
              .collect(Collectors.joining(",", "{", "}")));
      return trials.hasDeltagateFailed() ? 1 : 0;
    }
  }
}
