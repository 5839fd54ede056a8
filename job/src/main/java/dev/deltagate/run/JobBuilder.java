package dev.deltagate.run;

import dev.deltagate.config.PipelineDefinition;
import dev.deltagate.delivery.SpooledSink;
import dev.deltagate.engine.dataflow.CompiledQuery;
import dev.deltagate.engine.dataflow.Dataflow;
import dev.deltagate.engine.dataflow.Node;
import dev.deltagate.engine.sequence.RunWindow;
import dev.deltagate.flink.JobSpec;
import dev.deltagate.flink.Topology;
import dev.deltagate.model.change.ChangeBatch;
import dev.deltagate.model.cursor.Cursors;
import dev.deltagate.model.delta.Deltas;
import dev.deltagate.plan.Relation;
import dev.deltagate.savepoint.StateFolder;
import dev.deltagate.serve.spec.ServeSpec;
import dev.deltagate.sink.InlineSink;
import dev.deltagate.sink.OperatorSink;
import dev.deltagate.sink.SendingSink;
import dev.deltagate.sink.SinkQuery;
import dev.deltagate.sink.SinkSpec;
import dev.deltagate.source.SourceSpec;
import dev.deltagate.source.Subscription;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.apache.flink.api.connector.sink2.Sink;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.jspecify.annotations.Nullable;

/** Adds one run's sources, engine and sinks to a Flink job. */
public final class JobBuilder {
  private static final int SHARED_SINK_TASKS = 8;

  private final RunPlan plan;
  private final PipelineDefinition definition;
  private final Dataflow dataflow;
  private final Set<String> ahead;
  private final boolean replans;
  private final boolean mayRestoreFormat1;
  private final Optional<ServeSpec> serve;

  /** For a job that Flink will restore from state which has not been read here. */
  public JobBuilder(RunPlan plan) {
    this(plan, Set.of(), /* replans= */ false, /* mayRestoreFormat1= */ true);
  }

  /**
   * For a job whose state has been read.
   *
   * @param ahead the queries that have a sink which is ahead of the state
   * @param replans whether the caller starts another job when DDL outdates this one's plan
   */
  JobBuilder(RunPlan plan, StartingPoint start, Set<String> ahead, boolean replans) {
    this(
        plan,
        ahead,
        replans,
        start.savepoint().filter(state -> state.manifest().format() == 1).isPresent());
  }

  private JobBuilder(RunPlan plan, Set<String> ahead, boolean replans, boolean mayRestoreFormat1) {
    this.mayRestoreFormat1 = mayRestoreFormat1;
    this.replans = replans;
    this.plan = plan;
    this.definition = plan.compiled().definition();
    this.dataflow = plan.compiled().dataflow();
    this.ahead = ahead;
    // Only an embedded run replans, and only it has a workspace on the job's machine.
    this.serve =
        ServePlan.of(
            plan, replans ? new Workspace(new StateFolder(definition.stateLocation())) : null);
  }

  Optional<ServeSpec> serve() {
    return serve;
  }

  /** Sets the sources up, and adds the job. Returns the streams that have no sink, by query. */
  public Map<String, DataStream<Deltas>> addTo(StreamExecutionEnvironment environment) {
    List<DataStream<ChangeBatch>> sources = new ArrayList<>();
    definition
        .sources()
        .forEach(
            (name, source) -> {
              Subscription subscription = subscription(name);
              plan.compiled().session(name).prepare(subscription);
              sources.add(source.read(environment, subscription));
            });
    Topology topology =
        new Topology(
            new JobSpec(
                dataflow,
                window(),
                definition.cacheBytes(),
                spooled(),
                routes(),
                computing(),
                serve.orElse(null)),
            sources);
    Map<String, DataStream<Deltas>> streams = new LinkedHashMap<>();
    for (CompiledPipeline.Output output : plan.outputs()) {
      // Asking for the deltas adds a task, which a sink with a spool does not need.
      Supplier<DataStream<Deltas>> deltas =
          () -> topology.deltas(output.queryIndex(), output.sinkIndex());
      SinkSpec sink = output.sink();
      if (sink == null) {
        streams.put(output.sinkQuery().query(), deltas.get());
      } else {
        flinkSink(sink, sinkQuery(output)).ifPresent(made -> add(deltas.get(), output, sink, made));
      }
    }
    return streams;
  }

  private Optional<Sink<Deltas>> flinkSink(SinkSpec sink, SinkQuery sinkQuery) {
    if (!(sink instanceof SendingSink sending)) {
      return Optional.of(((OperatorSink) sink).create(sinkQuery));
    }
    if (!sending.callsOut()) {
      return Optional.of(new InlineSink(sending, sinkQuery));
    }
    return mayRestoreFormat1 ? sending.format1Sink(sinkQuery) : Optional.empty();
  }

