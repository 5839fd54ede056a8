package dev.deltagate.run;

import dev.deltagate.config.PipelineDefinition;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.savepoint.StateFolder;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletionException;

/** Starts a run in this JVM, after a {@link CatchUp} if one is due. */
public final class EmbeddedStart {
  private EmbeddedStart() {}

  /** Checks the pipeline, takes its state and starts the job. */
  public static EmbeddedRun start(
      PipelineDefinition definition, RunRequest request, RunObserver observer) {
    return start(definition, request, observer, Purpose.ASKED);
  }

  /** Why a run is made. */
  enum Purpose {
    ASKED,
    /** It runs the queries as they were. An edit may be the fix for a query that ends in error. */
    CATCHING_UP,
    CAUGHT_UP
  }

  private static EmbeddedRun start(
      PipelineDefinition definition, RunRequest request, RunObserver observer, Purpose purpose) {
    EmbeddedFlink.loadFileSystems(definition);
    StateFolder state = new StateFolder(definition.stateLocation());
    Workspace workspace = new Workspace(state);
    workspace.requireFree();
    Optional<StartingPoint> given =
        Optional.ofNullable(request.savepoint()).map(StartingPoint::given);
    CatchUp first;
    try (CompiledPipeline compiled = new CompiledPipeline(definition)) {
      RunPlan plan = new RunPlan(compiled.check().requireNoProblems(), request, state);
      Workspace.Lock lock = workspace.lock();
      StartingPoint start;
      StartChecks.Findings findings;
      try {
        start = given.orElseGet(() -> StartingPoint.latest(state, definition, request, observer));
        findings = StartChecks.run(plan, start);
      } catch (RuntimeException e) {
        lock.close();
        throw e;
      }
      if (findings.catchUp().isEmpty()) {
        compiled.warnings().forEach(observer::warning);
        findings.warnings().forEach(observer::warning);
        return new EmbeddedRun(
            plan, start, new JobBuilder(plan, findings.ahead()), purpose, observer, lock);
      }
      first = findings.catchUp().get();
      lock.close();
    }
    if (purpose != Purpose.ASKED) {
      throw first.refusal("the sink has had yet another definition");
    }
    PipelineDefinition former = first.definition(definition, request);
    observer.notice(first.situation() + "; catching up under the query as it was");
    try {
      var unused =
          start(
                  former,
                  first.request(definition, request, state.local().isPresent()),
                  observer,
                  Purpose.CATCHING_UP)
              .ended()
              .join();
    } catch (DeltagateException | CompletionException e) {
      throw first.refusal(Failures.definite(e, "").problems().get(0).message());
    }
    return start(
        definition,
        new RunRequest(request.until(), null, request.resync(), Set.of(), request.uiPort()),
        observer,
        Purpose.CAUGHT_UP);
  }
}
