package dev.deltagate.run;

import dev.deltagate.config.CursorArguments;
import dev.deltagate.config.PipelineDefinition;
import dev.deltagate.config.QueryDefinition;
import dev.deltagate.model.cursor.Cursors;
import dev.deltagate.model.cursor.Lsn;
import dev.deltagate.model.delta.ResendHint;
import dev.deltagate.plan.QueryOptions;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.problem.Problem;
import dev.deltagate.savepoint.Manifest;
import dev.deltagate.savepoint.QueryText;
import dev.deltagate.savepoint.Savepoint;
import dev.deltagate.serve.copy.ServedMark;
import dev.deltagate.serve.spec.ServeSettings;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Collectors;

/**
 * What must run before an edit can be taken. After a kill, a sink that does not wait for
 * checkpoints can hold batches that the state does not know of. The edit's resync must start from
 * those, so the queries first run as they were, up to where the sinks are.
 *
 * @param until the furthest that the state or any sink has got
 * @param wayOut what to do if that cannot be run
 */
record CatchUp(Set<String> edited, Manifest manifest, Cursors until, String wayOut) {

  /**
   * The pipeline with its queries as the state has them. Those that are resent anyway stay edited.
   */
  PipelineDefinition definition(PipelineDefinition now, RunRequest request) {
    if (!manifest.texts().keySet().containsAll(edited)) {
      throw refusal("the state does not hold the text that it had");
    }
    List<QueryDefinition> queries = new ArrayList<>();
    for (QueryDefinition query : now.queries()) {
      QueryText text = manifest.texts().get(query.name());
      if (request.resend().contains(query.name())) {
        queries.add(query);
      } else if (text != null) {
        queries.add(
            new QueryDefinition(
                query.name(),
                text.sql(),
                text.key(),
                query.skipInitial(),
                query.skipsEdits(),
                text.everyWrite(),
                new QueryOptions(
                    text.options().assumeImmutable(),
                    text.options().serverCalls(),
                    text.options().recursionLimit(),
                    text.options().skipsErrors()),
                query.destinations()));
      }
    }
    return now.withQueries(queries);
  }

  /** Readers of a served query can be ahead as a sink can, and should not lose their positions. */
  static Optional<CatchUp> forReaders(RunPlan plan, StartingPoint start, Workspace workspace) {
    CompiledPipeline compiled = plan.compiled();
    ServeSettings serve = compiled.definition().serve();
    Optional<Manifest> state =
        start.savepointIf(StartingPoint.Origin.LATEST).map(Savepoint::manifest);
    if (serve == null || state.isEmpty() || !plan.request().resend().isEmpty()) {
      return Optional.empty();
    }
    Manifest manifest = state.get();
    Cursors seen =
        ServedMark.read(workspace.servedMark()).only(compiled.definition().sources().keySet());
    Set<String> edited =
        compiled.dataflow().editedSince(manifest, plan.resend()).stream()
            .filter(serve::serves)
            .filter(manifest.texts()::containsKey)
            .collect(Collectors.toCollection(TreeSet::new));
    // After a failover the mark may lie beyond the end of the log, where no run would ever get.
    return !edited.isEmpty()
            && seen.isAnywhereAfter(manifest.cursors())
            && !seen.isAnywhereAfter(plan.until())
            && seen.sources().stream()
                .noneMatch(source -> Lsn.isAfter(seen.get(source), compiled.session(source).now()))
        ? Optional.of(
            new CatchUp(
                edited,
                manifest,
                plan.sinks().cursors().stream().reduce(manifest.cursors().max(seen), Cursors::max),
                ResendHint.forQueries(edited)))
        : Optional.empty();
  }

  /** Runs up to the sinks. */
  RunRequest request(PipelineDefinition now, RunRequest request) {
    Map<String, String> ends = new HashMap<>();
    for (String source : now.sources().keySet()) {
      ends.put(source, until.has(source) ? Lsn.format(until.get(source)) : CursorArguments.NOW);
    }
    return new RunRequest(
        ends,
        request.savepoint(),
        request.resync(),
        request.resend(),
        -1,
        RunRequest.Purpose.CATCH_UP,
        "");
  }

  String situation() {
    return "query "
        + String.join(", ", edited)
        + " was edited, and a sink is ahead of the state, as after a kill";
  }

  DeltagateException refusal(String why) {
    return new DeltagateException(
        DeltagateException.Kind.REFUSED,
        List.of(
            new Problem(
                situation(),
                "the query as it was cannot catch up first: " + why,
                "run it as the sink last saw it with --until now, and then edit it; or "
                    + wayOut)));
  }
}
