package dev.deltagate.sql.optimize;

import dev.deltagate.plan.Relation.Join.Kind;
import dev.deltagate.sql.algebra.Node;
import dev.deltagate.sql.algebra.Nodes;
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
 * Lifts out of a subquery the predicates that mention the outer row. An equality passes an
 * aggregate or a top-k by becoming one of its keys.
 */
record Hoisting(Set<Variable> outer, Variables variables) {
  /** A node that does not mention the outer row, and the predicates that must still be applied. */
  record Hoisted(Node node, List<Scalar> predicates) {}

  private record Keyed(Node node, List<Variable> keys, List<Scalar> predicates) {}

  /** Null if the outer row is used in some other way. */
  @Nullable Hoisted hoist(Node node) {
    if (!Nodes.uses(node, outer)) {
      return new Hoisted(node, List.of());
    } else if (node instanceof Node.Filter filter) {
      Hoisted input = hoist(filter.input());
      return input == null ? null : filter(input, filter.predicate());
    } else if (node instanceof Node.Join join) {
      return join(join);
    } else if (node instanceof Node.Aggregate aggregate) {
      return aggregate.total() ? null : grouped(aggregate);
    } else if (node instanceof Node.TopK top) {
      Keyed input = keyed(top.input());
      return input == null
          ? null
          : new Hoisted(top.within(input.node(), input.keys()), input.predicates());
    } else if (node instanceof Node.Unary unary
        && Nodes.scalars(node).stream().noneMatch(scalar -> scalar.uses(outer))) {
      Hoisted input = hoist(unary.input());
      return input == null
          ? null
          : new Hoisted(Nodes.over(unary, input.node(), Map.of()), input.predicates());
    }
    return null;
  }

  /** The aggregate for all outer rows at once, without a row for those that match nothing. */
  @Nullable Hoisted grouped(Node.Aggregate aggregate) {
    Keyed input = keyed(aggregate.input());
    if (input == null) {
      return null;
    }
    List<Variable> groups =
        Nodes.concat(input.keys(), aggregate.groups()).stream().distinct().toList();
    List<Variable> carried =
        aggregate.carried().stream().filter(column -> !groups.contains(column)).toList();
    return new Hoisted(
        new Node.Aggregate(input.node(), groups, carried, aggregate.calls(), false),
        input.predicates());
  }

  /** Partial predicates go along, so that they see only the rows that match an outer one. */
  private Hoisted filter(Hoisted input, Scalar predicate) {
    List<Scalar> lifted = new ArrayList<>(Predicates.conjuncts(predicate));
    List<Scalar> local = Pushdown.take(lifted, outer, false);
    return new Hoisted(Nodes.filter(input.node(), local), Nodes.concat(input.predicates(), lifted));
  }

  private @Nullable Hoisted join(Node.Join join) {
    Hoisted left = join.kind() == Kind.FULL ? null : hoist(join.left());
    Hoisted right = hoist(join.right());
    if (left == null || right == null) {
      return null;
    } else if (join.kind() == Kind.INNER) {
      Node product = new Node.Join(Kind.INNER, left.node(), right.node(), Scalars.TRUE);
      return filter(
          new Hoisted(product, Nodes.concat(left.predicates(), right.predicates())),
          join.condition());
    } else if (!right.predicates().isEmpty() || join.condition().uses(outer)) {
      return null;
    }
    return new Hoisted(
        new Node.Join(join.kind(), left.node(), right.node(), join.condition(), join.mark()),
        left.predicates());
  }

  private @Nullable Keyed keyed(Node node) {
    Hoisted hoisted = hoist(node);
    if (hoisted == null) {
      return null;
    }
    Node input = hoisted.node();
    List<Variable> local = input.outputs();
    List<Variable> keys = new ArrayList<>();
    List<Scalar> predicates = new ArrayList<>();
    for (Scalar predicate : hoisted.predicates()) {
      Equality link = Equality.between(predicate, local, outer);
      if (link != null) {
        Variable key =
            link.left() instanceof Variable column ? column : variables.like(link.left());
        input =
            key.equals(link.left())
                ? input
                : new Node.Compute(input, List.of(key), List.of(link.left()));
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
