package dev.deltagate.sql.optimize;

import dev.deltagate.plan.Relation;
import dev.deltagate.sql.algebra.LogicalNode;
import dev.deltagate.sql.algebra.SharedSubquery;
import dev.deltagate.sql.algebra.Variables;
import dev.deltagate.sql.expression.Scalar.Variable;
import dev.deltagate.sql.syntax.Limits;
import dev.deltagate.sql.syntax.Refusal;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Runs the passes over a query, and over each subquery that it shares. */
public final class Optimizer {
  private record Planned(Set<Variable> columns, PhysicalRelation relation) {}

  private final Variables variables;
  private final Map<SharedSubquery, LogicalNode> optimized = new HashMap<>();
  private final Map<SharedSubquery, List<Planned>> planned = new HashMap<>();

  public Optimizer(Variables variables) {
    this.variables = variables;
  }

  /** The relation with these columns, of a node whose predicates have been pushed down. */
  public Relation plan(LogicalNode filtered, List<Variable> columns) {
    Relation root = new PhysicalPlanner(this).plan(rewrite(filtered), columns);
    IdentityHashMap<Relation, Long> paths = new IdentityHashMap<>();
    long edges =
        root.descendants().stream()
            .filter(Relation::isStateful)
            .flatMap(relation -> relation.inputs().stream())
            .mapToLong(input -> paths(input, paths))
            .sum();
    if (edges + paths(root, paths) > Limits.EDGES) {
      throw Limits.tooLarge(Refusal.NOWHERE);
    }
    return root;
  }

  private LogicalNode rewrite(LogicalNode filtered) {
    LogicalNode joined = PredicatePushdown.apply(new Decorrelation(variables).apply(filtered));
    return StatefulExpressions.apply(new ArrayJoins(variables).apply(joined), variables);
  }

  /** A plan with at least these of the subquery's columns. An earlier one serves if it has them. */
  PhysicalRelation shared(SharedSubquery subquery, List<Variable> columns) {
    List<Planned> plans = planned.computeIfAbsent(subquery, unused -> new ArrayList<>());
    for (Planned plan : plans) {
      if (plan.columns.containsAll(columns)) {
        return plan.relation;
      }
    }
    LogicalNode node =
        optimized.computeIfAbsent(
            subquery, unused -> rewrite(PredicatePushdown.apply(subquery.node())));
    PhysicalRelation relation =
        PhysicalRelation.of(new PhysicalPlanner(this).plan(node, columns), columns);
    plans.add(new Planned(Set.copyOf(columns), relation));
    return relation;
  }

  /** By how many ways the rows of operators and tables reach this relation, up to the limit. */
  private static long paths(Relation relation, IdentityHashMap<Relation, Long> known) {
    Long count = known.get(relation);
    if (count == null) {
      count =
          relation.isStateful() || relation.inputs().isEmpty()
              ? 1
              : Math.min(
                  Limits.EDGES + 1L,
                  relation.inputs().stream().mapToLong(input -> paths(input, known)).sum());
      known.put(relation, count);
    }
    return count;
  }
}
