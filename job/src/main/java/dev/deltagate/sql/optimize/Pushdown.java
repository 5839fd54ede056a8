package dev.deltagate.sql.optimize;

import dev.deltagate.model.value.Value;
import dev.deltagate.plan.Relation.Join.Kind;
import dev.deltagate.sql.algebra.Node;
import dev.deltagate.sql.algebra.Nodes;
import dev.deltagate.sql.expression.Operator.Form;
import dev.deltagate.sql.expression.Predicates;
import dev.deltagate.sql.expression.Scalar;
import dev.deltagate.sql.expression.Scalar.Variable;
import dev.deltagate.sql.expression.Scalars;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Moves predicates towards the tables. A partial predicate moves only where it meets the same rows,
 * and never overtakes another predicate, which might be its guard.
 */
public final class Pushdown {
  private Pushdown() {}

  public static Node apply(Node node) {
    return push(node, List.of());
  }

  /** The node filtered by predicates, which are in the order of evaluation. */
  static Node push(Node node, List<Scalar> predicates) {
    if (node instanceof Node.Filter filter) {
      return push(
          filter.input(), Nodes.concat(Predicates.conjuncts(filter.predicate()), predicates));
    } else if (node instanceof Node.Join join) {
      return join(join, predicates);
    } else if (node instanceof Node.Apply apply) {
      return subquery(apply, predicates);
    } else if (node instanceof Node.Union union) {
      return union(union, predicates);
    } else if (!(node instanceof Node.Unary)) {
      return Nodes.filter(node, predicates);
    }
    List<Scalar> above = new ArrayList<>(predicates);
    Node.Unary unary = node instanceof Node.TopK top ? limit(top, above) : (Node.Unary) node;
    List<Variable> blocked = new ArrayList<>(unary.outputs());
    blocked.removeAll(transparent(unary));
    boolean total = unary instanceof Node.Aggregate aggregate && aggregate.total();
    List<Scalar> below = total ? List.of() : take(above, blocked, unary instanceof Node.Compute);
    return Nodes.filter(Nodes.over(unary, push(unary.input(), below), Map.of()), above);
  }

  /** The columns on which filtering the input is the same as filtering the output. */
  private static List<Variable> transparent(Node.Unary node) {
    if (node instanceof Node.Aggregate || node instanceof Node.TopK) {
      List<Variable> keys =
          node instanceof Node.Aggregate aggregate
              ? Nodes.concat(aggregate.groups(), aggregate.carried())
              : ((Node.TopK) node).partition();
      return keys.stream().filter(key -> key.type().hasOneSpelling()).toList();
    }
    return node.input().outputs();
  }

  /** Removes and returns the predicates that use none of the blocked columns and may move. */
  static List<Scalar> take(
      List<Scalar> predicates, Collection<Variable> blocked, boolean sameRows) {
    Set<Variable> columns = new HashSet<>(blocked);
    List<Scalar> taken = new ArrayList<>();
    List<Scalar> left = new ArrayList<>();
    for (Scalar predicate : predicates) {
      boolean moves =
          !predicate.uses(columns) && (!predicate.isPartial() || (sameRows && left.isEmpty()));
      (moves ? taken : left).add(predicate);
    }
    predicates.clear();
    predicates.addAll(left);
    return taken;
  }

  /** Turns bounds on a rank into the limit of its top-k. */
  private static Node.TopK limit(Node.TopK top, List<Scalar> predicates) {
    long limit = top.limit();
    for (Scalar predicate : List.copyOf(predicates)) {
      int side = predicate.operands().indexOf(top.rank());
      if (top.offset() == 0
          && side >= 0
          && predicate instanceof Scalar.Operation comparison
          && comparison.operator() instanceof Form form
          && form.isComparison()
          && predicate.operands().get(1 - side) instanceof Scalar.Literal literal
          && literal.value() instanceof Value.Int bound
          && !form.holds(side == 0 ? 1 : -1)) {
        limit =
            Math.min(
                limit, form.holds(0) ? Math.max(0, bound.value()) : Math.max(1, bound.value()) - 1);
        if (form.isOrdering() || bound.value() == 1) {
          predicates.remove(predicate);
        }
      }
    }
    return new Node.TopK(
        top.input(), top.partition(), top.order(), top.ranking(), top.offset(), limit, top.rank());
  }

