package dev.deltagate.sql.optimize;

import dev.deltagate.plan.Relation.Join.Kind;
import dev.deltagate.sql.algebra.Dependencies;
import dev.deltagate.sql.algebra.Lists;
import dev.deltagate.sql.algebra.LogicalNode;
import dev.deltagate.sql.algebra.LogicalNodes;
import dev.deltagate.sql.expression.Equality;
import dev.deltagate.sql.expression.Predicates;
import dev.deltagate.sql.expression.Scalar;
import dev.deltagate.sql.expression.Scalar.Variable;
import dev.deltagate.sql.expression.ScalarOperator.SpecialForm;
import dev.deltagate.sql.expression.Scalars;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.IntStream;

/**
 * Chooses the order of adjacent inner joins, without statistics.
 *
 * <p>It starts from the first input as written, and repeatedly adds an input that an equality links
 * to those joined so far. It prefers one that is joined on its key, which cannot multiply rows.
 *
 * <p>In a chain of such lookups, like item to order to customer, the far end is joined first.
 * Orders with their customers are no more rows than orders, so less is stored than if items came
 * first.
 *
 * <p>Groups of inputs that no equality links are joined last, as a cross product.
 */
final class JoinOrder {
  private static final int ON_AN_EQUALITY = 1;
  private static final int ON_AN_EARLIER_KEY = 2;
  private static final int ON_ITS_KEY = 3;

  private final List<LogicalNode> inputs = new ArrayList<>();
  private final List<Scalar> predicates = new ArrayList<>();
  private final Set<Variable> all;

  private JoinOrder(LogicalNode region) {
    all = new HashSet<>(region.outputs());
    flatten(region);
  }

  static LogicalNode arrange(LogicalNode.Join region, List<Scalar> above) {
    JoinOrder order = new JoinOrder(region);
    order.predicates.addAll(above);
    order.propagateConstants();
    order.inputs.replaceAll(
        input -> PredicatePushdown.push(input, order.takeWithin(input.outputs())));
    List<LogicalNode> groups = new ArrayList<>();
    while (!order.inputs.isEmpty()) {
      groups.add(order.nextGroup());
    }
    LogicalNode joined = groups.remove(0);
    while (!groups.isEmpty()) {
      joined = order.join(joined, groups.remove(order.firstRelated(joined, groups)));
    }
    return LogicalNodes.filter(joined, order.predicates);
  }

  /**
   * From {@code a = 1 AND a = b} adds {@code b = 1}, so that both inputs are filtered before they
   * are stored.
   */
  private void propagateConstants() {
    for (int i = 0; i < predicates.size(); i++) {
      Scalar fixed = predicates.get(i);
      List<Scalar> sides = fixed.operands();
      if ((fixed.is(SpecialForm.EQUAL) || fixed.is(SpecialForm.IN))
          && sides.get(0) instanceof Variable column
          && sides.get(1) instanceof Scalar.Literal) {
        for (Scalar link : List.copyOf(predicates)) {
          int side = link.is(SpecialForm.EQUAL) ? link.operands().indexOf(column) : -1;
          Scalar implied =
              side >= 0 && link.operands().get(1 - side) instanceof Variable other
                  ? fixed.substitute(Map.of(column, other))
                  : fixed;
          if (!predicates.contains(implied)) {
            predicates.add(implied);
          }
        }
      }
    }
  }

  /** The first group that some predicate relates to what is joined, or else just the first. */
  private int firstRelated(LogicalNode joined, List<LogicalNode> groups) {
    return IntStream.range(0, groups.size())
        .filter(
            i ->
                !PredicatePushdown.takeMovable(
                        new ArrayList<>(predicates),
                        outside(Lists.concat(joined.outputs(), groups.get(i).outputs())),
                        false)
                    .isEmpty())
        .findFirst()
        .orElse(0);
  }

