package dev.deltagate.sql.algebra;

import dev.deltagate.sql.expression.Scalar;
import dev.deltagate.sql.expression.Scalar.Variable;
import dev.deltagate.sql.expression.Scalars;
import dev.deltagate.sql.syntax.Limits;
import dev.deltagate.sql.syntax.Refusal;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.UnaryOperator;

/** Walks and rebuilds trees of nodes. */
public final class LogicalNodes {
  private LogicalNodes() {}

  public static LogicalNode filter(LogicalNode input, List<Scalar> predicates) {
    return predicates.isEmpty() ? input : new LogicalNode.Filter(input, Scalars.and(predicates));
  }

  public static LogicalNode mapInputs(LogicalNode node, UnaryOperator<LogicalNode> input) {
    return node.map(new LogicalNode.Mapping(input, scalar -> scalar, variable -> variable));
  }

  /** The node over another input, with some variables in its own expressions replaced. */
  public static LogicalNode over(
      LogicalNode.Unary node, LogicalNode input, Map<Variable, Variable> replacements) {
    return node.map(
        new LogicalNode.Mapping(
            old -> input, scalar -> scalar.substitute(replacements), variable -> variable));
  }

  /** Maps every expression of the tree. */
  public static LogicalNode mapScalars(LogicalNode node, UnaryOperator<Scalar> scalar) {
    return node.map(
        new LogicalNode.Mapping(input -> mapScalars(input, scalar), scalar, variable -> variable));
  }

  /** The node's own expressions. */
  public static List<Scalar> scalars(LogicalNode node) {
    List<Scalar> found = new ArrayList<>();
    node.map(
        new LogicalNode.Mapping(
            input -> input, scalar -> record(found, scalar), variable -> variable));
    return found;
  }

  /** The variables that the tree defines. */
  static Set<Variable> defined(LogicalNode node) {
    Set<Variable> found = new LinkedHashSet<>();
    all(node)
        .forEach(
            each ->
                each.map(
                    new LogicalNode.Mapping(
                        input -> input, scalar -> scalar, variable -> record(found, variable))));
    return found;
  }

  /** The variables that the tree uses and an enclosing query defines. */
  public static Set<Variable> free(LogicalNode node) {
    Set<Variable> found = new LinkedHashSet<>();
    all(node).forEach(each -> scalars(each).forEach(scalar -> found.addAll(scalar.variables())));
    found.removeAll(defined(node));
    return found;
  }

  public static boolean uses(LogicalNode node, Collection<Variable> variables) {
    return all(node).stream()
        .flatMap(each -> scalars(each).stream())
        .anyMatch(scalar -> scalar.uses(variables));
  }

  public static boolean mayRaise(LogicalNode node) {
    return all(node).stream()
        .anyMatch(
            each ->
                each instanceof LogicalNode.Shared shared
                    ? shared.subquery().mayRaise()
                    : scalars(each).stream().anyMatch(Scalar::mayRaise));
  }

  /** The numbers of the recursions around the tree whose rows it reads. */
  public static Set<Integer> openRecursions(LogicalNode node) {
    Set<Integer> numbers = new HashSet<>();
    node.inputs().forEach(input -> numbers.addAll(openRecursions(input)));
    if (node instanceof LogicalNode.Iteration iteration) {
      numbers.add(iteration.number());
    } else if (node instanceof LogicalNode.Recursion recursion) {
      numbers.remove(recursion.number());
    }
    return numbers;
  }

  /** Whether the node has exactly one row, whatever the data. */
  public static boolean isSingleRow(LogicalNode node) {
    if (node instanceof LogicalNode.Compute compute) {
      return isSingleRow(compute.input());
    }
    return node instanceof LogicalNode.Aggregate aggregate
        ? aggregate.total()
        : node instanceof LogicalNode.Values values && values.rows().size() == 1;
  }

  /** Refuses a tree that has grown too large to run. */
  public static LogicalNode bounded(LogicalNode node) {
    if (all(node).size() > Limits.OPERATORS) {
      throw Limits.tooLarge(Refusal.NOWHERE);
    }
    return node;
  }

  static List<LogicalNode> all(LogicalNode root) {
    List<LogicalNode> nodes = new ArrayList<>(List.of(root));
    for (int i = 0; i < nodes.size(); i++) {
      nodes.addAll(nodes.get(i).inputs());
    }
    return nodes;
  }

  private static <T> T record(Collection<T> seen, T item) {
    seen.add(item);
    return item;
  }
}
