package dev.deltagate.run;

import dev.deltagate.config.PipelineDefinition;
import dev.deltagate.engine.dataflow.CompiledQuery;
import dev.deltagate.engine.dataflow.Dataflow;
import dev.deltagate.engine.dataflow.Node;
import dev.deltagate.engine.operator.IncrementalOperator;
import dev.deltagate.engine.result.ResultWorker;
import dev.deltagate.plan.Relation;
import dev.deltagate.serve.spec.PlanStep;
import dev.deltagate.serve.spec.ServeSpec;
import dev.deltagate.serve.spec.ServedQuery;
import dev.deltagate.sql.Explain;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Works out what a job serves. */
final class ServePlan {
  private ServePlan() {}

  /** {@code workspace} is that of an embedded run. */
  static Optional<ServeSpec> of(RunPlan plan, @Nullable Workspace workspace) {
    PipelineDefinition definition = plan.compiled().definition();
    Dataflow dataflow = plan.compiled().dataflow();
    return Optional.ofNullable(definition.serve())
        .map(
            settings ->
                new ServeSpec(
                    settings,
                    definition.name(),
                    definition.name() + " " + definition.stateLocation(),
                    plan.run(),
                    IntStream.range(0, dataflow.queries().size())
                        .filter(index -> settings.serves(dataflow.queries().get(index).name()))
                        .mapToObj(index -> served(plan.compiled(), index))
                        .toList(),
                    new LinkedHashMap<>(definition.sources()),
                    definition.startAfter(),
                    workspace == null ? null : workspace.servedMark().toString()));
  }

  private static ServedQuery served(CompiledPipeline compiled, int index) {
    Dataflow dataflow = compiled.dataflow();
    CompiledQuery query = dataflow.queries().get(index);
    int level = dataflow.resultLevel();
    PlanStep plan = step(Explain.outline(query.plan()), dataflow.stateOf(index), dataflow);
    return new ServedQuery(
        query.name(),
        index,
        ResultWorker.owner(dataflow, query.name()),
        query.copyVersion(),
        query.plan().schema(),
        query.everyWrite(),
        query.plan().readsClock(),
        dataflow.sources(index).stream().anyMatch(compiled::hasAsciiCase),
        dataflow.sources(index).stream().sorted().toList(),
        query.text().sql(),
        new PlanStep(
            plan.title(),
            plan.details(),
            List.of(range(dataflow, level, query.resultSpace())),
            plan.inputs()));
  }

  private static PlanStep step(
      Explain.Outline outline, Function<Relation, List<Node>> state, Dataflow dataflow) {
    Relation relation = outline.relation();
    List<PlanStep.StateRange> ranges =
        relation instanceof Relation.Scan scan
            ? List.of(range(dataflow, 0, scan.table().name().id()))
            : Stream.ofNullable(relation)
                .flatMap(known -> state.apply(known).stream())
                .map(node -> range(dataflow, node.level(), node.space()))
                .toList();
    return new PlanStep(
        outline.title(),
        outline.details(),
        ranges,
        outline.inputs().stream().map(input -> step(input, state, dataflow)).toList());
  }

  private static PlanStep.StateRange range(Dataflow dataflow, int level, long space) {
    return new PlanStep.StateRange(
        level, dataflow.workers(level), space, IncrementalOperator.SPACES);
  }
}
