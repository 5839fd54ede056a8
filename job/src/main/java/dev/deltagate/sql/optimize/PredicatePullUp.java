package dev.deltagate.sql.optimize;

import dev.deltagate.plan.Relation.Join.Kind;
import dev.deltagate.sql.algebra.Lists;
import dev.deltagate.sql.algebra.LogicalNode;
import dev.deltagate.sql.algebra.LogicalNodes;
import dev.deltagate.sql.algebra.Variables;
import dev.deltagate.sql.expression.Equality;
import dev.deltagate.sql.expression.Predicates;
import dev.deltagate.sql.expression.Scalar;
import dev.deltagate.sql.expression.Scalar.Variable;
import dev.deltagate.sql.expression.Scalars;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Pulls out of a subquery the predicates that mention the outer row, so that they can become a join
 * condition. An equality can pass an aggregate, top-k or window by adding its inner column to the
 * keys: {@code SELECT sum(x) FROM t WHERE t.k = outer.k} becomes a sum grouped by {@code t.k}.
 */
record PredicatePullUp(Set<Variable> outer, Variables variables) {
  /** A node that does not mention the outer row, and the predicates that must still be applied. */
  record PulledUp(LogicalNode node, List<Scalar> predicates) {}

  private record Keyed(LogicalNode node, List<Variable> keys, List<Scalar> predicates) {}

  /** Returns null if the outer row is used anywhere but in predicates that can be pulled up. */
  @Nullable PulledUp pullUp(LogicalNode node) {
    if (!LogicalNodes.uses(node, outer)) {
      return new PulledUp(node, List.of());
    } else if (node instanceof LogicalNode.Filter filter) {
      PulledUp input = pullUp(filter.input());
      return input == null ? null : filter(input, filter.predicate());
    } else if (node instanceof LogicalNode.Join join) {
      return join(join);
    } else if (node instanceof LogicalNode.Aggregate aggregate) {
      return aggregate.total() ? null : grouped(aggregate);
    } else if (node instanceof LogicalNode.Partitioned partitioned) {
      Keyed input = keyed(partitioned.input());
      return input == null
          ? null
          : new PulledUp(partitioned.within(input.node(), input.keys()), input.predicates());
    } else if (node instanceof LogicalNode.Unary unary
        && !(node instanceof LogicalNode.Recursion)
        && LogicalNodes.scalars(node).stream().noneMatch(scalar -> scalar.uses(outer))) {
      PulledUp input = pullUp(unary.input());
      return input == null
          ? null
          : new PulledUp(LogicalNodes.over(unary, input.node(), Map.of()), input.predicates());
    }
    return null;
  }

  /** The aggregate for all outer rows at once, without a row for those that match nothing. */
  @Nullable PulledUp grouped(LogicalNode.Aggregate aggregate) {
    Keyed input = keyed(aggregate.input());
    if (input == null) {
      return null;
    }
    List<Variable> groups =
        Lists.concat(input.keys(), aggregate.groups()).stream().distinct().toList();
    List<Variable> carried =
        aggregate.carried().stream().filter(column -> !groups.contains(column)).toList();
    return new PulledUp(
        new LogicalNode.Aggregate(input.node(), groups, carried, aggregate.calls(), false),
        input.predicates());
  }

  /**
   * Predicates that may raise are pulled up too, so that they see only rows that match an outer
   * row.
   */
  private PulledUp filter(PulledUp input, Scalar predicate) {
    List<Scalar> lifted = new ArrayList<>(Predicates.conjuncts(predicate));
    List<Scalar> local = PredicatePushdown.takeMovable(lifted, outer, false);
    return new PulledUp(
        LogicalNodes.filter(input.node(), local), Lists.concat(input.predicates(), lifted));
  }

  private @Nullable PulledUp join(LogicalNode.Join join) {
    PulledUp left = join.kind() == Kind.FULL ? null : pullUp(join.left());
    PulledUp right = pullUp(join.right());
    if (left == null || right == null) {
      return null;
    } else if (join.kind() == Kind.INNER) {
      LogicalNode product =
          new LogicalNode.Join(Kind.INNER, left.node(), right.node(), Scalars.TRUE);
      return filter(
          new PulledUp(product, Lists.concat(left.predicates(), right.predicates())),
          join.condition());
    } else if (!right.predicates().isEmpty() || join.condition().uses(outer)) {
      return null;
    }
    return new PulledUp(
        new LogicalNode.Join(join.kind(), left.node(), right.node(), join.condition(), join.mark()),
        left.predicates());
  }

  private @Nullable Keyed keyed(LogicalNode node) {
    PulledUp pulledUp = pullUp(node);
    if (pulledUp == null) {
      return null;
    }
    LogicalNode input = pulledUp.node();
    List<Variable> local = input.outputs();
    List<Variable> keys = new ArrayList<>();
    List<Scalar> predicates = new ArrayList<>();
    for (Scalar predicate : pulledUp.predicates()) {
      Equality link = Equality.between(predicate, local, outer);
      if (link != null) {
        Variable key =
            link.left() instanceof Variable column ? column : variables.like(link.left());
        input =
            key.equals(link.left())
                ? input
                : new LogicalNode.Compute(input, List.of(key), List.of(link.left()));
        keys.add(key);
        predicates.add(new Equality(key, link.right(), link.nullsMatch()).condition());
      } else if (predicate.uses(local)) {
        return null;
      } else {
        predicates.add(predicate);
      }
    }
    return new Keyed(input, keys, predicates);
  }
}
