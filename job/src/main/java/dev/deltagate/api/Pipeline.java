package dev.deltagate.api;

import dev.deltagate.config.ConnectorTypes;
import dev.deltagate.config.CursorArguments;
import dev.deltagate.config.PipelineDefinition;
import dev.deltagate.config.PipelineFile;
import dev.deltagate.config.QueryDefinition;
import dev.deltagate.flink.FlinkSettings;
import dev.deltagate.model.cursor.Cursors;
import dev.deltagate.plan.QueryOptions;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.problem.Spelling;
import dev.deltagate.run.ClusterRun;
import dev.deltagate.run.CompiledPipeline;
import dev.deltagate.run.JobBuilder;
import dev.deltagate.run.Maintenance;
import dev.deltagate.run.RunObserver;
import dev.deltagate.run.RunPlan;
import dev.deltagate.run.RunRequest;
import dev.deltagate.serve.spec.ServeSettings;
import dev.deltagate.settings.Settings;
import dev.deltagate.sink.SinkQuery;
import dev.deltagate.source.SourceSpec;
import dev.deltagate.source.debezium.DebeziumStream;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Consumer;
import java.util.function.Function;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.jspecify.annotations.Nullable;

/**
 * Sources, and queries over them. Load one from a file or build it in code, then {@link #start} it
 * in this JVM or {@link #addTo} a Flink job of your own.
 *
 * <pre>{@code
 * Pipeline shop = Pipeline.named("shop").source("shop", Map.of("url", url));
 * shop.query("open_orders", "SELECT id, total FROM orders WHERE status = 'open'")
 *     .onEnter(event -> notifyWarehouse(event.value().getLong("id")));
 * shop.start().await();
 * }</pre>
 *
 * <p>Every failure is a {@link DeltagateException} that says what is wrong and how to fix it.
 */
public final class Pipeline {
  private final String name;
  private final Path folder;
  private final Map<String, SourceSpec> sources = new LinkedHashMap<>();
  private final Map<String, LiveQuery> queries = new LinkedHashMap<>();
  private final Map<String, String> flink = new LinkedHashMap<>();
  private final List<Consumer<SourceError>> errorHandlers = new ArrayList<>();
  private @Nullable String state;
  private int parallelism = PipelineDefinition.DEFAULT_PARALLELISM;
  private Duration checkpointInterval = PipelineDefinition.DEFAULT_CHECKPOINT_INTERVAL;
  private Duration clockInterval = PipelineDefinition.DEFAULT_CLOCK_INTERVAL;
  private long cacheBytes;
  private List<String> startAfter = List.of();
  private List<String> until = List.of();
  private @Nullable String savepoint;
  private boolean resync;
  private final Set<String> resend = new TreeSet<>();
  private int uiPort = -1;
  private @Nullable ServeSettings serve;
  private @Nullable Function<Path, Pipeline> loader;
  private RunListener listener = new RunListener() {};

  private Pipeline(String name, Path folder) {
    this.name = name;
    this.folder = folder;
  }

  /** An empty pipeline. The name also names its slots and publications. */
  public static Pipeline named(String name) {
    return new Pipeline(
        PipelineDefinition.requirePlainName("pipeline", name), Path.of("").toAbsolutePath());
  }

  /** Reads a pipeline file. */
  public static Pipeline load(Path file) {
    PipelineDefinition read = PipelineFile.read(Settings.load(file));
    Pipeline pipeline =
        new Pipeline(read.name(), read.folder()).startAfter(read.startAfter().spelled());
    pipeline.state = read.state();
    pipeline.parallelism = read.parallelism();
    pipeline.checkpointInterval = read.checkpointInterval();
    pipeline.clockInterval = read.clockInterval();
    pipeline.cacheBytes = read.cacheBytes();
    pipeline.serve = read.serve();
    pipeline.flink.putAll(read.flink());
    pipeline.sources.putAll(read.sources());
    read.queries().forEach(query -> pipeline.queries.put(query.name(), new LiveQuery(query)));
    return pipeline;
  }

  /** Adds or replaces a source, with the keys that it has in a pipeline file. */
  public Pipeline source(String sourceName, Map<String, String> settings) {
    return source(ConnectorTypes.source(name, sourceName, Settings.of(settings)));
  }

