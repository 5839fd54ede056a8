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
 * share only the nodes that have no aggregate, top-k or window below them. A query that is added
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

  private record Placement(int level, boolean shareable) {}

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
    } else if (relation instanceof Relation.Unary step && !isStateful(relation)) {
      List<Relation.Unary> steps = Stream.concat(Stream.of(step), edge.steps().stream()).toList();
      connect(
          step.input(), new Node.Edge(steps, edge.toResult(), edge.target(), edge.port()), isNew);
    } else {
      connect(relation, placement(relation).level, edge, isNew);
    }
  }

  private void connect(Relation relation, int level, Node.Edge edge, boolean isNew) {
    Node node = nodes.get(node(relation, level));
    if (isNew) {
      node.edges().add(edge);
    }
  }

  private int node(Relation relation, int level) {
    String owner = placement(relation).shareable ? "" : queries.get(query).identity();
    String identity = "node\0" + level + "\0" + owner + "\0" + fingerprints.of(relation);
    int index = made.computeIfAbsent(identity, unused -> nodes.size());
    boolean isNew = index == nodes.size();
    if (isNew) {
      long space = Digest.of(identity) & ~0xFL;
      nodes.add(new Node(level, space, relation, new ArrayList<>(), new ArrayList<>()));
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
        connect(join.side(side), node.level(), edge.apply(side), isNew);
      }
    } else if (node.relation() instanceof Relation.Unary unary) {
      connect(unary.input(), edge.apply(0), isNew);
    }
    if (node.relation() instanceof Relation.Aggregate aggregate && aggregate.total()) {
      connect(SEED, edge.apply(Port.SEED), isNew);
    }
  }

  private Placement placement(Relation relation) {
    Placement placement = placements.get(relation);
    if (placement == null) {
      List<Placement> inputs = relation.inputs().stream().map(this::placement).toList();
      int below = inputs.stream().mapToInt(Placement::level).max().orElse(0);
      placement =
          new Placement(
              isStateful(relation) ? below + 1 : below,
              (relation instanceof Relation.Join || !isStateful(relation))
                  && inputs.stream().allMatch(Placement::shareable));
      placements.put(relation, placement);
    }
    return placement;
  }

  private static boolean isStateful(Relation relation) {
    return relation instanceof Relation.Join
        || relation instanceof Relation.Aggregate
        || relation instanceof Relation.TopK
        || relation instanceof Relation.Window;
  }
}
