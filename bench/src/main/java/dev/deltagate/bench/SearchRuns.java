package dev.deltagate.bench;

import dev.deltagate.client.postgres.Sql;
import dev.deltagate.sandbox.LocalPostgres;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.SQLException;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.Callable;
import org.apache.flink.util.FileUtils;

/**
 * Measures {@code ./deltagate run} into a search engine, in turn with a client that sends the same
 * documents straight to a second index of that engine.
 */
final class SearchRuns {
  private static final String OURS = "ours";
  private static final String DIRECT = "direct";
  private static final String RATE = "documents/s";
  private static final String SHARE = "share of the bulk rate";
  private static final String ENGINE_CPU = "the engine's CPU seconds";
  private static final int ROWS_PER_TRANSACTION = 100;
  private static final int PROBES = 11;
  private static final Duration PATIENCE = Duration.ofMinutes(5);

  private static final String QUERY =
      "SELECT t.id, t.title, t.body, a.name AS agent FROM tickets t JOIN agents a ON a.id = t.agent_id";
  private static final String PIPELINE =
      """
      pipeline: {name: search, state: state}
      sources: {db: {url: "%s"}}
      queries:
        tickets:
          sql: %s
          sink: {type: %s, url: "%s", index: %s}
      """;

  /** Titles of 5 words and bodies of 30, from 10,000 words of which a few are common. */
  private static final String BACKLOG =
      """
      DO $$ BEGIN FOR low IN %d..%d BY %d LOOP
        INSERT INTO tickets SELECT n, array_to_string(words[:5], ' '), array_to_string(words[6:], ' '), n %% 100
        FROM generate_series(low, low + %3$d - 1) n, LATERAL (
          SELECT array_agg(translate(left(md5(floor(10000 ^ random())::text), 6), '0123456789', 'ghiklmnopr')) AS words
          FROM generate_series(n, n + 34)) text;
        COMMIT;
      END LOOP; END $$
      """;

  private final String type;
  private final SearchEngine engine;
  private final Arena arena;
  private final Figures.Series ours;
  private final Figures.Series direct;
  private final Random random = new Random(1);
  private int rows;

  private SearchRuns(String type, SearchEngine engine, Arena arena, Figures figures) {
    this.type = type;
    this.engine = engine;
    this.arena = arena;
    this.ours = figures.of(type, "Deltagate");
    this.direct = figures.of(type, "its own bulk API");
  }

  /** Returns the median, over the rounds, of Deltagate's rate as a share of the engine's own. */
  static double measure(String type, LocalPostgres server, Figures figures, Options options)
      throws Exception {
    List<Table> tables =
        List.of(
            new Table("agents", "id int, name varchar"),
            new Table("tickets", "id int, title varchar, body varchar, agent_id int"));
    String fill = "INSERT INTO agents SELECT n, 'agent ' || n FROM generate_series(0, 99) n";
    Path folder = Files.createTempDirectory("deltagate-bench");
    try (SearchEngine engine = new SearchEngine(type);
        Arena arena = new Arena(server, Workload.of(type, tables, fill, "", "", List.of(), 0))) {
      Path file =
          Files.writeString(
              folder.resolve("pipeline.yaml"),
              PIPELINE.formatted(arena.url(), QUERY, type, engine.url(), OURS));
      Process run =
          new ProcessBuilder(
                  System.getProperty("deltagate.home") + "/deltagate", "run", file.toString())
              .inheritIO()
              .start();
      try {
        // Either engine then takes ten seconds or more. A shorter round times mostly the JVMs'
        // warm-up.
        int transactions = type.equals("meilisearch") ? 500 : 2000;
        int backlog = ROWS_PER_TRANSACTION * (int) Math.max(1, transactions * options.size);
        return new SearchRuns(type, engine, arena, figures).compare(run, backlog, options.runs);
      } finally {
        run.destroyForcibly().onExit().join();
      }
    } finally {
      FileUtils.deleteDirectoryQuietly(folder.toFile());
    }
  }

  /** The first round warms both sides up, and does not count. */
  private double compare(Process run, int backlog, int runs) throws Exception {
    await(() -> engine.exists(OURS));
    for (int round = 0; round <= runs; round++) {
      Arena.run(List.of("kill", "-STOP", Long.toString(run.pid())));
      arena.execute(BACKLOG.formatted(rows + 1, rows + backlog, ROWS_PER_TRANSACTION));
      List<byte[]> requests = engine.requests(documentsAfter(rows));
      rows += backlog;
      double cpuBefore = engine.cpuSeconds();
      Duration runCpuBefore = run.info().totalCpuDuration().orElseThrow();
      Arena.run(List.of("kill", "-CONT", Long.toString(run.pid())));
      long start = System.nanoTime();
      await(() -> engine.hasAll(OURS, rows));
      double ourSeconds = secondsSince(start);
      double cpuBetween = engine.cpuSeconds();
      Duration runCpu = run.info().totalCpuDuration().orElseThrow().minus(runCpuBefore);

      start = System.nanoTime();
      engine.load(DIRECT, requests);
      await(() -> engine.hasAll(DIRECT, rows));
      double directSeconds = secondsSince(start);
      if (round > 0) {
        ours.add(RATE, backlog / ourSeconds);
        direct.add(RATE, backlog / directSeconds);
        ours.add(SHARE, directSeconds / ourSeconds);
        ours.add("CPU seconds", runCpu.toMillis() / 1000.0);
        ours.add(ENGINE_CPU, cpuBetween - cpuBefore);
        direct.add(ENGINE_CPU, engine.cpuSeconds() - cpuBetween);
      }
    }
    probe();
    return ours.median(SHARE);
  }

  private Map<String, String> documentsAfter(int id) throws SQLException {
    Map<String, String> documents = new LinkedHashMap<>();
    Sql.list(
            arena.connection,
            "SELECT q.id, row_to_json(q) FROM (" + QUERY + ") q WHERE q.id > " + id + " ORDER BY 1",
            row -> Map.entry(row.getString(1), row.getString(2)))
        .forEach(document -> documents.put(document.getKey(), document.getValue()));
    return documents;
  }

  /** Each probe starts at a random time, since an index may refresh at fixed ones. */
  private void probe() throws Exception {
    for (int i = 0; i < PROBES; i++) {
      String word = "probe" + type + (char) ('a' + i);
      Thread.sleep(random.nextInt(1000));
      arena.execute("INSERT INTO tickets VALUES (%d, '%s', '', 0)".formatted(++rows, word));
      long start = System.nanoTime();
      await(() -> engine.finds(OURS, word));
      ours.add("ms until searchable", 1000 * secondsSince(start));

      List<byte[]> request = engine.requests(documentsAfter(rows - 1));
      Thread.sleep(random.nextInt(1000));
      start = System.nanoTime();
      engine.load(DIRECT, request);
      await(() -> engine.finds(DIRECT, word));
      direct.add("ms until searchable", 1000 * secondsSince(start));
    }
  }

  /** Polls less often the longer it waits, so that polling takes little from the engine. */
  private static void await(Callable<Boolean> condition) throws Exception {
    long start = System.nanoTime();
    while (!condition.call()) {
      if (secondsSince(start) > PATIENCE.toSeconds()) {
        throw new IOException(
            "the index is still incomplete after " + PATIENCE.toMinutes() + " minutes");
      }
      Thread.sleep(Math.min(50, 5 + Math.round(secondsSince(start) * 20)));
    }
  }

  private static double secondsSince(long startNanos) {
    return (System.nanoTime() - startNanos) / 1e9;
  }
}
