package dev.deltagate.sql.optimize;

import dev.deltagate.model.value.Value;
import dev.deltagate.plan.Relation.Join.Kind;
import dev.deltagate.sql.algebra.Lists;
import dev.deltagate.sql.algebra.LogicalNode;
import dev.deltagate.sql.algebra.LogicalNodes;
import dev.deltagate.sql.expression.Predicates;
import dev.deltagate.sql.expression.Scalar;
import dev.deltagate.sql.expression.Scalar.Variable;
import dev.deltagate.sql.expression.ScalarOperator.SpecialForm;
import dev.deltagate.sql.expression.Scalars;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Moves predicates towards the tables. One that may raise moves only where it sees the same rows as
 * before, and never past an earlier predicate, which might be its guard as in {@code n <> 0 AND 1 /
 * n > 0}.
 */
public final class PredicatePushdown {
  private PredicatePushdown() {}

  public static LogicalNode apply(LogicalNode node) {
    return push(node, List.of());
  }

  /** The node filtered by predicates, which are in the order of evaluation. */
  static LogicalNode push(LogicalNode node, List<Scalar> predicates) {
    if (node instanceof LogicalNode.Filter filter) {
      return push(
          filter.input(), Lists.concat(Predicates.conjuncts(filter.predicate()), predicates));
    } else if (node instanceof LogicalNode.Join join) {
      return join(join, predicates);
    } else if (node instanceof LogicalNode.Apply apply) {
      return subquery(apply, predicates);
    } else if (node instanceof LogicalNode.Union union) {
      return union(union, predicates);
    } else if (!(node instanceof LogicalNode.Unary)) {
      return LogicalNodes.filter(node, predicates);
    }
    List<Scalar> above = new ArrayList<>(predicates);
    LogicalNode.Unary unary =
        node instanceof LogicalNode.TopK top ? limit(top, above) : (LogicalNode.Unary) node;
    List<Variable> blocked = new ArrayList<>(unary.outputs());
    blocked.removeAll(filterableBelow(unary));
    boolean total = unary instanceof LogicalNode.Aggregate aggregate && aggregate.total();
    List<Scalar> below =
        total ? List.of() : takeMovable(above, blocked, unary instanceof LogicalNode.Compute);
    return LogicalNodes.filter(
        LogicalNodes.over(unary, push(unary.input(), below), Map.of()), above);
  }

  /**
   * The columns on which filtering the input is the same as filtering the output. A key with
   * several spellings is not one: {@code n::text = '1.0'} would split the group of 1.0 and 1.00.
   */
  private static List<Variable> filterableBelow(LogicalNode.Unary node) {
    if (node instanceof LogicalNode.Recursion) {
      return List.of();
    }
    if (node instanceof LogicalNode.Aggregate || node instanceof LogicalNode.Partitioned) {
      List<Variable> keys =
          node instanceof LogicalNode.Aggregate aggregate
              ? Lists.concat(aggregate.groups(), aggregate.carried())
              : ((LogicalNode.Partitioned) node).partition();
      return keys.stream().filter(key -> key.type().hasOneSpelling()).toList();
    }
    return node.input().outputs();
  }

  /** Removes and returns the predicates that use none of the blocked columns and may move. */
  static List<Scalar> takeMovable(
      List<Scalar> predicates, Collection<Variable> blocked, boolean sameRows) {
    Set<Variable> columns = new HashSet<>(blocked);
    List<Scalar> taken = new ArrayList<>();
    List<Scalar> left = new ArrayList<>();
    for (Scalar predicate : predicates) {
      boolean moves =
          !predicate.uses(columns) && (!predicate.mayRaise() || (sameRows && left.isEmpty()));
      (moves ? taken : left).add(predicate);
    }
    predicates.clear();
    predicates.addAll(left);
    return taken;
  }

