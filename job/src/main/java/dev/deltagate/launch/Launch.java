package dev.deltagate.launch;

import dev.deltagate.change.ChangeBatch;
import dev.deltagate.cursor.Cursors;
import dev.deltagate.cursor.Lsn;
import dev.deltagate.delta.Deltas;
import dev.deltagate.delta.Position;
import dev.deltagate.flow.Dataflow;
import dev.deltagate.flow.Query;
import dev.deltagate.pipeline.CursorArguments;
import dev.deltagate.pipeline.Definition;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.problem.Problem;
import dev.deltagate.runtime.Blueprint;
import dev.deltagate.runtime.FlinkSettings;
import dev.deltagate.runtime.Topology;
import dev.deltagate.savepoint.Manifest;
import dev.deltagate.savepoint.RestoreChecks;
import dev.deltagate.savepoint.Savepoint;
import dev.deltagate.savepoint.StateFolder;
import dev.deltagate.sequence.Window;
import dev.deltagate.sink.SinkSpec;
import dev.deltagate.source.Subscription;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.jspecify.annotations.Nullable;

/** One run of a sound pipeline: its window, the checks against state and sinks, and its job. */
public final class Launch {
  private final Planned planned;
  private final Definition definition;
  private final RunRequest request;
  private final Cursors until;
  private final String run = UUID.randomUUID().toString();
  private final Map<Planned.Delivery, Position> stored = new LinkedHashMap<>();

  public Launch(Planned planned, RunRequest request) {
    this.planned = planned;
    this.definition = planned.definition();
    this.request = request;
    this.until = resolveUntil();
    for (Planned.Delivery delivery : planned.deliveries()) {
      Optional.ofNullable(delivery.sink())
          .flatMap(sink -> sink.position(delivery.feed()))
          .ifPresent(position -> stored.put(delivery, position));
    }
  }

  private Cursors resolveUntil() {
    Cursors ends = Cursors.NONE;
    for (Map.Entry<String, String> end : request.until().entrySet()) {
      String source = end.getKey();
      boolean now = end.getValue().equals(CursorArguments.NOW);
      long cursor = now ? planned.session(source).now() : Lsn.parse(end.getValue());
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

  /** Refuses a run that would lose or repeat changes, given the state that it starts from. */
  public void requireSafeFrom(Optional<Manifest> restored) {
    Manifest manifest = restored.orElse(Manifest.empty(definition.name()));
    RestoreChecks.requireSamePipeline(manifest, definition.name());
    Cursors gate = RestoreChecks.gate(manifest, definition.startAfter());
    RestoreChecks.requireNoEditBehind(
        gate.only(definition.sources().keySet()), manifest, planned.dataflow().versions());
    for (Planned.Delivery delivery : planned.deliveries()) {
      Position position = stored.get(delivery);
      if (position != null
          && restored.isEmpty()
          && (gate.isEmpty()
              || !gate.sources()
                  .containsAll(position.cursors().only(definition.sources().keySet()).sources()))) {
        throw DeltagateException.refused(
            delivery.subject()
                + " holds output up to "
                + position.cursors()
                + ", and there is no state to go on from",
            "restore the state, or run with --start-after "
                + earliestSink().toString().replace(",", " --start-after ")
                + " to go on from there, or empty the sink to start anew");
      }
      if (position != null && restored.isPresent()) {
        RestoreChecks.requireReplayable(
            manifest,
            delivery.subject(),
            position,
            planned.dataflow().queries().get(delivery.query()).version());
      }
      SinkSpec sink = delivery.sink();
      boolean skips =
          !manifest.cursors().reaches(gate)
              && (position == null || !position.cursors().reaches(gate));
      if (sink != null && sink.needsSnapshot() && skips) {
        throw DeltagateException.refused(
            delivery.subject()
                + " must equal the result, and start-after "
                + gate
                + " would leave out changes that it lacks",
            position == null
                ? "run without start-after"
                : "use the table's own position, " + position.cursors());
      }
    }
  }

  /** Sinks' positions lie on one path; starting from the earliest, the others skip ahead. */
  private Cursors earliestSink() {
    return stored.values().stream()
        .map(Position::cursors)
        .reduce((a, b) -> a.isAnywhereAfter(b) ? b : a)
        .orElseThrow();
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
    Dataflow dataflow = planned.dataflow();
    List<DataStream<ChangeBatch>> sources = new ArrayList<>();
    definition
        .sources()
        .forEach(
            (name, source) -> {
              Subscription subscription =
                  new Subscription(
                      dataflow.captures(name),
                      boxed(definition.startAfter(), name),
                      boxed(until, name),
                      request.resync(),
                      definition.parallelism());
              planned.session(name).prepare(subscription);
              sources.add(source.read(environment, subscription));
            });
    List<Cursors> waypoints =
        sources.size() == 1
            ? List.of()
            : stored.values().stream().map(Position::cursors).distinct().toList();
    Window window =
        new Window(
            definition.name(),
            List.copyOf(definition.sources().keySet()),
            run,
            definition.startAfter(),
            until,
            waypoints);
    Topology topology =
        new Topology(new Blueprint(dataflow, window, definition.cacheBytes()), sources);
    Map<String, DataStream<Deltas>> streams = new LinkedHashMap<>();
    for (Planned.Delivery delivery : planned.deliveries()) {
      DataStream<Deltas> deltas = topology.deltas(delivery.query(), delivery.outlet());
      Query query = dataflow.queries().get(delivery.query());
      SinkSpec sink = delivery.sink();
      if (sink == null) {
        streams.put(query.name(), deltas);
      } else {
        String outlet = query.outlets().get(delivery.outlet()).name();
        deltas
            .sinkTo(sink.create(delivery.feed()))
            .name(query.name() + " to " + sink.identity())
            .uid("deltagate-sink " + query.name() + " " + outlet)
            .setParallelism(1);
      }
    }
    return streams;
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
