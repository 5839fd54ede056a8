package dev.deltagate.run;

import dev.deltagate.config.CursorArguments;
import dev.deltagate.config.PipelineDefinition;
import dev.deltagate.engine.dataflow.CompiledQuery;
import dev.deltagate.engine.dataflow.ResendRequest;
import dev.deltagate.flink.FlinkSettings;
import dev.deltagate.model.cursor.Cursors;
import dev.deltagate.model.cursor.Lsn;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.savepoint.StateFolder;
import dev.deltagate.sink.ReceiptedSink;
import dev.deltagate.sink.SendingSink;
import dev.deltagate.sink.SinkQuery;
import dev.deltagate.source.SourceSession;
import dev.deltagate.source.SourceSpec;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.stream.Collectors;
import org.apache.flink.configuration.CheckpointingOptions;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.ReadableConfig;
import org.jspecify.annotations.Nullable;

/**
 * What one run of a compiled pipeline is to do: where it ends, where its sinks stand, and what it
 * resends. {@link StartChecks} compares that with the state, and {@link JobBuilder} makes the job.
 */
public final class RunPlan {
  private final CompiledPipeline compiled;
  private final PipelineDefinition definition;
  private final RunRequest request;
  private final Cursors until;
  private final String run = UUID.randomUUID().toString();
  private final List<CompiledPipeline.Output> outputs;
  private final SinkPositions sinks;
  private final ResendRequest resend;

  /** The sinks that store no position get receipts in {@code state}, if there is one. */
  public RunPlan(CompiledPipeline compiled, RunRequest request, @Nullable StateFolder state) {
    this.compiled = compiled;
    this.definition = compiled.definition();
    this.request = request;
    this.until = resolveUntil();
    if (state != null) {
      state.requireReachable();
    }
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
    SinkQuery sinkQuery = output.sinkQuery();
    if (!(output.sink() instanceof SendingSink sink) || sink.storesPosition()) {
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

  String uid(CompiledPipeline.Output output) {
    CompiledQuery query = compiled.dataflow().queries().get(output.queryIndex());
    return uid(query.name(), query.sinks().get(output.sinkIndex()).name());
  }

  static String uid(String query, String sink) {
    return "deltagate-sink " + query + " " + sink;
  }

  private Cursors resolveUntil() {
    if (definition
        .timeSource()
        .map(request.until()::get)
        .filter(CursorArguments.NOW::equals)
        .isPresent()) {
      compiled.timeSession().ifPresent(SourceSession::writeHeartbeat);
    }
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

  /** An id that no other run has. */
  String run() {
    return run;
  }

  CompiledPipeline compiled() {
    return compiled;
  }

  RunRequest request() {
    return request;
  }

  /** Empty for an unbounded run. */
  Cursors until() {
    return until;
  }

  List<CompiledPipeline.Output> outputs() {
    return outputs;
  }

  SinkPositions sinks() {
    return sinks;
  }

  ResendRequest resend() {
    return resend;
  }

  /** The options of a job whose state is Flink's to manage. */
  Configuration settings() {
    return FlinkSettings.of(
        definition.name(), definition.checkpointInterval(), !until.isEmpty(), definition.flink());
  }

  /** The options of a job that keeps its state in the pipeline's own folder. */
  Configuration settings(StateFolder state) {
    Configuration settings = settings();
    settings.setString("execution.checkpointing.dir", state.nextRun().toString());
    settings.setString("execution.checkpointing.create-subdir", "false");
    settings.setString("execution.checkpointing.savepoint-dir", state.savepoints().toString());
    return settings;
  }

  /** A place for receipts beside the checkpoints of a job whose state is Flink's to manage. */
  public static Optional<StateFolder> receiptsBeside(ReadableConfig job, String pipeline) {
    return job.getOptional(CheckpointingOptions.CHECKPOINTS_DIRECTORY)
        .map(folder -> new StateFolder(folder + "/deltagate-" + pipeline));
  }
}
