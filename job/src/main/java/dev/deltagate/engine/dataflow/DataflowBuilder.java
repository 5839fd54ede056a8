package dev.deltagate.engine.dataflow;

import dev.deltagate.model.value.Digest;
import dev.deltagate.model.value.Row;
import dev.deltagate.plan.Relation;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.IntFunction;
import java.util.stream.Stream;

/**
 * Turns plans into nodes and edges. Equal relations of one query become one node. Different queries
 * share only the nodes that have nothing but scans and joins below them. A query that is added
 * later must be given a shared node's rows and errors so far, and only scans and joins can compute
 * both again.
 */
final class DataflowBuilder {
  private static final Relation SEED = new Relation.Constant(List.of(), List.of(Row.EMPTY));

  private final List<Node> nodes = new ArrayList<>();
  private final Fingerprints fingerprints = new Fingerprints();
  private final Map<String, Integer> made = new HashMap<>();
  private final IdentityHashMap<Relation, Placement> placements = new IdentityHashMap<>();
  private final List<CompiledQuery> queries;
  private int query;

  /** The recursion whose input is being connected, or -1. */
  private int loop = -1;

  /**
   * Where a relation runs.
   *
   * @param looping whether it reads the rows of a recursion around it. It then runs with that, and
   *     its level is only that of its highest input from outside.
   */
  private record Placement(int level, boolean shareable, boolean looping) {}

  private DataflowBuilder(List<CompiledQuery> queries) {
    this.queries = queries;
  }

  static List<Node> nodes(List<CompiledQuery> queries) {
    DataflowBuilder builder = new DataflowBuilder(queries);
    for (; builder.query < queries.size(); builder.query++) {
      builder.connect(
          queries.get(builder.query).plan().root(),
          new Node.Edge(List.of(), true, builder.query, Port.ROW),
          true);
    }
    return builder.nodes;
  }

  /** Makes the query depend on the relation's nodes, and adds the edge to them if it is new. */
  private void connect(Relation relation, Node.Edge edge, boolean isNew) {
    if (relation instanceof Relation.Union) {
      relation.inputs().forEach(input -> connect(input, edge, isNew));
    } else if (relation instanceof Relation.Unary step && !relation.isStateful()) {
      List<Relation.Unary> steps = Stream.concat(Stream.of(step), edge.steps().stream()).toList();
      connect(
          step.input(), new Node.Edge(steps, edge.toResult(), edge.target(), edge.port()), isNew);
    } else if (relation instanceof Relation.Iteration) {
      addEdge(loop, edge, isNew);
    } else {
      Placement placement = placement(relation);
      addEdge(
          placement.looping
              ? node(relation, nodes.get(loop).level(), loop)
              : node(relation, placement.level, -1),
          edge,
          isNew);
    }
  }

  private void addEdge(int from, Node.Edge edge, boolean isNew) {
    if (isNew) {
      nodes.get(from).edges().add(edge);
    }
  }

  /** Edges carry other rows under {@code on-error: skip}, so only such queries share their ends. */
  private String sharers(int level) {
    return level > 0 && queries.get(query).skipsErrors() ? CompiledQuery.SKIPPING_ERRORS : "";
  }

  private int node(Relation relation, int level, int within) {
    String owner =
        within >= 0
            ? "loop " + nodes.get(within).space()
            : placement(relation).shareable ? sharers(level) : queries.get(query).identity();
    String identity = "node\0" + level + "\0" + owner + "\0" + fingerprints.of(relation);
    int index = made.computeIfAbsent(identity, unused -> nodes.size());
    boolean isNew = index == nodes.size();
    if (isNew) {
      long space = Digest.of(identity) & ~0xFL;
      nodes.add(
          new Node(
              level,
              space,
              relation,
              relation instanceof Relation.Recursion ? index : within,
              new ArrayList<>(),
              new ArrayList<>()));
    }
    if (!nodes.get(index).queries().contains(query)) {
      nodes.get(index).queries().add(query);
      connectInputs(index, isNew);
    }
    return index;
  }

  private void connectInputs(int index, boolean isNew) {
    Node node = nodes.get(index);
    IntFunction<Node.Edge> edge = port -> new Node.Edge(List.of(), false, index, port);
    if (node.relation() instanceof Relation.Join join) {
      for (int side = 0; side < 2; side++) {
        addEdge(node(join.side(side), node.level(), node.loop()), edge.apply(side), isNew);
      }
    } else if (node.relation() instanceof Relation.Recursion recursion) {
      int outer = loop;
      loop = index;
      connect(recursion.input(), edge.apply(Port.ROW), isNew);
      loop = outer;
    } else if (node.relation() instanceof Relation.Unary unary) {
      connect(unary.input(), edge.apply(0), isNew);
    }
    if (node.relation() instanceof Relation.Aggregate aggregate && aggregate.total()) {
      connect(SEED, edge.apply(Port.SEED), isNew);
    } else if (node.relation() instanceof Relation.Timed) {
      connect(new Relation.Clock(), edge.apply(Port.CLOCK), isNew);
    }
  }

  private Placement placement(Relation relation) {
    Placement placement = placements.get(relation);
    if (placement == null) {
      List<Placement> inputs = relation.inputs().stream().map(this::placement).toList();
      int below = inputs.stream().mapToInt(Placement::level).max().orElse(0);
      boolean looping =
          relation instanceof Relation.Iteration
              || (!(relation instanceof Relation.Recursion)
                  && inputs.stream().anyMatch(Placement::looping));
      placement =
          new Placement(
              relation.isStateful() && !looping ? below + 1 : below,
              (relation instanceof Relation.Join || !relation.isStateful())
                  && inputs.stream().allMatch(Placement::shareable),
              looping);
      placements.put(relation, placement);
    }
    return placement;
  }
}