  /**
   * Adds a stream of Debezium's JSON events as a source, for {@link #addTo} on that stream's job.
   * It must begin with the initial snapshot, and have the transaction topic's records in their
   * order.
   *
   * @param settings in YAML, those of a {@code debezium} source that do not say where its events
   *     are. {@code tables} must declare the columns and the key of each table.
   */
  public Pipeline source(String sourceName, DataStream<String> events, String settings) {
    return source(
        new DebeziumStream(
            PipelineDefinition.requirePlainName("source", sourceName),
            events,
            Settings.parse(settings, folder)));
  }

  Pipeline source(SourceSpec source) {
    sources.put(source.name(), source);
    return this;
  }

  /** Adds a query. */
  public LiveQuery query(String queryName, String sql) {
    LiveQuery query =
        new LiveQuery(
            new QueryDefinition(
                queryName, sql, null, false, false, false, QueryOptions.DEFAULT, List.of()));
    if (queries.putIfAbsent(queryName, query) != null) {
      throw DeltagateException.invalid(
          "there already is a query \"" + queryName + "\"", "give each query its own name");
    }
    return query;
  }

  /** A query that the pipeline has. */
  public LiveQuery query(String queryName) {
    LiveQuery query = queries.get(queryName);
    if (query == null) {
      throw DeltagateException.invalid(
          "there is no query \"" + queryName + "\"", Spelling.suggest(queryName, queries.keySet()));
    }
    return query;
  }

  /** All of its queries. */
  public List<LiveQuery> queries() {
    return List.copyOf(queries.values());
  }

  /** Where state is kept: a folder, or a Flink file system URI. */
  public Pipeline state(String location) {
    state = location;
    return this;
  }

  /** How many workers share each join, aggregate and top-k. */
  public Pipeline parallelism(int workers) {
    parallelism = workers;
    return this;
  }

  /** How often state is saved, and the file and Kafka sinks commit. */
  public Pipeline checkpointInterval(Duration interval) {
    checkpointInterval = interval;
    return this;
  }

  /** How soon the clock moves on a quiet database, for queries that read it. */
  public Pipeline clockInterval(Duration interval) {
    clockInterval = interval;
    return this;
  }

  /** Passes an option through to Flink. */
  public Pipeline flinkOption(String option, String value) {
    flink.put(option, value);
    return this;
  }

  /** Emits only what comes after {@code LSN}, or with several sources, each {@code SOURCE=LSN}. */
  public Pipeline startAfter(String... cursors) {
    startAfter = List.of(cursors);
    return this;
  }

  /** Emits only what comes after these cursors, as {@link Batch#cursors} gave them. */
  public Pipeline startAfter(Map<String, String> cursors) {
    return startAfter(
        cursors.entrySet().stream()
            .map(cursor -> cursor.getKey() + "=" + cursor.getValue())
            .toArray(String[]::new));
  }

  /** Ends the run at {@code now}, {@code LSN}, or with several sources, each {@code SOURCE=LSN}. */
  public Pipeline until(String... ends) {
    until = List.of(ends);
    return this;
  }

  /** Starts from a savepoint rather than from the latest state. */
  public Pipeline fromSavepoint(String path) {
    savepoint = path;
    return this;
  }

  /**
   * Bridges a gap in a source's log with a new snapshot and one resync batch, rather than refuse.
   */
  public Pipeline resync() {
    resync = true;
    return this;
  }

  /**
   * Has these queries' sinks and handlers get the whole result again, as one {@link
   * Batch.Cause#RESEND} batch under new ids. It is the way out whenever a sink no longer fits the
   * state.
   */
  public Pipeline resend(String... queryNames) {
    resend.addAll(List.of(queryNames));
    return this;
  }

  /** Serves the results and the console over HTTP, with the keys of a file's {@code serve}. */
  public Pipeline serve(Map<String, String> settings) {
    serve = ServeSettings.from(Settings.of(settings));
    return this;
  }

  /** Serves them as the file says, or if it does not, on loopback and port 8080. */
  public Pipeline serve() {
    serve = Objects.requireNonNullElse(serve, ServeSettings.DEFAULT);
    return this;
  }

  /** As {@link #serve()}, on this port, or with 0 on a free one. */
  public Pipeline serve(int port) {
    serve = Objects.requireNonNullElse(serve, ServeSettings.DEFAULT).withPort(port);
    return this;
  }

  /** Serves Flink's web UI on this loopback port, or with 0 on a free one. */
  public Pipeline webUi(int port) {
    uiPort = port;
    return this;
  }

  /** Hears of each outage that the job retries, and of the error that stops it. */
  public Pipeline onSourceError(Consumer<SourceError> handler) {
    errorHandlers.add(handler);
    return this;
  }

