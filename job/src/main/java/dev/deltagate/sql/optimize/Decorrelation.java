package dev.deltagate.sql.optimize;

import dev.deltagate.model.value.SqlType;
import dev.deltagate.plan.Relation.Join.Kind;
import dev.deltagate.sql.aggregate.Aggregates;
import dev.deltagate.sql.algebra.LogicalNode;
import dev.deltagate.sql.algebra.LogicalNodes;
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
 * Turns every correlated subquery into an ordinary join, innermost first.
 *
 * <p>Most use the outer row only in conditions, which {@link PredicatePullUp} moves into the join.
 * The subquery is then computed for all its rows, even those that no outer row matches. If that
 * could raise, or the outer row is used in another way, {@link DependentJoin} does the job.
 */
public final class Decorrelation {
  private final Variables variables;

  public Decorrelation(Variables variables) {
    this.variables = variables;
  }

  public LogicalNode apply(LogicalNode node) {
    LogicalNode below = LogicalNodes.mapInputs(node, this::apply);
    return below instanceof LogicalNode.Apply apply
        ? LogicalNodes.bounded(decorrelate(apply.join(), apply.guard()))
        : below;
  }

  private LogicalNode decorrelate(LogicalNode.Join join, Scalar guard) {
    Set<Variable> outer = new HashSet<>(join.left().outputs());
    boolean guarded = !guard.equals(Scalars.TRUE);

    if (!guarded && !LogicalNodes.uses(join.right(), outer)) {
      return isUnconditional(join) && LogicalNodes.isSingleRow(join.right())
          ? new LogicalNode.Join(Kind.INNER, join.left(), join.right(), Scalars.TRUE)
          : join;
    } else if (join.kind() == Kind.INNER && isRowByRow(join.right())) {
      return new LogicalNode.Filter(graft(join.left(), join.right()), join.condition());
    }
    LogicalNode pulledUp = guarded ? null : pullUp(join, new PredicatePullUp(outer, variables));
    return pulledUp != null ? pulledUp : DependentJoin.join(join, guard, variables);
  }

  private static boolean isUnconditional(LogicalNode.Join join) {
    return join.kind() != Kind.MARK && join.condition().equals(Scalars.TRUE);
  }

  /** Whether every left row gets the one row of an aggregate without GROUP BY. */
  static boolean isTotal(LogicalNode.Join join) {
    return isUnconditional(join)
        && join.right() instanceof LogicalNode.Aggregate aggregate
        && aggregate.total();
  }

  private @Nullable LogicalNode pullUp(LogicalNode.Join join, PredicatePullUp pullUp) {
    boolean total = isTotal(join);
    PredicatePullUp.PulledUp right =
        total ? pullUp.grouped((LogicalNode.Aggregate) join.right()) : pullUp.pullUp(join.right());
    if (right == null || LogicalNodes.mayRaise(right.node())) {
      return null;
    }
    Scalar condition = Scalars.and(Scalars.and(right.predicates()), join.condition());
    return total
        ? joinTotals(join.left(), (LogicalNode.Aggregate) right.node(), condition, variables)
        : new LogicalNode.Join(join.kind(), join.left(), right.node(), condition, join.mark());
  }

  /**
   * Joins an aggregate that had no GROUP BY and is now grouped by the correlation keys. An outer
   * row without a group gets NULLs from the left join, so each count is wrapped to give 0 instead.
   */
  static LogicalNode joinTotals(
      LogicalNode left, LogicalNode.Aggregate groups, Scalar condition, Variables variables) {
    List<LogicalNode.Call> calls = new ArrayList<>();
    List<Variable> counts = new ArrayList<>();
    List<Scalar> values = new ArrayList<>();
    for (LogicalNode.Call call : groups.calls()) {
      if (Aggregates.isCount(call.function())) {
        Variable found = variables.like(call.result());
        counts.add(call.result());
        values.add(Scalars.coalesce(found, Scalars.integer(0, SqlType.INT8)));
        calls.add(call.into(found));
      } else {
        calls.add(call);
      }
    }
    LogicalNode joined =
        new LogicalNode.Join(
            Kind.LEFT,
            left,
            new LogicalNode.Aggregate(groups.input(), groups.groups(), List.of(), calls, false),
            condition);
    return counts.isEmpty() ? joined : new LogicalNode.Compute(joined, counts, values);
  }

  /** Whether the node reads no table and keeps no state. */
  private static boolean isRowByRow(LogicalNode node) {
    boolean stateless =
        node instanceof LogicalNode.Filter
            || node instanceof LogicalNode.Compute
            || node instanceof LogicalNode.Expand;
    return stateless ? isRowByRow(node.inputs().get(0)) : node.equals(LogicalNode.ONE_EMPTY_ROW);
  }

  private static LogicalNode graft(LogicalNode root, LogicalNode node) {
    return node.inputs().isEmpty()
        ? root
        : LogicalNodes.mapInputs(node, input -> graft(root, input));
  }
}
