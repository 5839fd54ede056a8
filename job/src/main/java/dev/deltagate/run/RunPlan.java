package dev.deltagate.run;

import dev.deltagate.config.CursorArguments;
import dev.deltagate.config.PipelineDefinition;
import dev.deltagate.engine.dataflow.CompiledQuery;
import dev.deltagate.engine.dataflow.Dataflow;
import dev.deltagate.engine.dataflow.ResendRequest;
import dev.deltagate.engine.sequence.RunWindow;
import dev.deltagate.flink.FlinkSettings;
import dev.deltagate.flink.JobSpec;
import dev.deltagate.flink.Topology;
import dev.deltagate.model.change.ChangeBatch;
import dev.deltagate.model.cursor.Cursors;
import dev.deltagate.model.cursor.Lsn;
import dev.deltagate.model.delta.Deltas;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.problem.Problem;
import dev.deltagate.savepoint.Manifest;
import dev.deltagate.savepoint.RestoreChecks;
import dev.deltagate.savepoint.Savepoint;
import dev.deltagate.savepoint.StateFolder;
import dev.deltagate.sink.ReceiptedSink;
import dev.deltagate.sink.SinkQuery;
import dev.deltagate.sink.SinkSpec;
import dev.deltagate.source.SourceSpec;
import dev.deltagate.source.Subscription;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.stream.Collectors;
import org.apache.flink.configuration.CheckpointingOptions;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.ReadableConfig;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.jspecify.annotations.Nullable;

/** One run of a sound pipeline: its window, the checks against state and sinks, and its job. */
public final class RunPlan {
  private final CompiledPipeline compiled;
  private final PipelineDefinition definition;
  private final RunRequest request;
  private final Cursors until;
  private final String run = UUID.randomUUID().toString();
  private final List<CompiledPipeline.Output> outputs;
  private final SinkPositions sinks;
  private final ResendRequest resend;
  private Set<String> ahead = Set.of();

  /** The sinks that store no position get receipts in {@code state}, if there is one. */
  public RunPlan(CompiledPipeline compiled, RunRequest request, @Nullable StateFolder state) {
    this.compiled = compiled;
    this.definition = compiled.definition();
    this.request = request;
    this.until = resolveUntil();
    long now = System.currentTimeMillis();
    this.outputs =
        compiled.outputs().stream().map(output -> withReceipt(output, state, now)).toList();
    this.sinks = new SinkPositions(compiled, outputs, request);
    this.resend =
        new ResendRequest(
            Math.max(now, sinks.highestEpoch() + 1),
            Set.copyOf(request.resend()),
            definition.sources().values().stream()
                .filter(SourceSpec::canFork)
                .map(SourceSpec::name)
                .collect(Collectors.toSet()),
            sinks.epochs());
  }

  private CompiledPipeline.Output withReceipt(
      CompiledPipeline.Output output, @Nullable StateFolder state, long now) {
    SinkSpec sink = output.sink();
    SinkQuery sinkQuery = output.sinkQuery();
    if (sink == null || sink.storesPosition()) {
      return output;
    }
    return new CompiledPipeline.Output(
        output.queryIndex(),
        output.sinkIndex(),
        new SinkQuery(
            sinkQuery.pipeline(),
            sinkQuery.query(),
            sinkQuery.schema(),
            request.resend().contains(sinkQuery.query()) ? now : 0,
            sinkQuery.resendFlags()),
        new ReceiptedSink(sink, state == null ? null : state.receipt(uid(output))));
  }

  private String uid(CompiledPipeline.Output output) {
    CompiledQuery query = compiled.dataflow().queries().get(output.queryIndex());
    return "deltagate-sink " + query.name() + " " + query.sinks().get(output.sinkIndex()).name();
  }

  private Cursors resolveUntil() {
    Cursors ends = Cursors.NONE;
    for (Map.Entry<String, String> end : request.until().entrySet()) {
      String source = end.getKey();
      boolean now = end.getValue().equals(CursorArguments.NOW);
      long cursor = now ? compiled.session(source).now() : Lsn.parse(end.getValue());
      if (!now && Lsn.isAfter(definition.startAfter().find(source).orElse(0), cursor)) {
        throw DeltagateException.invalid(
            "source "
                + source
                + ": --until "
                + end.getValue()
                + " is before start-after "
                + Lsn.format(definition.startAfter().get(source)),
            "a run delivers what lies after start-after, up to until");
      }
      ends = ends.with(source, cursor);
    }
    return ends;
  }

  public String run() {
    return run;
  }

  /**
   * Refuses a run that would lose or repeat changes, given the state that it starts from.
   *
   * @param latest whether that is the state from which the sinks were last written
   * @return what must run first, if edited queries have sinks that are ahead of the state
   */
  Optional<CatchUp> requireSafeFrom(Optional<Savepoint> from, boolean latest) {
    Manifest manifest = from.map(Savepoint::manifest).orElse(Manifest.empty(definition.name()));
    RestoreChecks.requireSamePipeline(manifest, definition.name());
    Cursors gate = RestoreChecks.gate(manifest, definition.startAfter());
    RestoreChecks.requireNoEditBehind(
        gate.only(definition.sources().keySet()),
        manifest,
        compiled.dataflow().editedSince(manifest, resend));
    if (from.isEmpty()) {
      sinks.requireEmptyUnless(gate);
    }
    sinks.requireNoTableSkips(manifest, gate);
    sinks.requireWithinLogs(manifest);
    ahead = sinks.ahead(manifest);
    return from.map(savepoint -> sinks.editedAndAhead(savepoint, latest))
        .filter(edited -> !edited.isEmpty())
        .map(
            edited ->
                new CatchUp(
                    edited,
                    manifest,
                    sinks.cursors().stream().reduce(manifest.cursors(), Cursors::max),
                    sinks.resendHint(ahead)));
  }

