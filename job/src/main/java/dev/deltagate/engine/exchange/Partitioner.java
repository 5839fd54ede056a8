package dev.deltagate.engine.exchange;

import dev.deltagate.engine.dataflow.CompiledQuery;
import dev.deltagate.engine.dataflow.Dataflow;
import dev.deltagate.engine.dataflow.Node;
import dev.deltagate.engine.dataflow.Port;
import dev.deltagate.engine.state.Buckets;
import dev.deltagate.engine.state.KeyEncoder;
import dev.deltagate.model.codec.ByteWriter;
import dev.deltagate.model.value.Projection;
import dev.deltagate.model.value.Row;
import dev.deltagate.plan.Relation;
import java.util.List;
import java.util.function.ToIntFunction;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/** Addresses the rows that reach the end of an edge to the worker that owns their key. */
final class Partitioner {
  private static final byte[] NO_KEY = new byte[0];

  /** Takes addressed rows. */
  @FunctionalInterface
  interface RowSender {
    RowSender DISCARD = (level, target, port, bucket, key, row, weight) -> {};

    void add(int level, int target, int port, int bucket, byte[] key, Row row, long weight);
  }

  private Partitioner() {}

  /** Sends to one of a result's ports. */
  static EdgeSteps.RowConsumer result(Dataflow dataflow, int query, int port, RowSender sender) {
    int bucket = CompiledQuery.bucket(dataflow.queries().get(query).name());
    return (row, weight) ->
        sender.add(dataflow.resultLevel(), query, port, bucket, NO_KEY, row, weight);
  }

  static EdgeSteps.RowConsumer end(Dataflow dataflow, Node.Edge edge, RowSender sender) {
    int target = edge.target();
    if (edge.toResult()) {
      return result(dataflow, target, edge.port(), sender);
    }
    Node node = dataflow.nodes().get(target);
    if (edge.port() == Port.CLOCK) {
      int workers = dataflow.workers(node.level());
      return (row, weight) -> {
        for (int worker = 0; worker < workers; worker++) {
          sender.add(
              node.level(),
              target,
              Port.CLOCK,
              Buckets.first(worker, workers),
              NO_KEY,
              row,
              weight);
        }
      };
    }
    KeyEncoder keys =
        KeyEncoder.bySql(keyColumns(node.relation()), node.relation().inputs().get(0).types());
    // Sides that meet in a join must agree on each key's bucket.
    long salt = node.relation() instanceof Relation.Side ? node.level() : node.space();
    ToIntFunction<byte[]> buckets =
        node.loop() < 0
            ? key -> Buckets.of(salt, key)
            : key -> dataflow.nodes().get(node.loop()).loopBucket();
    UnaryOperator<Row> exact = exactKey(node.relation());
    EdgeSteps.RowConsumer keyed =
        (row, weight) -> {
          byte[] key =
              exact == null
                  ? keys.encode(row)
                  : new ByteWriter().writeSized(exact.apply(row).bytes()).toArray();
          sender.add(node.level(), target, edge.port(), buckets.applyAsInt(key), key, row, weight);
        };
    if (!(node.relation() instanceof Relation.Side side)) {
      return keyed;
    }
    int[] strict = side.strict().stream().mapToInt(Integer::intValue).toArray();
    return (row, weight) -> {
      if (!anyNull(row, strict)) {
        keyed.accept(row, weight);
      } else if (side.tracked()) {
        int bucket = buckets.applyAsInt(row.bytes());
        sender.add(node.level(), target, Port.UNMATCHABLE, bucket, NO_KEY, row, weight);
      }
    };
  }

  /** The part of a row that is its key byte for byte, where 1.0 and 1.00 must be told apart. */
  private static @Nullable UnaryOperator<Row> exactKey(Relation relation) {
    return relation instanceof Relation.ServerCall call
        ? new Projection(call.key())::apply
        : relation instanceof Relation.Timed ? row -> row : null;
  }

  private static List<Integer> keyColumns(Relation relation) {
    if (relation instanceof Relation.Timed
        || relation instanceof Relation.ServerCall
        || relation instanceof Relation.Recursion) {
      return List.of();
    }
    if (relation instanceof Relation.Side side) {
      return side.key();
    } else if (relation instanceof Relation.Window window) {
      return window.partition();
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
