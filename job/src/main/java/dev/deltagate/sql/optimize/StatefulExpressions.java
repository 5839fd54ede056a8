package dev.deltagate.sql.optimize;

import static java.util.Objects.requireNonNull;

import dev.deltagate.model.value.SqlType;
import dev.deltagate.plan.Relation;
import dev.deltagate.sql.algebra.Lists;
import dev.deltagate.sql.algebra.LogicalNode;
import dev.deltagate.sql.algebra.LogicalNodes;
import dev.deltagate.sql.algebra.Variables;
import dev.deltagate.sql.expression.Equality;
import dev.deltagate.sql.expression.Predicates;
import dev.deltagate.sql.expression.Scalar;
import dev.deltagate.sql.expression.Scalar.Variable;
import dev.deltagate.sql.expression.ScalarOperator;
import dev.deltagate.sql.expression.Scalars;
import dev.deltagate.sql.function.PlanFunctions;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.stream.Collectors;

/**
 * Gives a node of its own to each server call, and to each expression that reads the clock.
 *
 * <p>Such a node computes its expression for every row, and keeps an error as a column. The error
 * is raised only where the value is used, so a CASE still guards what is in its branches.
 */
final class StatefulExpressions {
  private final Variables variables;
  private final Map<Scalar, Scalar> lifted = new HashMap<>();
  private LogicalNode node;

  private StatefulExpressions(LogicalNode node, Variables variables) {
    this.node = node;
    this.variables = variables;
  }

  static LogicalNode apply(LogicalNode node, Variables variables) {
    if (LogicalNodes.scalars(node).stream().noneMatch(Scalar::needsState)) {
      return LogicalNodes.mapInputs(node, input -> apply(input, variables));
    } else if (node instanceof LogicalNode.Join join) {
      return join(join, variables);
    }
    StatefulExpressions below = over(node.inputs().get(0), variables);
    if (node instanceof LogicalNode.Filter filter) {
      return below.filter(Predicates.conjuncts(filter.predicate()));
    }
    LogicalNode rewritten =
        node.map(new LogicalNode.Mapping(input -> input, below::lift, variable -> variable));
    return LogicalNodes.mapInputs(rewritten, input -> below.node);
  }

  private static StatefulExpressions over(LogicalNode input, Variables variables) {
    return new StatefulExpressions(apply(input, variables), variables);
  }

  /** Plain conditions go first, so that fewer rows are stored or sent to the server. */
  private LogicalNode filter(List<Scalar> conjuncts) {
    Map<Boolean, List<Scalar>> parts =
        conjuncts.stream()
            .collect(Collectors.partitioningBy(part -> part.needsState() || part.mayRaise()));
    node = LogicalNodes.filter(node, requireNonNull(parts.get(false)));
    List<Scalar> together = new ArrayList<>();
    for (Scalar part : requireNonNull(parts.get(true))) {
      if (part.contains(Scalar::isRemote)) {
        keep(together);
        keep(new ArrayList<>(List.of(part)));
      } else {
        together.add(part);
      }
    }
    keep(together);
    return node;
  }

  private void keep(List<Scalar> conditions) {
    if (!conditions.isEmpty()) {
      Scalar condition =
          lift(
              conditions.size() == 1
                  ? conditions.get(0)
                  : new Scalar.Operation(
                      ScalarOperator.SpecialForm.ALL_TRUE, conditions, SqlType.BOOL));
      node = new LogicalNode.Filter(node, condition);
      conditions.clear();
    }
  }

  private static LogicalNode join(LogicalNode.Join join, Variables variables) {
    List<Variable> leftColumns = join.left().outputs();
    List<Variable> rightColumns = join.right().outputs();
    List<Scalar> conditions = Predicates.conjuncts(join.condition());
    if (conditions.stream()
        .anyMatch(
            part ->
                part.needsState()
                    && part.uses(leftColumns)
                    && part.uses(rightColumns)
                    && Equality.between(part, leftColumns, rightColumns) == null)) {
      return apply(overPairs(join, conditions, variables), variables);
    }
    StatefulExpressions left = over(join.left(), variables);
    StatefulExpressions right = over(join.right(), variables);
    List<Scalar> rewritten = new ArrayList<>();
    for (Scalar part : conditions) {
      Equality key = Equality.between(part, leftColumns, rightColumns);
      rewritten.add(
          key != null
              ? new Equality(left.lift(key.left()), right.lift(key.right()), key.nullsMatch())
                  .condition()
              : (part.uses(rightColumns) ? right : left).lift(part));
    }
    return new LogicalNode.Join(
        join.kind(), left.node, right.node, Scalars.and(rewritten), join.mark());
  }

