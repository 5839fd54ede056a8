package dev.deltagate.flow;

import dev.deltagate.operator.AggregateOperator;
import dev.deltagate.plan.Relation;
import dev.deltagate.value.Digest;
import dev.deltagate.value.Row;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** Turns one query's plan into nodes and edges. Equal relations become one node. */
final class Lowering {
  private static final Relation SEED = new Relation.Constant(List.of(), List.of(Row.EMPTY));

  private final int index;
  private final Query query;
  private final List<Node> nodes;
  private final Fingerprints fingerprints = new Fingerprints();
  private final Map<String, Integer> made = new HashMap<>();

  private Lowering(int index, Query query, List<Node> nodes) {
    this.index = index;
    this.query = query;
    this.nodes = nodes;
  }

  static void addNodes(int index, Query query, List<Node> nodes) {
    Lowering lowering = new Lowering(index, query, nodes);
    lowering.connect(query.plan().root(), List.of(), Node.Edge.RESULT, Dataflow.ROW);
  }

  private void connect(Relation relation, List<Relation.Unary> steps, int target, int port) {
    if (relation instanceof Relation.Union) {
      relation.inputs().forEach(input -> connect(input, steps, target, port));
    } else if (relation instanceof Relation.Unary step && !isStateful(relation)) {
      connect(step.input(), Stream.concat(Stream.of(step), steps.stream()).toList(), target, port);
    } else {
      nodes.get(node(relation)).edges().add(new Node.Edge(steps, target, port));
    }
  }

  private int node(Relation relation) {
    String fingerprint = fingerprints.of(relation);
    Integer known = made.get(fingerprint);
    if (known != null) {
      return known;
    }
    int node = nodes.size();
    made.put(fingerprint, node);
    long space = Digest.of("node\0" + query.name() + "\0" + query.version() + fingerprint) & ~0xFL;
    nodes.add(new Node(index, level(relation), space, relation, new ArrayList<>()));
    for (int port = 0; port < relation.inputs().size(); port++) {
      connect(relation.inputs().get(port), List.of(), node, port);
    }
    if (relation instanceof Relation.Aggregate aggregate && aggregate.total()) {
      connect(SEED, List.of(), node, AggregateOperator.SEED);
    }
    return node;
  }

  private static int level(Relation relation) {
    int below = relation.inputs().stream().mapToInt(Lowering::level).max().orElse(0);
    return isStateful(relation) ? below + 1 : below;
  }

  private static boolean isStateful(Relation relation) {
    return relation instanceof Relation.Join
        || relation instanceof Relation.Aggregate
        || relation instanceof Relation.TopK;
  }
}
