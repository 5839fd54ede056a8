package dev.deltagate.flink;

import dev.deltagate.engine.dataflow.Dataflow;
import dev.deltagate.engine.exchange.Page;
import dev.deltagate.engine.state.Buckets;
import dev.deltagate.model.change.ChangeBatch;
import dev.deltagate.model.delta.Deltas;
import dev.deltagate.plan.Relation;
import dev.deltagate.savepoint.Manifest;
import dev.deltagate.savepoint.ResultSummary;
import dev.deltagate.serve.spec.ServeSpec;
import dev.deltagate.wire.WireType;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import org.apache.commons.lang3.StringUtils;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.datastream.DataStreamUtils;
import org.apache.flink.streaming.api.datastream.KeyedStream;
import org.apache.flink.streaming.api.datastream.SingleOutputStreamOperator;
import org.apache.flink.streaming.api.operators.ChainingStrategy;
import org.apache.flink.streaming.api.transformations.PhysicalTransformation;

/**
 * Wires the operators. Their ids do not depend on the queries, so a savepoint fits any later
 * pipeline, and the operators themselves work out what was edited.
 */
public final class Topology {
  private static final int LONGEST_NAME = 100;

  private final JobSpec spec;
  private final List<SingleOutputStreamOperator<Page>> levels = new ArrayList<>();
  private final Map<Integer, SingleOutputStreamOperator<Deltas>> routers = new HashMap<>();

  public Topology(JobSpec spec, List<DataStream<ChangeBatch>> sources) {
    this.spec = spec;
    Dataflow dataflow = spec.dataflow();
    add(changes(sources), new MirrorOperator(spec), "Gate and mirror", Manifest.OPERATOR);
    ((PhysicalTransformation<?>) levels.get(0).getTransformation())
        .setChainingStrategy(ChainingStrategy.ALWAYS);
    for (int level = 1; level < dataflow.resultLevel(); level++) {
      add(
          pages(level),
          new LevelOperator(spec, level),
          describe(level),
          "deltagate-level-" + level);
    }
    add(
        pages(dataflow.resultLevel()),
        new ResultOperator(spec),
        "Net by key",
        ResultSummary.OPERATOR);
    Optional.ofNullable(spec.serve()).ifPresent(this::serve);
  }

  private void serve(ServeSpec served) {
    int key = KeyedBackend.key(0);
    levels
        .get(levels.size() - 1)
        .getSideOutput(ServeOperator.INPUT)
        .keyBy(feed -> key, Types.INT)
        .transform("Serve", ServeOperator.FEED, new ServeOperator(served))
        .uid(ServeOperator.UID)
        .setParallelism(1)
        .setMaxParallelism(Buckets.COUNT);
  }

  /** The deltas for one of a query's sinks. Their consumer must run at parallelism 1. */
  public DataStream<Deltas> deltas(int query, int sink) {
    JobSpec.Route route = spec.routes().get(spec.routeOf(query, sink));
    if (route.task() == JobSpec.Route.STREAM) {
      return levels.get(levels.size() - 1).getSideOutput(SinkRouter.outputOf(route)).global();
    }
    return routers
        .computeIfAbsent(route.task(), task -> router(route))
        .getSideOutput(SinkRouter.outputOf(route));
  }

  private SingleOutputStreamOperator<Deltas> router(JobSpec.Route route) {
    return levels
        .get(levels.size() - 1)
        .getSideOutput(SinkRouter.inputOf(route))
        .global()
        .transform("Deltas", WireType.DELTAS, new SinkRouter(spec.routes()))
        .uid("deltagate-sink-task-" + route.task())
        .setParallelism(1);
  }

  private <I> void add(
      KeyedStream<I, Integer> input, StoreOperator<I> operator, String name, String uid) {
    levels.add(
        input
            .transform(name, StoreOperator.PAGES, operator)
            .uid(uid)
            .setParallelism(spec.dataflow().workers(operator.level))
            .setMaxParallelism(Buckets.COUNT)
            // Records are whole pages, so waiting to fill a buffer would only add latency.
            .setBufferTimeout(0));
  }

  /** A single source is chained to the mirror, so its changes are never serialized. */
  private static KeyedStream<ChangeBatch, Integer> changes(List<DataStream<ChangeBatch>> sources) {
    int key = KeyedBackend.key(0);
    if (sources.size() == 1) {
      sources.get(0).getTransformation().setMaxParallelism(Buckets.COUNT);
      return DataStreamUtils.reinterpretAsKeyedStream(sources.get(0), batch -> key, Types.INT);
    }
    return union(sources).keyBy(batch -> key, Types.INT);
  }

  private KeyedStream<Page, Integer> pages(int level) {
    int workers = spec.dataflow().workers(level);
    List<DataStream<Page>> senders = new ArrayList<>();
    spec.dataflow()
        .senders(level)
        .forEach(
            sender -> senders.add(levels.get(sender).getSideOutput(StoreOperator.pagesFor(level))));
    return union(senders)
        .keyBy(page -> KeyedBackend.key(Buckets.first(page.worker(), workers)), Types.INT);
  }

  @SuppressWarnings("unchecked") // Flink's union takes generic varargs.
  private static <T> DataStream<T> union(List<DataStream<T>> streams) {
    return streams.stream().reduce((a, b) -> a.union(b)).orElseThrow();
  }

  private String describe(int level) {
    Dataflow dataflow = spec.dataflow();
    String nodes =
        dataflow.nodes().stream()
            .filter(node -> node.level() == level && !(node.relation() instanceof Relation.Side))
            .flatMap(
                node ->
                    node.queries().stream()
                        .map(
                            query ->
                                node.relation().getClass().getSimpleName()
                                    + " for "
                                    + dataflow.queries().get(query).name()))
            .distinct()
            .collect(Collectors.joining(", "));
    return "Level " + level + ": " + StringUtils.abbreviate(nodes, LONGEST_NAME);
  }
}