  /** Hears warnings and the progress of snapshots. */
  public Pipeline listener(RunListener runListener) {
    listener = runListener;
    return this;
  }

  /**
   * Lets {@code deltagate reload} change the run that {@link #start} begins. {@code load} is given
   * the file, and returns the whole edited pipeline, with its handlers.
   */
  public Pipeline reloadWith(Function<Path, Pipeline> load) {
    loader = load;
    return this;
  }

  /** Runs on an embedded Flink, resuming from the state. Returns once the job is submitted. */
  public Run start() {
    return new Run(this);
  }

  /** The definition for one embedded job. Adds the handlers that it makes reachable to the list. */
  PipelineDefinition attach(List<Handlers.Attached> attached) {
    return definition(
        query -> {
          Handlers.Attached handlers =
              query.handlers().isEmpty() ? null : query.handlers().attach();
          Optional.ofNullable(handlers).ifPresent(attached::add);
          return query.definition(handlers, false);
        });
  }

  /** The pipeline that {@code deltagate reload} asks for. */
  Pipeline reloaded(Path file) {
    if (loader == null) {
      throw DeltagateException.invalid(
          "the run was started from Java, and does not take a file",
          "give its pipeline reloadWith, or call Run.reload");
    }
    return loader.apply(file);
  }

  /** Submits the pipeline as a job of its own, from a main method that a Flink cluster runs. */
  public void submit() throws Exception {
    ClusterRun.submit(withoutHandlers(Set.of()), request(), observer());
  }

  /**
   * Adds the pipeline to your own job, which must checkpoint, and whose state backend becomes
   * RocksDB. That job's checkpoints and savepoints hold the state. A job can hold one pipeline.
   *
   * @param streamed the queries whose output you want as streams
   */
  public QueryStreams addTo(StreamExecutionEnvironment environment, String... streamed) {
    Arrays.stream(streamed).forEach(this::query);
    if (!until.isEmpty() || savepoint != null) {
      throw DeltagateException.invalid(
          "until and fromSavepoint do not apply inside your own job",
          "stop and restore the job through Flink");
    }
    try (CompiledPipeline compiled = new CompiledPipeline(withoutHandlers(Set.of(streamed)))) {
      RunPlan plan =
          new RunPlan(
              compiled.check().requireNoProblems(),
              request(),
              RunPlan.receiptsBeside(environment.getConfiguration(), name).orElse(null));
      compiled.warnings().forEach(listener::warning);
      environment.configure(
          FlinkSettings.within(environment.getConfiguration(), checkpointInterval, flink));
      Map<String, SinkQuery> sinkQueries = new HashMap<>();
      compiled
          .outputs()
          .forEach(output -> sinkQueries.put(output.sinkQuery().query(), output.sinkQuery()));
      return new QueryStreams(
          new JobBuilder(plan).addTo(environment), sinkQueries, Set.copyOf(resend));
    }
  }

  /** Checks, explains, shows and drops the pipeline without running it. */
  public Administration administration() {
    return new Administration(new Maintenance(definition(query -> query.definition(null, false))));
  }

  private PipelineDefinition withoutHandlers(Set<String> streamed) {
    return definition(
        query -> {
          if (!query.handlers().isEmpty()) {
            throw DeltagateException.invalid(
                "query " + query.name() + " has handlers, which run only under start()",
                "take its batches as a stream instead");
          }
          return query.definition(null, streamed.contains(query.name()));
        });
  }

  private PipelineDefinition definition(Function<LiveQuery, QueryDefinition> define) {
    if (serve != null) {
      serve.requireQueriesIn(List.copyOf(queries.keySet()));
    }
    Cursors cursors = CursorArguments.startAfter("start-after", startAfter, sources.keySet());
    return new PipelineDefinition(
        name,
        state,
        folder,
        parallelism,
        checkpointInterval,
        clockInterval,
        cacheBytes,
        cursors,
        Map.copyOf(flink),
        new LinkedHashMap<>(sources),
        queries.values().stream().map(define).toList(),
        serve);
  }

  RunRequest request() {
    resend.forEach(this::query);
    return new RunRequest(
        CursorArguments.until(until, sources.keySet()),
        savepoint,
        resync,
        Set.copyOf(resend),
        uiPort);
  }

  RunObserver observer() {
    return new ListenerObserver(listener, this::report);
  }

  void report(SourceError error) {
    errorHandlers.forEach(handler -> handler.accept(error));
  }
}