  /** Nothing can reach the server of a source that the file no longer names. */
  List<Problem> removedSources(Manifest manifest) {
    return manifest.sources().stream()
        .filter(source -> !definition.sources().containsKey(source))
        .map(
            source ->
                Problem.of(
                    "source " + source + " was removed, and its slot still keeps WAL",
                    "drop its slot and publication on that server"))
        .toList();
  }

  /** Sets the sources up, and adds the job. Returns the streams that have no sink, by query. */
  public Map<String, DataStream<Deltas>> addTo(StreamExecutionEnvironment environment) {
    Dataflow dataflow = compiled.dataflow();
    List<DataStream<ChangeBatch>> sources = new ArrayList<>();
    definition
        .sources()
        .forEach(
            (name, source) -> {
              Subscription subscription =
                  new Subscription(
                      dataflow.capturedTables(name),
                      boxed(definition.startAfter(), name),
                      boxed(until, name),
                      request.resync(),
                      definition.parallelism(),
                      resend.queries().isEmpty()
                          ? Subscription.Resend.NONE
                          : resend.queries().size() == dataflow.queries().size()
                              ? Subscription.Resend.ALL
                              : Subscription.Resend.SOME);
              compiled.session(name).prepare(subscription);
              sources.add(source.read(environment, subscription));
            });
    List<Cursors> sinkPositions = sources.size() == 1 ? List.of() : sinks.cursors();
    RunWindow window =
        new RunWindow(
            definition.name(),
            List.copyOf(definition.sources().keySet()),
            run,
            definition.startAfter(),
            until,
            sinkPositions,
            resend);
    Topology topology =
        new Topology(new JobSpec(dataflow, window, definition.cacheBytes()), sources);
    Map<String, DataStream<Deltas>> streams = new LinkedHashMap<>();
    for (CompiledPipeline.Output output : outputs) {
      DataStream<Deltas> deltas = topology.deltas(output.queryIndex(), output.sinkIndex());
      CompiledQuery query = dataflow.queries().get(output.queryIndex());
      SinkSpec sink = output.sink();
      if (sink == null) {
        streams.put(query.name(), deltas);
      } else {
        deltas
            .sinkTo(sink.create(feed(query)))
            .name(query.name() + " to " + sink.identity())
            .uid(uid(output))
            .setParallelism(1);
      }
    }
    return streams;
  }

  /** What parts one sink from the state is likely to part every sink that is ahead of it. */
  private SinkQuery feed(CompiledQuery query) {
    Set<String> suspect = new HashSet<>(ahead);
    suspect.add(query.name());
    return new SinkQuery(
        definition.name(),
        query.name(),
        query.plan().schema(),
        resend.epochOf(query.name()),
        sinks.flags(suspect));
  }

  private static @Nullable Long boxed(Cursors cursors, String source) {
    return cursors.has(source) ? cursors.get(source) : null;
  }

  public Configuration settings() {
    return FlinkSettings.of(
        definition.name(), definition.checkpointInterval(), !until.isEmpty(), definition.flink());
  }

  /** The options that make a job keep its state in a folder, and start from a savepoint. */
  static Configuration stateSettings(StateFolder state, Optional<Savepoint> from, boolean claim) {
    Configuration settings = new Configuration();
    settings.setString("execution.checkpointing.dir", state.nextRun().toString());
    settings.setString("execution.checkpointing.create-subdir", "false");
    settings.setString("execution.checkpointing.savepoint-dir", state.savepoints().toString());
    from.ifPresent(
        savepoint -> {
          settings.setString("execution.state-recovery.path", savepoint.path());
          settings.setString(
              "execution.state-recovery.claim-mode",
              claim && !StateFolder.isSavepoint(StateFolder.locate(savepoint.path()))
                  ? "CLAIM"
                  : "NO_CLAIM");
        });
    return settings;
  }

  /** A place for receipts beside the checkpoints of a job whose state is Flink's to manage. */
  public static Optional<StateFolder> receiptsBeside(ReadableConfig job, String pipeline) {
    return job.getOptional(CheckpointingOptions.CHECKPOINTS_DIRECTORY)
        .map(folder -> new StateFolder(folder + "/deltagate-" + pipeline));
  }

  /** Ends a bounded run with an error if a query's result could not be computed. */
  static void requireNoErrors(Savepoint last) {
    List<Problem> errors =
        last.results().stream()
            .filter(result -> !result.error().isEmpty())
            .map(
                result ->
                    Problem.of(
                        "query " + result.query() + " is in error: " + result.error(),
                        "its error record names the row; the state is saved, and a resync batch follows once the data is fixed"))
            .toList();
    if (!errors.isEmpty()) {
      throw new DeltagateException(DeltagateException.Kind.FAILED, errors);
    }
  }
}
