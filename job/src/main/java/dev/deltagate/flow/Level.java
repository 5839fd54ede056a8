package dev.deltagate.flow;

import static java.util.Objects.requireNonNull;

import dev.deltagate.operator.AggregateOperator;
import dev.deltagate.operator.JoinOperator;
import dev.deltagate.operator.Operator;
import dev.deltagate.operator.TopKOperator;
import dev.deltagate.plan.Relation;
import dev.deltagate.state.Buckets;
import dev.deltagate.state.Store;
import dev.deltagate.value.Row;
import java.util.BitSet;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** One worker's share of the joins, aggregates and top-k nodes of one level. */
public final class Level implements Inbox.Receiver {
  private final Outbox outbox;
  private final @Nullable Operator[] operators;
  private final BitSet unsettled = new BitSet();

  public Level(Dataflow dataflow, int level, Store store, Outbox outbox) {
    this.outbox = outbox;
    this.operators = new Operator[dataflow.nodes().size()];
    for (int i = 0; i < operators.length; i++) {
      Node node = dataflow.nodes().get(i);
      if (node.level() == level) {
        operators[i] = operator(node, store, new Fanout(dataflow, node, outbox));
      }
    }
  }

  private static Operator operator(Node node, Store store, Fanout output) {
    if (node.relation() instanceof Relation.Join join) {
      return new JoinOperator(join, store, node.space(), output);
    }
    if (node.relation() instanceof Relation.Aggregate aggregate) {
      return new AggregateOperator(aggregate, store, node.space(), output);
    }
    return new TopKOperator((Relation.TopK) node.relation(), store, node.space(), output);
  }

  /** The first space of each node of a level. */
  public static List<Long> spaces(Dataflow dataflow, int level) {
    return dataflow.nodes().stream()
        .filter(node -> node.level() == level)
        .map(Node::space)
        .toList();
  }

  /** Frees a worker's share of a node that the pipeline no longer has. */
  public static void free(Store store, long space, int worker, int workers) {
    for (int bucket = Buckets.first(worker, workers);
        bucket < Buckets.first(worker + 1, workers);
        bucket++) {
      for (int i = 0; i < Operator.SPACES; i++) {
        store.clear(space + i, bucket);
      }
    }
  }

  @Override
  public void accept(int target, int port, int bucket, byte[] key, Row row, long weight) {
    requireNonNull(operators[target]).apply(port, bucket, key, row, weight);
    unsettled.set(target);
  }

  @Override
  public void advance(long next) {
    settle();
    outbox.advance(next);
  }

  /** Has the operators emit what they have put off. */
  public void settle() {
    for (int i = unsettled.nextSetBit(0); i >= 0; i = unsettled.nextSetBit(i + 1)) {
      requireNonNull(operators[i]).settle();
    }
    unsettled.clear();
  }
}
