package dev.deltagate.sql.optimize;

import dev.deltagate.model.value.SqlType;
import dev.deltagate.plan.Relation.Join.Kind;
import dev.deltagate.sql.aggregate.Aggregates;
import dev.deltagate.sql.algebra.Node;
import dev.deltagate.sql.algebra.Nodes;
import dev.deltagate.sql.algebra.Variables;
import dev.deltagate.sql.expression.Scalar;
import dev.deltagate.sql.expression.Scalar.Variable;
import dev.deltagate.sql.expression.Scalars;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Turns every subquery into a join, innermost first. Most only compare their rows with the outer
 * row, and {@link Hoisting} makes that the join's condition. Any other, and any that might raise
 * for rows that the outer query never asks about, is computed for a {@link Domain}.
 */
public final class Decorrelation {
  private final Variables variables;

  public Decorrelation(Variables variables) {
    this.variables = variables;
  }

  public Node apply(Node node) {
    Node below = Nodes.mapInputs(node, this::apply);
    return below instanceof Node.Apply apply
        ? Nodes.bounded(decorrelate(apply.join(), apply.guard()))
        : below;
  }

  private Node decorrelate(Node.Join join, Scalar guard) {
    Set<Variable> outer = new HashSet<>(join.left().outputs());
    boolean guarded = !guard.equals(Scalars.TRUE);

    if (!guarded && !Nodes.uses(join.right(), outer)) {
      return isUnconditional(join) && Nodes.isSingleRow(join.right())
          ? new Node.Join(Kind.INNER, join.left(), join.right(), Scalars.TRUE)
          : join;
    } else if (join.kind() == Kind.INNER && isRowByRow(join.right())) {
      return new Node.Filter(graft(join.left(), join.right()), join.condition());
    }
    Node hoisted = guarded ? null : hoist(join, new Hoisting(outer, variables));
    return hoisted != null ? hoisted : Domain.join(join, guard, variables);
  }

  private static boolean isUnconditional(Node.Join join) {
    return join.kind() != Kind.MARK && join.condition().equals(Scalars.TRUE);
  }

  /** Whether every left row gets the one row of an aggregate without GROUP BY. */
  static boolean isTotal(Node.Join join) {
    return isUnconditional(join)
        && join.right() instanceof Node.Aggregate aggregate
        && aggregate.total();
  }

  private @Nullable Node hoist(Node.Join join, Hoisting hoisting) {
    boolean total = isTotal(join);
    Hoisting.Hoisted right =
        total ? hoisting.grouped((Node.Aggregate) join.right()) : hoisting.hoist(join.right());
    if (right == null || Nodes.isPartial(right.node())) {
      return null;
    }
    Scalar condition = Scalars.and(Scalars.and(right.predicates()), join.condition());
    return total
        ? joinTotals(join.left(), (Node.Aggregate) right.node(), condition, variables)
        : new Node.Join(join.kind(), join.left(), right.node(), condition, join.mark());
  }

  /** Joins the groups that stand for an aggregate without GROUP BY; a missing group counts 0. */
  static Node joinTotals(Node left, Node.Aggregate groups, Scalar condition, Variables variables) {
    List<Node.Call> calls = new ArrayList<>();
    List<Variable> counts = new ArrayList<>();
    List<Scalar> values = new ArrayList<>();
    for (Node.Call call : groups.calls()) {
      if (Aggregates.isCount(call.function())) {
        Variable found = variables.like(call.result());
        counts.add(call.result());
        values.add(Scalars.coalesce(found, Scalars.integer(0, SqlType.INT8)));
        calls.add(call.into(found));
      } else {
        calls.add(call);
      }
    }
    Node joined =
        new Node.Join(
            Kind.LEFT,
            left,
            new Node.Aggregate(groups.input(), groups.groups(), List.of(), calls, false),
            condition);
    return counts.isEmpty() ? joined : new Node.Compute(joined, counts, values);
  }

  /** Whether the node reads no table and keeps no state. */
  private static boolean isRowByRow(Node node) {
    boolean stateless =
        node instanceof Node.Filter || node instanceof Node.Compute || node instanceof Node.Expand;
    return stateless ? isRowByRow(node.inputs().get(0)) : node.equals(Node.UNIT);
  }

  private static Node graft(Node root, Node node) {
    return node.inputs().isEmpty() ? root : Nodes.mapInputs(node, input -> graft(root, input));
  }
}
