package dev.deltagate.run;

import dev.deltagate.config.PipelineDefinition;
import dev.deltagate.model.cursor.Cursors;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.problem.Problem;
import dev.deltagate.savepoint.StateFolder;
import java.io.IOException;
import java.net.URI;
import java.util.Optional;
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
  private final EmbeddedServer server;
  private @Nullable EmbeddedFlink flink;

  /** {@code onSubmit} sees every job, also one that only catches up. */
  JobStarter(StateFolder state, RunReporter reporter, int uiPort, Consumer<EmbeddedJob> onSubmit) {
    this.state = state;
    this.workspace = new Workspace(state);
    this.reporter = reporter;
    this.uiPort = uiPort;
    this.onSubmit = onSubmit;
    this.server = new EmbeddedServer(workspace, reporter);
  }

  Optional<URI> address() {
    return server.address();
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
    Optional<CatchUp> due = findings.catchUp().or(() -> CatchUp.forReaders(plan, start, workspace));
    if (due.isEmpty()) {
      return submit(plan, start, findings);
    }
    PipelineDefinition definition = plan.compiled().definition();
    CatchUp first = due.get();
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
      if (findings.catchUp().isPresent()) {
        throw first.refusal(Failures.firstMessage(e));
      }
      reporter.warning(
          Problem.of(
              "the query as it was cannot catch up: " + Failures.firstMessage(e),
              "readers who are ahead of the state are told to read the rows again"));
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
      JobBuilder builder = new JobBuilder(plan, start, findings.ahead(), /* replans= */ true);
      server.serve(builder.serve(), plan.compiled().definition());
      EmbeddedFlink kept = flink;
      EmbeddedFlink cluster = cluster(plan.compiled().definition());
      reporter.watchSinks(plan);
      EmbeddedJob job = new EmbeddedJob(plan, start, builder, cluster, reporter);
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
      closeCluster();
      cluster = new EmbeddedFlink(definition, workspace.scratch(), uiPort);
      flink = cluster;
    }
    return cluster;
  }

  @Override
  public void close() {
    closeCluster();
    server.close();
  }

  private void closeCluster() {
    if (flink != null) {
      flink.close();
      flink = null;
    }
  }
}
