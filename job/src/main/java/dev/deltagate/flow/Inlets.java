package dev.deltagate.flow;

import dev.deltagate.operator.JoinSide;
import dev.deltagate.operator.KeyEncoder;
import dev.deltagate.plan.Relation;
import dev.deltagate.state.Buckets;
import dev.deltagate.value.Row;
import java.util.List;

/** Addresses the rows that reach the end of an edge to the worker that owns their key. */
final class Inlets {
  private static final byte[] NO_KEY = new byte[0];

  /** Takes addressed rows. */
  @FunctionalInterface
  interface Carrier {
    Carrier NOWHERE = (level, target, port, bucket, key, row, weight) -> {};

    void add(int level, int target, int port, int bucket, byte[] key, Row row, long weight);
  }

  private Inlets() {}

  /** Sends to one of a result's ports. */
  static Steps.Next result(Dataflow dataflow, int query, int port, Carrier carrier) {
    int bucket = Query.bucket(dataflow.queries().get(query).name());
    return (row, weight) ->
        carrier.add(dataflow.resultLevel(), query, port, bucket, NO_KEY, row, weight);
  }

  static Steps.Next end(Dataflow dataflow, Node.Edge edge, Carrier carrier) {
    int target = edge.target();
    if (edge.toResult()) {
      return result(dataflow, target, edge.port(), carrier);
    }
    Node node = dataflow.nodes().get(target);
    KeyEncoder keys =
        KeyEncoder.bySql(keyColumns(node.relation()), node.relation().inputs().get(0).types());
    // Sides that meet in a join must agree on each key's bucket.
    long salt = node.relation() instanceof Relation.Side ? node.level() : node.space();
    Steps.Next keyed =
        (row, weight) -> {
          byte[] key = keys.encode(row);
          carrier.add(node.level(), target, edge.port(), Buckets.of(salt, key), key, row, weight);
        };
    if (!(node.relation() instanceof Relation.Side side)) {
      return keyed;
    }
    int[] strict = side.strict().stream().mapToInt(Integer::intValue).toArray();
    return (row, weight) -> {
      if (!anyNull(row, strict)) {
        keyed.accept(row, weight);
      } else if (side.tracked()) {
        int bucket = Buckets.of(salt, row.bytes());
        carrier.add(node.level(), target, JoinSide.UNMATCHABLE, bucket, NO_KEY, row, weight);
      }
    };
  }

  private static List<Integer> keyColumns(Relation relation) {
    if (relation instanceof Relation.Side side) {
      return side.key();
    }
    return relation instanceof Relation.Aggregate aggregate
        ? aggregate.groups()
        : ((Relation.TopK) relation).partition();
  }

  private static boolean anyNull(Row row, int[] columns) {
    for (int column : columns) {
      if (row.isNull(column)) {
        return true;
      }
    }
    return false;
  }
}
