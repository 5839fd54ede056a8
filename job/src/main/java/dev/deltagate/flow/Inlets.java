package dev.deltagate.flow;

import dev.deltagate.operator.JoinOperator;
import dev.deltagate.operator.KeyEncoder;
import dev.deltagate.plan.Relation;
import dev.deltagate.state.Buckets;
import dev.deltagate.value.Row;
import dev.deltagate.value.SqlType;
import java.util.List;

/** Addresses the rows that reach the end of an edge to the worker that owns their key. */
final class Inlets {
  private static final byte[] NO_KEY = new byte[0];

  private Inlets() {}

  /** Sends to one of a result's ports. */
  static Steps.Next result(Dataflow dataflow, int query, int port, Outbox outbox) {
    int bucket = Query.bucket(dataflow.queries().get(query).name());
    return (row, weight) ->
        outbox.add(dataflow.resultLevel(), query, port, bucket, NO_KEY, row, weight);
  }

  static Steps.Next node(Dataflow dataflow, int target, int port, Outbox outbox) {
    Node node = dataflow.nodes().get(target);
    List<SqlType> types =
        node.relation().inputs().get(node.relation() instanceof Relation.Join ? port : 0).types();
    KeyEncoder keys = KeyEncoder.bySql(keyColumns(node.relation(), port), types);
    Steps.Next keyed =
        (row, weight) -> {
          byte[] key = keys.encode(row);
          outbox.add(node.level(), target, port, Buckets.of(node.space(), key), key, row, weight);
        };
    if (!(node.relation() instanceof Relation.Join join)) {
      return keyed;
    }
    int[] strict =
        join.keys().stream()
            .filter(key -> !key.nullsMatch())
            .mapToInt(key -> column(key, port))
            .toArray();
    boolean tracked = JoinOperator.tracks(join.kind(), port);
    return (row, weight) -> {
      if (!anyNull(row, strict)) {
        keyed.accept(row, weight);
      } else if (tracked) {
        int bucket = Buckets.of(node.space(), row.bytes());
        outbox.add(
            node.level(), target, port + JoinOperator.UNMATCHABLE, bucket, NO_KEY, row, weight);
      }
    };
  }

  private static List<Integer> keyColumns(Relation relation, int port) {
    if (relation instanceof Relation.Join join) {
      return join.keys().stream().map(key -> column(key, port)).toList();
    }
    return relation instanceof Relation.Aggregate aggregate
        ? aggregate.groups()
        : ((Relation.TopK) relation).partition();
  }

  private static int column(Relation.Join.Key key, int port) {
    return port == JoinOperator.LEFT ? key.left() : key.right();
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
