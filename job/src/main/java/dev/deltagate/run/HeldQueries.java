package dev.deltagate.run;

import dev.deltagate.config.PipelineDefinition;
import dev.deltagate.config.QueryDefinition;
import dev.deltagate.engine.dataflow.CompiledQuery;
import dev.deltagate.engine.dataflow.Dataflow;
import dev.deltagate.model.change.CapturedTable;
import dev.deltagate.model.delta.ResultSchema;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.problem.Problem;
import dev.deltagate.savepoint.ResultSummary;
import dev.deltagate.savepoint.Savepoint;
import dev.deltagate.source.SourceSession;
import dev.deltagate.source.SourceSpec;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;

/**
 * Finds the queries that DDL has broken, so that the others can run without them. Such a query has
 * run before with the same text, and now does not compile, or reads a table that cannot be
 * followed. A new or edited query with the same fault is a mistake in the file, and stops the run.
 */
final class HeldQueries {
  /** A broken query's fault, and the columns that its sinks last saw. */
  record Held(Problem problem, ResultSchema schema) {
    Problem warning(String query) {
      return new Problem(
          "query " + query + " is held in error: " + problem.message(),
          problem.detail(),
          problem.hint().isEmpty()
              ? "mend the database, or edit the query and reload"
              : problem.hint());
    }
  }

  private HeldQueries() {}

  /** Compiles and checks a pipeline for a run. It may still have problems that no hold explains. */
  static CompiledPipeline compile(PipelineDefinition definition, RunRequest request) {
    Optional<Savepoint> from = StartingPoint.peek(definition, request);
    SinkQuestions sinks = SinkQuestions.of(definition, request, from);
    CompiledPipeline whole = new CompiledPipeline(definition, from, Map.of(), sinks).check();
    if (!whole.hasProblems()
        || definition.sources().values().stream().noneMatch(SourceSpec::followsDdl)) {
      return whole;
    }
    Map<String, Held> held;
    try {
      held = from.map(state -> find(whole, state)).orElse(Map.of());
    } catch (DeltagateException e) {
      // A server cannot be read, which the run reports once it gets that far.
      return whole;
    }
    if (held.isEmpty()) {
      return whole;
    }
    whole.close();
    return new CompiledPipeline(definition, from, held, sinks).check();
  }

  /** Names a held query whose fault has gone or changed, if there is one. */
  static Optional<String> firstChanged(PipelineDefinition definition, Map<String, Held> held) {
    List<QueryDefinition> queries =
        definition.queries().stream().filter(query -> held.containsKey(query.name())).toList();
    try (CompiledPipeline compiled = new CompiledPipeline(definition.withQueries(queries))) {
      Map<String, Problem> faults = faults(compiled);
      List<String> planned =
          compiled.dataflow().queries().stream().map(CompiledQuery::name).toList();
      return held.entrySet().stream()
          .filter(
              query -> {
                Problem fault = faults.get(query.getKey());
                return fault == null
                    ? planned.contains(query.getKey())
                    : !fault.message().equals(query.getValue().problem.message());
              })
          .map(Map.Entry::getKey)
          .findFirst();
    }
  }

  private static Map<String, Held> find(CompiledPipeline compiled, Savepoint state) {
    Map<String, Problem> faults = faults(compiled);
    Map<String, Held> held = new TreeMap<>();
    for (QueryDefinition query : compiled.definition().queries()) {
      Problem fault = faults.get(query.name());
      if (fault != null
          && CompiledPipeline.text(query).equals(state.manifest().texts().get(query.name()))) {
        state.results().stream()
            .filter(result -> result.query().equals(query.name()))
            .findAny()
            .flatMap(ResultSummary::schema)
            .ifPresent(schema -> held.put(query.name(), new Held(fault, schema)));
      }
    }
    return held;
  }

  /** The first fault of each query. A source that is at fault even without tables blames none. */
  private static Map<String, Problem> faults(CompiledPipeline compiled) {
    Map<String, Problem> faults = new HashMap<>(compiled.rejected());
    for (String source : compiled.definition().sources().keySet()) {
      List<CapturedTable> all = compiled.dataflow().capturedTables(source);
      if (all.isEmpty()) {
        continue;
      }
      SourceSession session = compiled.session(source);
      if (session.check(all).isEmpty() || !session.check(List.of()).isEmpty()) {
        continue;
      }
      for (CompiledQuery query : compiled.dataflow().queries()) {
        session.check(Dataflow.of(List.of(query), 1).capturedTables(source)).stream()
            .findFirst()
            .ifPresent(fault -> faults.putIfAbsent(query.name(), fault));
      }
    }
    return faults;
  }
}