  /**
   * A condition that reads both sides is tested on the pairs. If unmatched rows matter, those are
   * the pairs of a subquery, to which the left side is then joined.
   */
  private static LogicalNode overPairs(
      LogicalNode.Join join, List<Scalar> conditions, Variables variables) {
    if (join.kind() == Relation.Join.Kind.FULL) {
      return PredicatePushdown.apply(asUnion(join, variables));
    } else if (join.kind() != Relation.Join.Kind.INNER) {
      LogicalNode matches = new LogicalNode.Filter(join.right(), join.condition());
      return PredicatePushdown.apply(
          DependentJoin.join(
              new LogicalNode.Join(join.kind(), join.left(), matches, Scalars.TRUE, join.mark()),
              Scalars.TRUE,
              variables));
    }
    List<Scalar> inJoin =
        conditions.stream()
            .filter(
                part ->
                    Equality.between(part, join.left().outputs(), join.right().outputs()) != null
                        || !(part.needsState() || part.mayRaise()))
            .toList();
    return LogicalNodes.filter(
        new LogicalNode.Join(join.kind(), join.left(), join.right(), Scalars.and(inJoin)),
        conditions.stream().filter(part -> !inJoin.contains(part)).toList());
  }

  /** A full join is a left join, and the right side's rows that have no match. */
  private static LogicalNode asUnion(LogicalNode.Join full, Variables variables) {
    Variables.Copy left =
        variables.copy(
            new LogicalNode.Join(
                Relation.Join.Kind.LEFT, full.left(), full.right(), full.condition()));
    Variables.Copy unmatched = variables.copy(full.swapped(Relation.Join.Kind.ANTI));
    List<Variable> padding = full.left().outputs().stream().map(variables::like).toList();
    LogicalNode padded =
        new LogicalNode.Compute(
            unmatched.node(),
            padding,
            padding.stream().map(column -> Scalars.nullOf(column.type())).toList());
    return new LogicalNode.Union(
        List.of(left.node(), padded),
        List.of(left.node().outputs(), Lists.concat(padding, unmatched.node().outputs())),
        full.outputs());
  }

  /** The expression over columns that this adds to the node. */
  private Scalar lift(Scalar scalar) {
    Scalar known = lifted.get(scalar);
    if (known != null || !scalar.needsState()) {
      return known == null ? scalar : known;
    }
    Scalar expression;
    if (scalar instanceof Scalar.Operation call && call.isRemote()) {
      Scalar.Operation merged = merge(call);
      expression =
          new Scalar.Operation(
              merged.operator(), merged.operands().stream().map(this::lift).toList(), call.type());
    } else if (scalar.contains(Scalar::isRemote)) {
      return lift(scalar.replace(part -> part.isRemote() ? lift(part) : null));
    } else {
      expression = scalar;
    }
    Variable value = variables.of(scalar.type());
    Variable error = variables.of(SqlType.TEXT);
    node = new LogicalNode.Evaluate(node, expression, value, error);
    Scalar outcome = Scalars.internal(PlanFunctions.OUTCOME, List.of(value, error), scalar.type());
    lifted.put(scalar, outcome);
    return outcome;
  }

  /**
   * Makes one call of a call whose operands the same server computes, so that they need not travel.
   */
  private static Scalar.Operation merge(Scalar.Operation call) {
    ScalarOperator.Remote outer = (ScalarOperator.Remote) call.operator();
    List<String> pieces = new ArrayList<>(outer.pieces().subList(0, 1));
    List<String> typeNames = new ArrayList<>();
    List<Scalar> operands = new ArrayList<>();
    StringBuilder revision = new StringBuilder(outer.revision());
    Consumer<String> append =
        text -> pieces.set(pieces.size() - 1, pieces.get(pieces.size() - 1) + text);
    for (int i = 0; i < call.operands().size(); i++) {
      if (call.operands().get(i) instanceof Scalar.Operation nested
          && nested.operator() instanceof ScalarOperator.Remote same
          && same.source().equals(outer.source())) {
        Scalar.Operation merged = merge(nested);
        ScalarOperator.Remote inner = (ScalarOperator.Remote) merged.operator();
        append.accept("CAST(" + inner.pieces().get(0));
        pieces.addAll(inner.pieces().subList(1, inner.pieces().size()));
        append.accept(" AS " + outer.typeNames().get(i) + ")" + outer.pieces().get(i + 1));
        typeNames.addAll(inner.typeNames());
        operands.addAll(merged.operands());
        revision.append(inner.revision());
      } else {
        pieces.add(outer.pieces().get(i + 1));
        typeNames.add(outer.typeNames().get(i));
        operands.add(call.operands().get(i));
      }
    }
    return new Scalar.Operation(
        new ScalarOperator.Remote(
            outer.source(), pieces, typeNames, revision.toString(), outer.returnsSet()),
        operands,
        call.type());
  }
}