  private static Node union(Node.Union union, List<Scalar> predicates) {
    List<Node> inputs = new ArrayList<>();
    for (int i = 0; i < union.inputs().size(); i++) {
      Map<Variable, Variable> sources = new HashMap<>();
      for (int column = 0; column < union.outputs().size(); column++) {
        sources.put(union.outputs().get(column), union.sources().get(i).get(column));
      }
      inputs.add(
          push(
              union.inputs().get(i),
              predicates.stream().map(predicate -> predicate.substitute(sources)).toList()));
    }
    return new Node.Union(inputs, union.sources(), union.outputs());
  }

  /**
   * Predicates on earlier subqueries' results stay above: decorrelation may copy the left side, and
   * can leave those subqueries out of the copy only if nothing there depends on them.
   */
  private static Node subquery(Node.Apply apply, List<Scalar> predicates) {
    Node.Join join = apply.join();
    Node base = join.left();
    while (base instanceof Node.Apply earlier && earlier.join().kind() != Kind.INNER) {
      base = earlier.join().left();
    }
    List<Variable> blocked = new ArrayList<>(apply.outputs());
    blocked.removeAll(base.outputs());
    List<Scalar> above = new ArrayList<>(predicates);
    Node left = push(join.left(), take(above, blocked, false));
    return Nodes.filter(
        new Node.Apply(
            new Node.Join(join.kind(), left, apply(join.right()), join.condition(), join.mark()),
            apply.guard()),
        above);
  }

  private static Node join(Node.Join original, List<Scalar> predicates) {
    Node.Join join = strengthen(original, predicates);
    Variable mark = join.mark();
    if (join.kind() == Kind.INNER) {
      return JoinOrder.arrange(join, predicates);
    } else if (join.kind() == Kind.FULL) {
      return Nodes.filter(Nodes.mapInputs(join, Pushdown::apply), predicates);
    } else if (mark != null
        && (predicates.contains(mark) || predicates.contains(Scalars.not(mark)))) {
      boolean wanted = predicates.contains(mark);
      List<Scalar> rest = new ArrayList<>(predicates);
      rest.removeIf((wanted ? mark : Scalars.not(mark))::equals);
      Node filtering =
          new Node.Join(
              wanted ? Kind.SEMI : Kind.ANTI, join.left(), join.right(), join.condition());
      return push(
          new Node.Compute(
              filtering, List.of(mark), List.of(wanted ? Scalars.TRUE : Scalars.FALSE)),
          rest);
    }
    List<Scalar> above = new ArrayList<>(predicates);
    List<Scalar> condition = new ArrayList<>(Predicates.conjuncts(join.condition()));
    List<Scalar> left = take(above, mark == null ? join.right().outputs() : List.of(mark), false);
    List<Scalar> right = take(condition, join.left().outputs(), false);
    if (join.kind() == Kind.SEMI) {
      left.addAll(take(condition, join.right().outputs(), false));
    }
    return Nodes.filter(
        new Node.Join(
            join.kind(),
            push(join.left(), left),
            push(join.right(), right),
            Scalars.and(condition),
            mark),
        above);
  }

  /** An outer join need not pad a side whose NULLs the predicates reject. */
  private static Node.Join strengthen(Node.Join join, List<Scalar> predicates) {
    if (join.kind() != Kind.LEFT && join.kind() != Kind.FULL) {
      return join;
    }
    Scalar all = Scalars.and(predicates);
    boolean padsRight = !Predicates.rejectsNulls(all, join.right().outputs());
    boolean padsLeft =
        join.kind() == Kind.FULL && !Predicates.rejectsNulls(all, join.left().outputs());
    if (padsLeft) {
      return padsRight ? join : join.swapped(Kind.LEFT);
    }
    return new Node.Join(
        padsRight ? Kind.LEFT : Kind.INNER, join.left(), join.right(), join.condition());
  }
}
