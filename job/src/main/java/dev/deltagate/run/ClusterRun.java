package dev.deltagate.run;

import dev.deltagate.config.PipelineDefinition;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.problem.Problem;
import dev.deltagate.savepoint.Savepoint;
import dev.deltagate.savepoint.StateFolder;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletionException;
import java.util.function.Predicate;
import org.apache.flink.configuration.CheckpointingOptions;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.DeploymentOptions;
import org.apache.flink.configuration.ReadableConfig;
import org.apache.flink.configuration.StateRecoveryOptions;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.core.execution.SavepointFormatType;
import org.apache.flink.core.fs.Path;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/**
 * Submits a pipeline to the Flink cluster whose client or JobManager runs this JVM.
 *
 * <p>After a JobManager failover this runs again while Flink restores a later checkpoint, so it
 * changes nothing but what can be repeated; the slot is made by the job itself.
 */
public final class ClusterRun {
  private static final long POLL_MILLIS = 500;
  private static final long LONGEST_PAUSE_MILLIS = 30_000;

  private ClusterRun() {}

  /** Returns once the job is submitted; for a bounded run, once it has ended in a savepoint. */
  public static void submit(PipelineDefinition definition, RunRequest request, RunObserver observer)
      throws Exception {
    ReadableConfig cluster =
        StreamExecutionEnvironment.getExecutionEnvironment().getConfiguration();
    boolean ownState =
        definition.state() != null
            || cluster.getOptional(CheckpointingOptions.CHECKPOINTS_DIRECTORY).isEmpty();
    if (!ownState && !request.until().isEmpty()) {
      throw DeltagateException.invalid(
          "--until on a cluster needs pipeline.state",
          "set it to storage that the client and the cluster share");
    }
    StateFolder state = new StateFolder(definition.stateLocation());
    Optional<String> named =
        Optional.ofNullable(request.savepoint())
            .or(() -> cluster.getOptional(StateRecoveryOptions.SAVEPOINT_PATH));
    boolean inJobManager = "embedded".equals(cluster.get(DeploymentOptions.TARGET));
    JobClient job;
    Predicate<Savepoint> holdsWindow;
    try (CompiledPipeline compiled =
        plan(
            definition,
            request.fromSavepoint(named.orElse(null)),
            inJobManager && request.until().isEmpty(),
            observer)) {
      RunPlan plan =
          new RunPlan(
              compiled,
              request,
              ownState ? state : RunPlan.receiptsBeside(cluster, definition.name()).orElse(null));
      compiled.warnings().forEach(observer::warning);
      Configuration settings = ownState ? plan.settings(state) : plan.settings();
      JobBuilder builder = new JobBuilder(plan);
      if (ownState && named.isEmpty()) {
        StartingPoint start = StartingPoint.latest(state, definition, request, observer);
        StartChecks.Findings findings = StartChecks.run(plan, start);
        if (findings.catchUp().isPresent()) {
          throw findings.catchUp().get().refusal("a job on a cluster runs one pipeline");
        }
        start.configure(settings, /* claim= */ false);
        builder = new JobBuilder(plan, start, findings.ahead(), /* replans= */ false);
      }
      // A named savepoint may be long superseded by the time of a failover; the job checks it.
      named.ifPresent(
          path ->
              settings.set(
                  StateRecoveryOptions.SAVEPOINT_PATH, StateFolder.locate(path).toString()));
      StreamExecutionEnvironment environment =
          StreamExecutionEnvironment.getExecutionEnvironment(settings);
      builder.addTo(environment);
      holdsWindow =
          inJobManager && !request.until().isEmpty()
              ? finishedFromNowOn(state)
              : savepoint -> savepoint.manifest().finishedRun().equals(plan.run());
      job = environment.executeAsync();
    }
    if (!request.until().isEmpty()) {
      finish(job, state, holdsWindow, observer);
    }
  }

  /**
   * Plans and checks. In a JobManager, where this runs again after each failover, a server that is
   * down is waited for: a failure would end the job for good.
   */
  static CompiledPipeline plan(
      PipelineDefinition definition, RunRequest request, boolean patient, RunObserver observer)
      throws InterruptedException {
    for (long pauseMillis = POLL_MILLIS;
        ;
        pauseMillis = Math.min(2 * pauseMillis, LONGEST_PAUSE_MILLIS)) {
      Optional<Savepoint> from = StartingPoint.peek(definition, request);
      CompiledPipeline compiled =
          new CompiledPipeline(
              definition, from, Map.of(), SinkQuestions.of(definition, request, from));
      try {
        return compiled.check().requireNoProblems();
      } catch (DeltagateException e) {
        compiled.close();
        if (!patient || e.kind() != DeltagateException.Kind.FAILED) {
          throw e;
        }
        observer.warning(Problem.of(e.problems().get(0).message(), "trying again"));
        Thread.sleep(pauseMillis);
      }
    }
  }

  /**
   * After a failover, Flink runs the job that an earlier call built, whose run has an id that this
   * call does not know. Any finished checkpoint that is written from now on must be that job's.
   */
  private static Predicate<Savepoint> finishedFromNowOn(StateFolder state) {
    Optional<String> before = state.findLatest().map(Path::toString);
    return savepoint ->
        !savepoint.manifest().finishedRun().isEmpty()
            && !before.equals(Optional.of(savepoint.path()));
  }

  private static void finish(
      JobClient job, StateFolder state, Predicate<Savepoint> holdsWindow, RunObserver observer)
      throws InterruptedException {
    try {
      Optional<Savepoint> last = Optional.empty();
      while (last.isEmpty()) {
        Thread.sleep(POLL_MILLIS);
        if (job.getJobStatus().join().isGloballyTerminalState()) {
          job.getJobExecutionResult().join();
          throw DeltagateException.failed(
              "the job was stopped before it reached --until", "run it again");
        }
        last = state.latest().filter(holdsWindow).filter(saved -> !saved.hasSpooledDeltas());
      }
      // Stopping would discard the checkpoints, so the savepoint takes their place.
      observer.notice(
          "saved in "
              + job.stopWithSavepoint(false, state.nextRun().toString(), SavepointFormatType.NATIVE)
                  .join());
      Failures.requireNoQueryInError(last.get());
    } catch (CompletionException e) {
      throw Failures.definite(e, "see the JobManager's log");
    }
  }
}
