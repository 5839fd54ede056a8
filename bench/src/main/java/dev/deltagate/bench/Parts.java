package dev.deltagate.bench;

import dev.deltagate.sandbox.LocalPostgres;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.IntFunction;
import org.jspecify.annotations.Nullable;

/** What each part of the benchmark runs, and the headline figures that it gives. */
final class Parts {
  static final List<String> QUICK = List.of(Shop.NAME, "latency");

  /** All but {@code size}. */
  static final List<String> USUAL =
      List.of(
          Shop.NAME,
          "aggregate",
          "top-k",
          "hot-key",
          "bank",
          "twenty",
          "tpch",
          "debezium",
          "kafka",
          "restore",
          "two-sources",
          "many",
          "cluster",
          "latency",
          "visible",
          "scale",
          "clock",
          "recursion",
          "serving",
          "start-up");

  /** Flink SQL's fastest variants for the shop join, on RocksDB and on the heap. */
  private static final String[] SHOP_BEST = {"reordered+mini-batch", "heap+reordered+mini-batch"};

  private final LocalPostgres server;
  private final Trials trials;
  private final Figures figures;
  private final Options options;
  private final Shop shop;
  private final Map<String, Double> headlines = new LinkedHashMap<>();
  private final List<Chart.Bars> bars = new ArrayList<>();
  private @Nullable Tpch tpch;

  Parts(LocalPostgres server, Trials trials, Figures figures, Options options) {
    this.server = server;
    this.trials = trials;
    this.figures = figures;
    this.options = options;
    this.shop = Shop.ofSize(options.size);
  }

  /** Every name that {@link #run} takes. */
  static List<String> names() {
    List<String> names = new ArrayList<>(USUAL);
    names.addAll(List.of("size", "opensearch", "meilisearch"));
    Tpch.QUERIES.forEach(query -> names.add("tpch-" + query));
    return names;
  }

  Map<String, Double> headlines() {
    return headlines;
  }

  List<Chart.Bars> bars() {
    return bars;
  }

  void run(String part) throws Exception {
    Scenario join = Scenario.backlog(shop.join()).named(part);
    switch (part) {
      case Shop.NAME -> shop(join);
      case "aggregate" -> compare(Scenario.backlog(shop.aggregate()), SHOP_BEST);
      case "top-k" -> compare(Scenario.backlog(shop.topK()), SHOP_BEST);
      case "hot-key" -> compare(Scenario.backlog(shop.hotKey()), SHOP_BEST);
      case "bank" ->
          compare(
              Scenario.backlog(Bank.workload(options.size)).measuring(Bank::measure),
              "mini-batch",
              "heap+mini-batch");
      case "twenty" -> compare(Scenario.backlog(shop.twenty()), SHOP_BEST);
      case "tpch" -> {
        for (int query : Tpch.QUERIES) {
          tpch(query);
        }
      }
      case "debezium" -> compare(join.from(DebeziumFeed::new), SHOP_BEST);
      case "kafka" -> {
        try (Broker broker = new Broker()) {
          // With mini-batch, and no state to order its upserts, Flink SQL leaves the topic wrong.
          compare(join.into(arena -> broker.newTopic(Shop.LINES)), "reordered", "heap+reordered");
        }
      }
      case "restore" -> compare(join.measuring(Parts::backlogAfterRestore), SHOP_BEST);
      case "two-sources" ->
          compare(
              Scenario.backlog(shop.overTwoDatabases()).measuring(this::backlogAndLatency),
              SHOP_BEST);
      case "many" -> many();
      case "cluster" -> cluster(join);
      case "latency" -> latency(join);
      case "visible" -> visibility(join);
      case "scale" -> scale();
      case "clock" ->
          atSizes(
              List.of(1000, 1_000_000),
              rows -> Scenario.backlog(Timers.workload(rows)).measuring(Timers::measure));
      case "recursion" ->
          atSizes(
              List.of(100_000, 1_000_000),
              nodes ->
                  Scenario.backlog(Tree.workload(nodes))
                      .measuring(trial -> Tree.measure(trial, nodes)));
      case "serving" -> new Serving(server, figures, options.size).run();
      case "start-up" -> new Commands(server, figures).startUp(options.runs);
      case "size" -> new Commands(server, figures).sizes(options.size);
      case "opensearch", "meilisearch" ->
          headlines.put(part + "VsBulkApi", SearchRuns.measure(part, server, figures, options));
      default -> tpch(Integer.parseInt(part.substring("tpch-".length())));
    }
  }

