package dev.deltagate.cli;

import dev.deltagate.api.Batch;
import dev.deltagate.api.LiveQuery;
import dev.deltagate.api.Pipeline;
import dev.deltagate.api.Run;
import dev.deltagate.client.postgres.Sql;
import dev.deltagate.model.cursor.Cursors;
import dev.deltagate.model.cursor.Lsn;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.sandbox.LocalPostgres;
import dev.deltagate.sink.stdout.StdoutSink;
import java.io.IOException;
import java.io.PrintWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.TimeUnit;
import org.apache.flink.util.FileUtils;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

@Command(
    name = "demo",
    description =
        "Runs the example shop on a throwaway PostgreSQL, shows each transaction beside its deltas, and ends.")
final class DemoCommand implements Callable<Integer> {
  private static final Duration PROGRESS_INTERVAL = Duration.ofMillis(40);
  private static final Duration TRAFFIC_INTERVAL = Duration.ofMillis(300);
  private static final String SOURCE = "shop";

  @Spec private CommandSpec command;

  @Option(
      names = "--serve",
      paramLabel = "PORT",
      arity = "0..1",
      fallbackValue = "8080",
      description =
          "Keep the shop running under steady writes, and serve its console (default port: 8080).")
  private @Nullable Integer port;

  @Option(
      names = "--example",
      paramLabel = "NAME",
      description = "With --serve: the folder in examples to run (default: shop).")
  private String name = "shop";

  private final Map<String, List<Batch>> arrived = new LinkedHashMap<>();
  private final Map<String, Long> reached = new HashMap<>();
  private volatile boolean interrupted;
  private volatile @Nullable String failure;

  @Override
  public Integer call() throws IOException, SQLException, InterruptedException {
    Path example = Path.of(System.getProperty("deltagate.home", "."), "examples", name);
    if (!Files.exists(example.resolve(port == null ? "transactions.sql" : "traffic.sql"))) {
      throw DeltagateException.invalid(
          "there is no example \"" + name + "\" for this demo",
          "use --example shop, or --serve --example live");
    }
    Pipeline shop = Pipeline.load(example.resolve("pipeline.yaml"));
    command
        .commandLine()
        .getErr()
        .println(
            "starting a throwaway PostgreSQL and the pipeline in "
                + example.resolve("pipeline.yaml").normalize());
    Path state = Files.createTempDirectory("deltagate-demo");
    Signals signals = Signals.onStop(() -> interrupted = true);
    try (signals;
        LocalPostgres server = LocalPostgres.start();
        Connection database = server.connect("postgres")) {
      Sql.execute(database, Files.readString(example.resolve("schema.sql")));
      shop.source(SOURCE, Map.of("url", server.url("postgres"))).state(state.toString());
      if (port != null) {
        serve(shop.serve(port), database, Files.readString(example.resolve("traffic.sql")));
        return 0;
      }
      shop.queries().forEach(this::listen);
      shop.onSourceError(error -> failure = error.message());
      try (Run run = shop.start()) {
        show("-- The results as they stand.", run, 0);
        for (String transaction :
            Files.readString(example.resolve("transactions.sql")).strip().split("\\R\\R", -1)) {
          Sql.execute(database, transaction);
          show(transaction, run, position(database));
        }
      }
    } finally {
      FileUtils.deleteDirectoryQuietly(state.toFile());
    }
    return 0;
  }

  private void serve(Pipeline shop, Connection database, String traffic)
      throws SQLException, InterruptedException {
    // Without a handler, the deltas would go to standard output.
    shop.queries().forEach(query -> query.onBatch(batch -> {}));
    try (Run run = shop.start()) {
      command.commandLine().getOut().println(run.address().orElseThrow());
      command
          .commandLine()
          .getErr()
          .println("open that address for the console; Ctrl-C ends the demo");
      while (!interrupted && !run.isDone()) {
        Sql.execute(database, traffic);
        TimeUnit.MILLISECONDS.sleep(TRAFFIC_INTERVAL.toMillis());
      }
      if (run.isDone()) {
        var unused = run.await();
      }
    }
  }

  private synchronized void listen(LiveQuery query) {
    List<Batch> batches = new ArrayList<>();
    arrived.put(query.name(), batches);
    query.onBatch(batch -> note(query, batch.cursors(), () -> batches.add(batch)));
    query.onProgress(PROGRESS_INTERVAL, cursors -> note(query, cursors, () -> {}));
  }

  private synchronized void note(LiveQuery query, Map<String, String> cursors, Runnable keep) {
    keep.run();
    reached.put(query.name(), Cursors.parse(cursors).get(SOURCE));
    notifyAll();
  }

  /** Prints a transaction, then its deltas once every query has passed it. */
  private synchronized void show(String transaction, Run run, long position)
      throws InterruptedException {
    while (reached.size() < arrived.size()
        || reached.values().stream().anyMatch(cursor -> Lsn.isAfter(position, cursor))) {
      if (run.isDone()) {
        run.await();
      }
      if (failure != null) {
        throw DeltagateException.failed(
            "the demo's pipeline failed: " + failure,
            "check that the temporary folder has room; else please report this");
      }
      if (interrupted) {
        return;
      }
      wait(PROGRESS_INTERVAL.toMillis());
    }
    PrintWriter out = command.commandLine().getOut();
    out.println(transaction);
    List<Batch> batches = arrived.values().stream().flatMap(List::stream).toList();
    batches.forEach(
        batch -> out.println(batch.toReadable(StdoutSink.wantsColour()).indent(4).stripTrailing()));
    out.println(batches.isEmpty() ? "    (no result changed)\n" : "");
    arrived.values().forEach(List::clear);
  }

  private static long position(Connection database) throws SQLException {
    try (Statement statement = database.createStatement();
        ResultSet result = statement.executeQuery("SELECT pg_current_wal_flush_lsn()")) {
      result.next();
      return Lsn.parse(result.getString(1));
    }
  }
}
