package dev.deltagate.engine.dataflow;

import dev.deltagate.engine.state.Buckets;
import dev.deltagate.plan.Relation;
import java.io.Serializable;
import java.util.List;

/**
 * A scan or constant (at level 0), or a stateful relation.
 *
 * @param space the first of its spaces in the store
 * @param loop the index of the recursion whose worker runs it, or -1
 * @param queries the queries that depend on it
 */
public record Node(
    int level, long space, Relation relation, int loop, List<Integer> queries, List<Edge> edges)
    implements Serializable {
  /**
   * Where a node's rows go. An edge from a join's side to the join stays within a worker.
   *
   * @param steps the stateless relations on the way, first to last
   * @param target a node's index, or with {@code toResult} a query's
   */
  public record Edge(List<Relation.Unary> steps, boolean toResult, int target, int port)
      implements Serializable {}

  /** Of a recursion: the one bucket that holds its state, and that of all the nodes in it. */
  public int loopBucket() {
    return Buckets.of(space, new byte[0]);
  }
}