  /** Each of Flink SQL's measures is the best that any variant on that backend has. */
  private void shop(Scenario join) throws Exception {
    Figures.Series ceiling = figures.of(join.name(), "pg_recvlogical");
    Comparison result =
        Comparison.run(
            trials,
            join.measuring(trial -> backlogAndCeiling(trial, ceiling)),
            options.variants(
                "default",
                "reordered",
                "reordered+mini-batch",
                "heap+reordered",
                "heap+reordered+mini-batch"),
            options.shopRuns());
    addBars(join, result);
    Figures.Series ours = result.ours();
    Comparison.Backend rocksDb = result.rocksDb();
    headlines.put("drainVsFlinkSql", result.drainOver(rocksDb));
    headlines.put("drainVsFlinkSqlHeap", result.drainOver(result.heap()));
    headlines.put("drainVsRecvlogical", ours.median(Trial.RATE) / ceiling.median(Trial.RATE));
    headlines.put(
        "snapshotVsFlinkSql", rocksDb.least(Trial.SNAPSHOT) / ours.median(Trial.SNAPSHOT));
    headlines.put(
        "snapshotVsFlinkSqlHeap",
        result.heap().least(Trial.SNAPSHOT) / ours.median(Trial.SNAPSHOT));
    headlines.put(
        "cpuVsFlinkSql", rocksDb.least(Trial.BACKLOG_CPU) / ours.median(Trial.BACKLOG_CPU));
    headlines.put("stateVsFlinkSql", ours.median(Trial.STATE) / rocksDb.least(Trial.STATE));
    headlines.put("serialCpuShare", ours.median(CpuProfile.SERIAL_SHARE));
  }

  /** After each of our backlogs, {@code pg_recvlogical} reads the same one. */
  private static void backlogAndCeiling(Trial trial, Figures.Series ceiling) throws Exception {
    if (trial.entrant instanceof Entrant.FlinkSql) {
      trial.backlog();
      return;
    }
    long changes = trial.arena.workload.changes();
    trial.arena.execute("SELECT pg_create_logical_replication_slot('ceiling', 'pgoutput')");
    trial.backlog().project(trial.figures, changes);
    trial.dismiss();
    ceiling.add(Trial.RATE, changes / trial.arena.receive("ceiling"));
  }

  private static void backlogAfterRestore(Trial trial) throws Exception {
    trial.restore();
    trial.backlog();
  }

  /** Few probes, since each of ours waits for a checkpoint. */
  private void backlogAndLatency(Trial trial) throws Exception {
    trial.backlog();
    new Probes(shop).latency(trial, 1, 7);
  }

  private void tpch(int query) throws Exception {
    if (tpch == null) {
      tpch = new Tpch(options.size);
    }
    compare(Scenario.backlog(tpch.workload(query)), "mini-batch", "heap+mini-batch");
  }

  private void compare(Scenario scenario, String... variants) throws Exception {
    Comparison result = Comparison.run(trials, scenario, options.variants(variants), options.runs);
    addBars(scenario, result);
    headlines.put(scenario.name() + " drainVsFlinkSql", result.drainOver(result.rocksDb()));
    headlines.put(scenario.name() + " drainVsFlinkSqlHeap", result.drainOver(result.heap()));
  }