  private void add(
      DataStream<Deltas> deltas, CompiledPipeline.Output output, SinkSpec sink, Sink<Deltas> made) {
    deltas
        .flatMap(new SinkProbe(output.sinkQuery(), sink.identity()), deltas.getType())
        .name("Watch")
        .uid(plan.uid(output) + " probe")
        .setParallelism(1)
        .sinkTo(made)
        .name(output.sinkQuery().query() + " to " + sink.identity())
        .uid(plan.uid(output))
        .setParallelism(1);
  }

  /** The sources that compute functions for some query. */
  private Map<String, SourceSpec> computing() {
    Map<String, SourceSpec> sources = new HashMap<>();
    for (Node node : dataflow.nodes()) {
      if (node.relation() instanceof Relation.ServerCall call) {
        sources.computeIfAbsent(call.function().source(), definition.sources()::get);
      }
    }
    return sources;
  }

  /** A Flink task has several threads, so hundreds of sinks share a few tasks if they can. */
  private List<JobSpec.Route> routes() {
    List<JobSpec.Route> routes = new ArrayList<>();
    int sharing = 0;
    for (CompiledPipeline.Output output : plan.outputs()) {
      SinkSpec sink = output.sink();
      int task = JobSpec.Route.STREAM;
      if (sink != null) {
        task =
            sink.sharesThread() ? sharing++ % SHARED_SINK_TASKS : SHARED_SINK_TASKS + routes.size();
      }
      routes.add(new JobSpec.Route(output.queryIndex(), output.sinkIndex(), task));
    }
    return routes;
  }

  private List<SpooledSink> spooled() {
    List<SpooledSink> spooled = new ArrayList<>();
    for (CompiledPipeline.Output output : plan.outputs()) {
      if (output.sink() instanceof SendingSink sink && sink.callsOut()) {
        int query = output.queryIndex();
        int index = output.sinkIndex();
        CompiledQuery.QuerySink named = dataflow.queries().get(query).sinks().get(index);
        spooled.add(
            new SpooledSink(
                query,
                index,
                named.name(),
                named.destination(),
                sinkQuery(output),
                sink,
                definition.startAfter(),
                plan.request().purpose() == RunRequest.Purpose.CATCH_UP
                    ? Long.MAX_VALUE
                    : definition.queries().get(query).destinations().get(index).spoolBytes(),
                plan.request().awaitsSinks(),
                DeadLetterSinks.folder(
                    definition, definition.queries().get(query), index, named.name())));
      }
    }
    return spooled;
  }

  private Subscription subscription(String source) {
    boolean timed = !dataflow.timedQueries().isEmpty();
    int resent = plan.resend().queries().size();
    Subscription.Resend some =
        resent == dataflow.queries().size() ? Subscription.Resend.ALL : Subscription.Resend.SOME;
    return new Subscription(
        dataflow.capturedTables(source),
        boxed(definition.startAfter(), source),
        boxed(plan.until(), source),
        plan.request().resync(),
        definition.parallelism(),
        resent == 0 ? Subscription.Resend.NONE : some,
        dataflow.queries().stream().map(query -> query.plan().basis()).toList(),
        replans,
        timed,
        timed && definition.timeSource().equals(Optional.of(source))
            ? definition.clockInterval()
            : Duration.ZERO,
        plan.request().id());
  }

  private static @Nullable Long boxed(Cursors cursors, String source) {
    return cursors.has(source) ? cursors.get(source) : null;
  }

  /** With one source, every replay passes through the sinks' positions without being made to. */
  private RunWindow window() {
    return new RunWindow(
        definition.name(),
        List.copyOf(definition.sources().keySet()),
        plan.run(),
        definition.startAfter(),
        plan.until(),
        definition.sources().size() == 1 ? List.of() : plan.sinks().cursors(),
        plan.resend(),
        plan.request().resync()
            || definition.sources().values().stream()
                .filter(SourceSpec::followsDdl)
                .allMatch(SourceSpec::alwaysResyncs),
        definition.sources().values().stream()
            .collect(Collectors.toMap(SourceSpec::name, SourceSpec::mismatchHint)));
  }

  /**
   * If one sink turns out not to match the state, the others that are ahead of it probably do not
   * either. Its hint then names them all, so that one resend is enough.
   */
  private SinkQuery sinkQuery(CompiledPipeline.Output output) {
    CompiledQuery query = dataflow.queries().get(output.queryIndex());
    Set<String> suspect = new HashSet<>(ahead);
    suspect.add(query.name());
    return new SinkQuery(
        definition.name(),
        query.name(),
        query.plan().schema(),
        plan.resend().epochOf(query.name()),
        plan.sinks().flags(suspect));
  }
}
