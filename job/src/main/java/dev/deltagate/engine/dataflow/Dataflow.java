package dev.deltagate.engine.dataflow;

import dev.deltagate.model.catalog.TableName;
import dev.deltagate.model.change.CapturedTable;
import dev.deltagate.model.value.Digest;
import dev.deltagate.model.value.ValueLimits;
import dev.deltagate.plan.AggregateFunction;
import dev.deltagate.plan.Relation;
import dev.deltagate.savepoint.Manifest;
import dev.deltagate.savepoint.QueryText;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** All of a pipeline's queries as levels of nodes: the mirror at 0, the results at the last. */
public record Dataflow(
    List<CompiledQuery> queries, List<Node> nodes, int resultLevel, int parallelism)
    implements Serializable {

  public static Dataflow of(List<CompiledQuery> queries, int parallelism) {
    List<Node> nodes = DataflowBuilder.nodes(queries);
    int depth = nodes.stream().mapToInt(Node::level).max().orElse(0);
    return new Dataflow(List.copyOf(queries), nodes, depth + 1, parallelism);
  }

  public int workers(int level) {
    return level == 0
        ? 1
        : level == resultLevel ? Math.min(parallelism, queries.size()) : parallelism;
  }

  /**
   * The levels that send pages to this one. All send to the results, since any can have an error.
   */
  public List<Integer> senders(int level) {
    return IntStream.range(0, level)
        .filter(from -> level == resultLevel || sends(from, level))
        .boxed()
        .toList();
  }

  private boolean sends(int from, int to) {
    return nodes.stream()
        .filter(node -> node.level() == from)
        .flatMap(node -> node.edges().stream())
        .anyMatch(edge -> !edge.toResult() && nodes.get(edge.target()).level() == to);
  }

  /** The queries that depend on an edge. */
  public List<Integer> queries(Node.Edge edge) {
    return edge.toResult() ? List.of(edge.target()) : nodes.get(edge.target()).queries();
  }

  /** What the queries read of a source's tables. */
  public List<CapturedTable> capturedTables(String source) {
    Map<String, List<Relation.Scan>> byTable = new TreeMap<>();
    for (Node node : nodes) {
      if (node.relation() instanceof Relation.Scan scan
          && scan.table().name().source().equals(source)) {
        TableName name = scan.table().name();
        byTable
            .computeIfAbsent(name.schema() + "\0" + name.table(), unused -> new ArrayList<>())
            .add(scan);
      }
    }
    List<TableName> views =
        queries.stream()
            .flatMap(query -> query.plan().views().stream())
            .filter(view -> view.source().equals(source))
            .distinct()
            .toList();
    return byTable.values().stream()
        .map(
            scans ->
                CapturedTable.of(
                    scans.get(0).table(),
                    scans.stream().flatMap(scan -> scan.columns().stream()).toList()))
        .map(capture -> capture.through(views))
        .toList();
  }

  /** Each query's version, by its name. */
  public Map<String, String> versions() {
    return queries.stream().collect(Collectors.toMap(CompiledQuery::name, CompiledQuery::version));
  }

  /**
   * The queries that have been edited since a manifest was written, except those that are resent.
   */
  public List<String> editedSince(Manifest manifest, ResendRequest resend) {
    return queries.stream()
        .filter(query -> manifest.isEdited(query.name(), query.version(), query.text()))
        .map(CompiledQuery::name)
        .filter(name -> resend.epochOf(name) == 0)
        .toList();
  }

  /** Each query's text, by its name. */
  public Map<String, QueryText> texts() {
    return queries.stream().collect(Collectors.toMap(CompiledQuery::name, CompiledQuery::text));
  }

  /** The sources that a query reads. */
  public Set<String> sources(int query) {
    return nodes.stream()
        .filter(node -> node.queries().contains(query))
        .flatMap(
            node ->
                node.relation() instanceof Relation.Scan scan
                    ? Stream.of(scan.table().name().source())
                    : Stream.empty())
        .collect(Collectors.toSet());
  }

  /** Finds the nodes that hold the state of a relation in a query's plan. */
  public Function<Relation, List<Node>> stateOf(int query) {
    Fingerprints fingerprints = new Fingerprints();
    Map<String, List<Node>> byFingerprint =
        nodes.stream()
            .filter(node -> node.queries().contains(query))
            .collect(Collectors.groupingBy(node -> fingerprints.of(node.relation())));
    return relation ->
        (relation instanceof Relation.Join join
                ? Stream.<Relation>of(join, join.side(0), join.side(1))
                : Stream.of(relation).filter(Relation::isStateful))
            .flatMap(part -> byFingerprint.getOrDefault(fingerprints.of(part), List.of()).stream())
            .toList();
  }

  /** The queries that read the clock. */
  public List<Integer> timedQueries() {
    return nodes.stream()
        .filter(node -> node.relation() instanceof Relation.Clock)
        .flatMap(node -> node.queries().stream())
        .toList();
  }

  /** Changes when a query or the set of its sinks does, or the heap that limits a query. */
  public String definition() {
    return Digest.hex(
        queries.stream()
            .map(
                query ->
                    query.name()
                        + query.version()
                        + (collects(query) ? " in " + ValueLimits.HEAP_BYTES : "")
                        + query.sinks().stream().map(CompiledQuery.QuerySink::digestText).toList())
            .toList()
            .toString());
  }

  /**
   * How large a group may be follows the heap, so another heap can change such a query's result.
   */
  private static boolean collects(CompiledQuery query) {
    return query.plan().root().descendants().stream()
        .anyMatch(
            relation ->
                relation instanceof Relation.Aggregate aggregate
                    && aggregate.calls().stream()
                        .anyMatch(call -> call.function() instanceof AggregateFunction.Collecting));
  }
}