  private void addBars(Scenario scenario, Comparison result) {
    bars.add(
        new Chart.Bars(
            scenario.name(),
            result.ours().median(Trial.RATE),
            result.rocksDb().ofFastest(Trial.RATE),
            result.heap().ofFastest(Trial.RATE)));
  }

  /**
   * The first backlog is not measured, so that the compiler's work does not hide the difference.
   */
  private void many() throws Exception {
    for (ManyQueries layout : ManyQueries.values()) {
      String name = "many, " + layout.label();
      List<Figures.Series> measured =
          atSizes(
              List.of(1, ManyQueries.TENANTS),
              queries ->
                  Scenario.backlog(layout.workload(queries, options.size))
                      .named(name)
                      .into(arena -> new Assignment.ResultFiles())
                      .measuring(
                          trial -> {
                            trial.warmUp();
                            trial.backlog();
                          }));
      Figures.Series all = measured.get(1);
      headlines.put(name + " threads", all.median(Trial.THREADS));
      headlines.put(
          name + " cpuVsAlone",
          all.median(Trial.BACKLOG_CPU) / measured.get(0).median(Trial.BACKLOG_CPU));
    }
  }

  private void cluster(Scenario join) throws Exception {
    Figures.Series ours = trials.repeat(options.runs, join, new Entrant.Cluster());
    headlines.put("cluster changesPerSecond", ours.median(Trial.RATE));
  }

  /** A quick run measures idling only once, and only Deltagate's. */
  private void latency(Scenario join) throws Exception {
    Entrant flinkSql = new Entrant.FlinkSql(Variant.named("reordered+low-latency"));
    Scenario busy = join.measuring(trial -> new Probes(shop).latency(trial, 300, 300));
    Scenario thenIdle =
        join.measuring(
            trial -> {
              busy.steps().run(trial);
              trial.idle();
            });
    for (int run = 0; run < options.runs; run++) {
      trials.run(options.quick && run > 0 ? busy : thenIdle, new Entrant.Deltagate());
      if (!options.alone) {
        trials.run(options.quick ? busy : thenIdle, flinkSql);
      }
    }
    Figures.Series ours = figures.of(join.name(), new Entrant.Deltagate().label());
    Figures.Series theirs = figures.of(join.name(), flinkSql.label());
    headlines.put(
        "latencyP50VsFlinkSql", ours.median(Probes.LATENCY) / theirs.median(Probes.LATENCY));
    headlines.put("idleCorePercent", ours.median(Trial.IDLE));
  }

  private void visibility(Scenario join) throws Exception {
    Scenario scenario =
        join.into(arena -> new Assignment.ResultTable(arena.url()))
            .measuring(new Probes(shop)::visibility);
    Figures.Series ours = trials.repeat(options.runs, scenario, new Entrant.Deltagate());
    headlines.put(
        "visibleP99VsCheckpointInterval",
        ours.median(Probes.VISIBLE_P99) / Assignment.CHECKPOINT_INTERVAL.toMillis());
  }

  private void scale() throws Exception {
    List<Figures.Series> measured =
        atSizes(List.of(1, 10), factor -> Scenario.backlog(shop.times(factor).join()));
    headlines.put(
        "timePerChangeAtTenTimes",
        measured.get(0).median(Trial.RATE) / measured.get(1).median(Trial.RATE));
  }

  /** Deltagate's figures at each size. The sizes take turns, so that a slow spell hits them all. */
  private List<Figures.Series> atSizes(List<Integer> sizes, IntFunction<Scenario> scenarios)
      throws Exception {
    List<Figures.Series> measured = new ArrayList<>();
    for (int run = 0; run < options.runs; run++) {
      measured.clear();
      for (int size : sizes) {
        Scenario scenario = scenarios.apply(size);
        measured.add(
            trials.run(scenario.named(scenario.name() + " at " + size), new Entrant.Deltagate()));
      }
    }
    return measured;
  }
}
