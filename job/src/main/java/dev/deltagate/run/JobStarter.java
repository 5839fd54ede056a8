package dev.deltagate.run;

import dev.deltagate.config.PipelineDefinition;
import dev.deltagate.model.cursor.Cursors;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.savepoint.StateFolder;
import java.io.IOException;
import java.util.concurrent.CompletionException;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Starts an embedded run's jobs, each after a {@link CatchUp} if one is due. It owns the cluster.
 */
final class JobStarter implements AutoCloseable {
  private final StateFolder state;
  private final Workspace workspace;
  private final RunReporter reporter;
  private final int uiPort;
  private final Consumer<EmbeddedJob> onSubmit;
  private @Nullable EmbeddedFlink flink;

  /** {@code onSubmit} sees every job, also one that only catches up. */
  JobStarter(StateFolder state, RunReporter reporter, int uiPort, Consumer<EmbeddedJob> onSubmit) {
    this.state = state;
    this.workspace = new Workspace(state);
    this.reporter = reporter;
    this.uiPort = uiPort;
    this.onSubmit = onSubmit;
  }

  /** Compiles and checks a pipeline, and starts it. */
  EmbeddedJob start(PipelineDefinition definition, RunRequest request) {
    try (CompiledPipeline compiled = HeldQueries.compile(definition, request)) {
      return start(new RunPlan(compiled.requireNoProblems(), request, state));
    }
  }

  EmbeddedJob start(RunPlan plan) {
    return start(plan, StartingPoint.of(state, plan, reporter));
  }

  EmbeddedJob start(RunPlan plan, StartingPoint start) {
    StartChecks.Findings findings = StartChecks.run(plan, start);
    if (findings.catchUp().isEmpty()) {
      return submit(plan, start, findings);
    }
    PipelineDefinition definition = plan.compiled().definition();
    CatchUp first = findings.catchUp().get();
    PipelineDefinition former = first.definition(definition, plan.request());
    reporter.notice(first.situation() + "; catching up under the query as it was");
    try {
      // It may end with a query in error, since the edit may be the fix for that.
      EmbeddedJob job = startWithoutCatchUp(former, first.request(definition, plan.request()));
      job.runToEnd();
      if (job.outdated().isPresent()) {
        throw new IOException(job.outdated().get());
      }
    } catch (IOException | InterruptedException | DeltagateException | CompletionException e) {
      throw first.refusal(Failures.firstMessage(e));
    }
    return startWithoutCatchUp(definition, plan.request().fromLatest());
  }

  private EmbeddedJob startWithoutCatchUp(PipelineDefinition definition, RunRequest request) {
    try (CompiledPipeline compiled = HeldQueries.compile(definition, request)) {
      RunPlan plan = new RunPlan(compiled.requireNoProblems(), request, state);
      StartingPoint start = StartingPoint.of(state, plan, reporter);
      StartChecks.Findings findings = StartChecks.run(plan, start);
      if (findings.catchUp().isPresent()) {
        throw findings.catchUp().get().refusal("the sink has had yet another definition");
      }
      return submit(plan, start, findings);
    }
  }

  private EmbeddedJob submit(RunPlan plan, StartingPoint start, StartChecks.Findings findings) {
    plan.compiled().warnings().forEach(reporter::warning);
    findings.warnings().forEach(reporter::warning);
    try {
      EmbeddedFlink kept = flink;
      EmbeddedFlink cluster = cluster(plan.compiled().definition());
      reporter.watchSinks(plan);
      EmbeddedJob job =
          new EmbeddedJob(
              plan,
              start,
              new JobBuilder(plan, start, findings.ahead(), /* replans= */ true),
              cluster,
              reporter);
      onSubmit.accept(job);
      Cursors cursors = start.cursors();
      if (!cursors.isEmpty()) {
        reporter.notice("resuming from " + cursors);
      }
      if (uiPort >= 0 && cluster != kept) {
        reporter.notice("Flink's web UI is at " + cluster.uiAddress());
      }
      return job;
    } catch (IOException | RuntimeException e) {
      throw Failures.definite(
          e, "check the options under pipeline.flink, and that the state folder can be written");
    }
  }

  /** Starting a cluster takes longer than the rest of a reload, so it is kept if it can be. */
  private EmbeddedFlink cluster(PipelineDefinition definition) throws IOException {
    EmbeddedFlink cluster = flink;
    if (cluster == null || !cluster.suits(definition)) {
      close();
      cluster = new EmbeddedFlink(definition, workspace.scratch(), uiPort);
      flink = cluster;
    }
    return cluster;
  }

  @Override
  public void close() {
    if (flink != null) {
      flink.close();
      flink = null;
    }
  }
}
