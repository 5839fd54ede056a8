package dev.deltagate.sql.algebra;

import dev.deltagate.sql.expression.Scalar;
import dev.deltagate.sql.expression.Scalar.Variable;
import dev.deltagate.sql.expression.Scalars;
import dev.deltagate.sql.syntax.Limits;
import dev.deltagate.sql.syntax.Refusal;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.UnaryOperator;

/** Walks and rebuilds trees of nodes. */
public final class Nodes {
  private Nodes() {}

  public static <T> List<T> concat(List<? extends T> first, List<? extends T> second) {
    List<T> both = new ArrayList<>(first);
    both.addAll(second);
    return both;
  }

  public static Node filter(Node input, List<Scalar> predicates) {
    return predicates.isEmpty() ? input : new Node.Filter(input, Scalars.and(predicates));
  }

  public static Node mapInputs(Node node, UnaryOperator<Node> input) {
    return node.map(new Node.Mapping(input, scalar -> scalar, variable -> variable));
  }

  /** The node over another input, with some variables in its own expressions replaced. */
  public static Node over(Node.Unary node, Node input, Map<Variable, Variable> replacements) {
    return node.map(
        new Node.Mapping(
            old -> input, scalar -> scalar.substitute(replacements), variable -> variable));
  }

  /** Maps every expression of the tree. */
  public static Node mapScalars(Node node, UnaryOperator<Scalar> scalar) {
    return node.map(
        new Node.Mapping(input -> mapScalars(input, scalar), scalar, variable -> variable));
  }

  /** The node's own expressions. */
  public static List<Scalar> scalars(Node node) {
    List<Scalar> found = new ArrayList<>();
    node.map(
        new Node.Mapping(input -> input, scalar -> record(found, scalar), variable -> variable));
    return found;
  }

  /** The variables that the tree defines. */
  static Set<Variable> defined(Node node) {
    Set<Variable> found = new LinkedHashSet<>();
    all(node)
        .forEach(
            each ->
                each.map(
                    new Node.Mapping(
                        input -> input, scalar -> scalar, variable -> record(found, variable))));
    return found;
  }

  /** The variables that the tree uses and an enclosing query defines. */
  public static Set<Variable> free(Node node) {
    Set<Variable> found = new LinkedHashSet<>();
    all(node).forEach(each -> scalars(each).forEach(scalar -> found.addAll(scalar.variables())));
    found.removeAll(defined(node));
    return found;
  }

  public static boolean uses(Node node, Collection<Variable> variables) {
    return all(node).stream()
        .flatMap(each -> scalars(each).stream())
        .anyMatch(scalar -> scalar.uses(variables));
  }

  public static boolean isPartial(Node node) {
    return all(node).stream().flatMap(each -> scalars(each).stream()).anyMatch(Scalar::isPartial);
  }

  /** Whether the node has exactly one row, whatever the data. */
  public static boolean isSingleRow(Node node) {
    if (node instanceof Node.Compute compute) {
      return isSingleRow(compute.input());
    }
    return node instanceof Node.Aggregate aggregate
        ? aggregate.total()
        : node instanceof Node.Values values && values.rows().size() == 1;
  }

  /** Refuses a tree that has grown too large to run. */
  public static Node bounded(Node node) {
    if (all(node).size() > Limits.OPERATORS) {
      throw Limits.tooLarge(Refusal.NOWHERE);
    }
    return node;
  }

  private static List<Node> all(Node root) {
    List<Node> nodes = new ArrayList<>(List.of(root));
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