  private void flatten(LogicalNode node) {
    if (node instanceof LogicalNode.Join join && join.kind() == Kind.INNER) {
      flatten(join.left());
      flatten(join.right());
      predicates.addAll(Predicates.conjuncts(join.condition()));
    } else if (node instanceof LogicalNode.Filter filter
        && filter.input() instanceof LogicalNode.Join join
        && join.kind() == Kind.INNER) {
      flatten(join);
      predicates.addAll(Predicates.conjuncts(filter.predicate()));
    } else {
      inputs.add(node);
    }
  }

  private List<Scalar> takeWithin(List<Variable> columns) {
    return PredicatePushdown.takeMovable(predicates, outside(columns), false);
  }

  private Set<Variable> outside(List<Variable> columns) {
    Set<Variable> others = new HashSet<>(all);
    columns.forEach(others::remove);
    return others;
  }

  private LogicalNode nextGroup() {
    LogicalNode group = inputs.remove(0);
    while (true) {
      int best = -1;
      int bestScore = 0;
      for (int i = 0; i < inputs.size() && bestScore < ON_ITS_KEY; i++) {
        int score = score(group, inputs.get(i));
        if (score > bestScore) {
          best = i;
          bestScore = score;
        }
      }
      if (best < 0) {
        return group;
      }
      LogicalNode next = inputs.remove(best);
      group = join(group, bestScore == ON_ITS_KEY ? withLookups(next) : next);
    }
  }

  /**
   * Joins to a node the inputs that it looks up by key. An equality that may raise is not used this
   * early, since it would see rows that the other joins eliminate.
   */
  private LogicalNode withLookups(LogicalNode node) {
    for (int i = 0; i < inputs.size(); i++) {
      if (score(node, inputs.get(i)) == ON_ITS_KEY
          && links(node, inputs.get(i)).keySet().stream().noneMatch(Scalar::mayRaise)) {
        return withLookups(join(node, withLookups(inputs.remove(i))));
      }
    }
    return node;
  }

  private int score(LogicalNode group, LogicalNode candidate) {
    List<Equality> links = List.copyOf(links(group, candidate).values());
    if (links.isEmpty()) {
      return 0;
    } else if (Dependencies.of(candidate).isKey(columns(links, Equality::right))) {
      return ON_ITS_KEY;
    }
    return hasKeyedInput(group, columns(links, Equality::left))
        ? ON_AN_EARLIER_KEY
        : ON_AN_EQUALITY;
  }

  private static boolean hasKeyedInput(LogicalNode node, List<Variable> columns) {
    if (node instanceof LogicalNode.Join join && join.kind() == Kind.INNER) {
      return hasKeyedInput(join.left(), columns) || hasKeyedInput(join.right(), columns);
    }
    return !Collections.disjoint(node.outputs(), columns) && Dependencies.of(node).isKey(columns);
  }

  private static List<Variable> columns(List<Equality> links, Function<Equality, Scalar> side) {
    return links.stream()
        .map(side)
        .filter(Variable.class::isInstance)
        .map(Variable.class::cast)
        .toList();
  }

  private Map<Scalar, Equality> links(LogicalNode left, LogicalNode right) {
    Set<Variable> leftColumns = new HashSet<>(left.outputs());
    Set<Variable> rightColumns = new HashSet<>(right.outputs());
    Map<Scalar, Equality> links = new LinkedHashMap<>();
    for (Scalar predicate : predicates) {
      Equality link = Equality.between(predicate, leftColumns, rightColumns);
      if (link != null
          && predicate.variables().stream()
              .allMatch(
                  column ->
                      !all.contains(column)
                          || leftColumns.contains(column)
                          || rightColumns.contains(column))) {
        links.put(predicate, link);
      }
    }
    return links;
  }

  /**
   * Joins two nodes. An equality that may raise stays above all joins, unless this one has no other
   * key.
   */
  private LogicalNode join(LogicalNode left, LogicalNode right) {
    Set<Scalar> links = links(left, right).keySet();
    List<Scalar> condition = takeWithin(Lists.concat(left.outputs(), right.outputs()));
    if (links.stream().allMatch(Scalar::mayRaise)) {
      condition.addAll(links);
      predicates.removeAll(links);
    }
    return new LogicalNode.Join(Kind.INNER, left, right, Scalars.and(condition));
  }
}
