package dev.deltagate.run;

import dev.deltagate.config.PipelineDefinition;
import dev.deltagate.config.QueryDefinition;
import dev.deltagate.model.cursor.Cursors;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.problem.Problem;
import dev.deltagate.savepoint.Manifest;
import dev.deltagate.savepoint.RestoreChecks;
import dev.deltagate.savepoint.Savepoint;
import dev.deltagate.savepoint.SinkSummary;
import dev.deltagate.savepoint.StateFolder;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** Refuses a run that would lose or repeat changes, given the state that it starts from. */
final class StartChecks {
  /**
   * What the checks found in a run that may go ahead.
   *
   * @param ahead the queries that have a sink which is ahead of the state
   * @param catchUp what must run first, if some of those queries were edited
   */
  record Findings(Set<String> ahead, Optional<CatchUp> catchUp, List<Problem> warnings) {}

  private StartChecks() {}

  static Findings run(RunPlan plan, StartingPoint start) {
    PipelineDefinition definition = plan.compiled().definition();
    SinkPositions sinks = plan.sinks();
    Manifest manifest =
        start.savepoint().map(Savepoint::manifest).orElse(Manifest.empty(definition.name()));
    RestoreChecks.requireSamePipeline(manifest, definition.name());
    Cursors gate = RestoreChecks.gate(manifest, definition.startAfter());
    RestoreChecks.requireNoEditBehind(
        gate.only(definition.sources().keySet()),
        manifest,
        plan.compiled().dataflow().editedSince(manifest, plan.resend()));
    if (start.savepoint().isEmpty()) {
      sinks.requireEmptyUnless(gate);
    }
    start.savepoint().ifPresent(from -> requireSpoolsWithin(plan, from));
    sinks.requireNoTableSkips(manifest, gate);
    sinks.requireWithinLogs(manifest);
    Set<String> ahead = sinks.ahead(manifest);
    Optional<CatchUp> catchUp =
        start
            .savepoint()
            .map(from -> sinks.editedAndAhead(from, start.origin()))
            .filter(edited -> !edited.isEmpty())
            .map(
                edited ->
                    new CatchUp(
                        edited,
                        manifest,
                        sinks.cursors().stream().reduce(manifest.cursors(), Cursors::max),
                        sinks.resendHint(ahead)));
    return new Findings(ahead, catchUp, removedSources(definition, manifest));
  }

  /** A run empties its spools, so they must hold no transaction that lies beyond its end. */
  private static void requireSpoolsWithin(RunPlan plan, Savepoint from) {
    Cursors until = plan.until();
    for (QueryDefinition query : plan.compiled().definition().queries()) {
      for (SinkSummary sink : from.sinksOf(query.name())) {
        Cursors spooled = Cursors.parse(sink.spooledUpTo()).only(until.sources());
        if (spooled.isAnywhereAfter(until) && !plan.request().resend().contains(query.name())) {
          throw DeltagateException.refused(
              "query %s: a spool holds transactions up to %s, which is beyond --until"
                  .formatted(query.name(), spooled),
              "run with --until " + spooled.max(until).toString().replace(",", " --until "));
        }
      }
    }
  }

  /** Finds, beside a running job, what would keep an edit of its pipeline from starting. */
  static void requireReloadable(
      PipelineDefinition running, RunRequest request, CompiledPipeline edited, Set<String> resend) {
    PipelineDefinition definition = edited.definition();
    if (!request.until().isEmpty()) {
      throw DeltagateException.invalid(
          "a run with --until cannot be reloaded", "the next run takes the edited file");
    }
    if (!definition.name().equals(running.name())
        || !StateFolder.locate(definition.stateLocation())
            .equals(StateFolder.locate(running.stateLocation()))) {
      throw DeltagateException.invalid(
          "a reload cannot change pipeline.name or pipeline.state",
          "that is another pipeline; start it with a run of its own");
    }
    try {
      StateFolder state = new StateFolder(definition.stateLocation());
      RunPlan plan =
          new RunPlan(edited.requireNoProblems(), request.resending(resend, definition), state);
      StartingPoint start = StartingPoint.of(state, plan, new RunObserver() {});
      // Before the first checkpoint, the running job's own output would look like another's.
      if (start.savepoint().isPresent()) {
        run(plan, start);
        requireLogsKept(edited, start);
      }
    } catch (DeltagateException e) {
      throw Failures.rejectedEdit(e);
    }
  }

  /** Asks each source that the state has read whether it still has the log from there. */
  static void requireLogsKept(CompiledPipeline compiled, StartingPoint start) {
    start
        .cursors()
        .only(compiled.definition().sources().keySet())
        .sources()
        .forEach(source -> compiled.session(source).requireLogKept());
  }

  /** The file no longer says where a removed source's server is, so only the user can clean up. */
  private static List<Problem> removedSources(PipelineDefinition definition, Manifest manifest) {
    return manifest.sources().stream()
        .filter(source -> !definition.sources().containsKey(source))
        .map(
            source ->
                Problem.of(
                    "source "
                        + source
                        + " was removed, and what it made on its server is still there",
                    "if it was a postgres source, drop its slot, which keeps WAL, and its publication"))
        .toList();
  }
}