  /** Turns bounds on a rank into the limit of its top-k. */
  private static LogicalNode.TopK limit(LogicalNode.TopK top, List<Scalar> predicates) {
    long limit = top.limit();
    for (Scalar predicate : List.copyOf(predicates)) {
      int side = predicate.operands().indexOf(top.rank());
      if (top.offset() == 0
          && side >= 0
          && predicate instanceof Scalar.Operation comparison
          && comparison.operator() instanceof SpecialForm form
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
    return new LogicalNode.TopK(
        top.input(), top.partition(), top.order(), top.ranking(), top.offset(), limit, top.rank());
  }

  private static LogicalNode union(LogicalNode.Union union, List<Scalar> predicates) {
    List<LogicalNode> inputs = new ArrayList<>();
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
    return new LogicalNode.Union(inputs, union.sources(), union.outputs());
  }

  /**
   * Pushes predicates into the outer side of a subquery. Those that use an earlier subquery's
   * result stay above. {@link DependentJoin} may copy the outer side, and they would force it to
   * copy that earlier subquery too, doubling the plan for each one.
   */
  private static LogicalNode subquery(LogicalNode.Apply apply, List<Scalar> predicates) {
    LogicalNode.Join join = apply.join();
    LogicalNode base = join.left();
    while (base instanceof LogicalNode.Apply earlier && earlier.join().kind() != Kind.INNER) {
      base = earlier.join().left();
    }
    List<Variable> blocked = new ArrayList<>(apply.outputs());
    blocked.removeAll(base.outputs());
    List<Scalar> above = new ArrayList<>(predicates);
    LogicalNode left = push(join.left(), takeMovable(above, blocked, false));
    return LogicalNodes.filter(
        new LogicalNode.Apply(
            new LogicalNode.Join(
                join.kind(), left, apply(join.right()), join.condition(), join.mark()),
            apply.guard()),
        above);
  }

  private static LogicalNode join(LogicalNode.Join original, List<Scalar> predicates) {
    LogicalNode.Join join = reduceOuterJoin(original, predicates);
    Variable mark = join.mark();
    if (join.kind() == Kind.INNER) {
      return JoinOrder.arrange(join, predicates);
    } else if (join.kind() == Kind.FULL) {
      return LogicalNodes.filter(
          LogicalNodes.mapInputs(join, PredicatePushdown::apply), predicates);
    } else if (mark != null
        && (predicates.contains(mark) || predicates.contains(Scalars.not(mark)))) {
      boolean wanted = predicates.contains(mark);
      List<Scalar> rest = new ArrayList<>(predicates);
      rest.removeIf((wanted ? mark : Scalars.not(mark))::equals);
      LogicalNode filtering =
          new LogicalNode.Join(
              wanted ? Kind.SEMI : Kind.ANTI, join.left(), join.right(), join.condition());
      return push(
          new LogicalNode.Compute(
              filtering, List.of(mark), List.of(wanted ? Scalars.TRUE : Scalars.FALSE)),
          rest);
    }
    List<Scalar> above = new ArrayList<>(predicates);
    List<Scalar> condition = new ArrayList<>(Predicates.conjuncts(join.condition()));
    List<Scalar> left =
        takeMovable(above, mark == null ? join.right().outputs() : List.of(mark), false);
    List<Scalar> right = takeMovable(condition, join.left().outputs(), false);
    if (join.kind() == Kind.SEMI) {
      left.addAll(takeMovable(condition, join.right().outputs(), false));
    }
    return LogicalNodes.filter(
        new LogicalNode.Join(
            join.kind(),
            push(join.left(), left),
            push(join.right(), right),
            Scalars.and(condition),
            mark),
        above);
  }

  /**
   * Makes an outer join inner, or a full join left, where the predicates reject its rows of NULLs
   * anyway.
   */
  private static LogicalNode.Join reduceOuterJoin(LogicalNode.Join join, List<Scalar> predicates) {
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
    return new LogicalNode.Join(
        padsRight ? Kind.LEFT : Kind.INNER, join.left(), join.right(), join.condition());
  }
}
