package dev.deltagate.flow;

import dev.deltagate.plan.Relation;
import java.io.Serializable;
import java.util.List;

/**
 * A scan or constant (at level 0), or a stateful relation.
 *
 * @param space the first of its spaces in the store
 */
public record Node(int query, int level, long space, Relation relation, List<Edge> edges)
    implements Serializable {

  /**
   * A way out of a node.
   *
   * @param steps the stateless relations on the way, first to last
   * @param target a node's index, or {@link #RESULT}
   */
  public record Edge(List<Relation.Unary> steps, int target, int port) implements Serializable {
    public static final int RESULT = -1;
  }
}
