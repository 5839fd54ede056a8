package dev.deltagate.sql.optimize;

import dev.deltagate.model.value.SqlType;
import dev.deltagate.plan.Relation.Join.Kind;
import dev.deltagate.sql.algebra.LogicalNode;
import dev.deltagate.sql.algebra.LogicalNodes;
import dev.deltagate.sql.algebra.Variables;
import dev.deltagate.sql.expression.Equality;
import dev.deltagate.sql.expression.Predicates;
import dev.deltagate.sql.expression.Scalar;
import dev.deltagate.sql.expression.Scalar.Variable;
import dev.deltagate.sql.expression.ScalarOperator;
import dev.deltagate.sql.expression.ScalarOperator.SpecialForm;
import dev.deltagate.sql.expression.Scalars;
import dev.deltagate.sql.function.ArrayFunctions;
import java.util.ArrayList;
import java.util.List;

/**
 * Turns a join on {@code value = ANY (array)} into an equality join, by repeating the array's row
 * once for each distinct element.
 *
 * <p>The left side of an outer or semi join must not be repeated, or its rows would be output
 * several times. If the array is on that side, the right rows are first joined to the distinct
 * arrays that contain their value, and the left side is then joined on the whole array.
 */
public record ArrayJoins(Variables variables) {
  public LogicalNode apply(LogicalNode node) {
    LogicalNode below = LogicalNodes.mapInputs(node, this::apply);
    return below instanceof LogicalNode.Join join && join.kind() != Kind.FULL
        ? rewrite(join)
        : below;
  }

  private LogicalNode rewrite(LogicalNode.Join join) {
    List<Variable> left = join.left().outputs();
    List<Variable> right = join.right().outputs();
    List<Scalar> conditions = new ArrayList<>(Predicates.conjuncts(join.condition()));
    if (conditions.stream()
        .anyMatch(condition -> Equality.between(condition, left, right) != null)) {
      return join;
    }
    for (Scalar condition : conditions) {
      List<Scalar> operands = condition.operands();
      if (isMembership(condition)
          && Equality.between(
                  new Scalar.Operation(SpecialForm.EQUAL, operands, SqlType.BOOL), left, right)
              != null) {
        conditions.remove(condition);
        return keyed(join, operands.get(0), operands.get(1), Scalars.and(conditions));
      }
    }
    return join;
  }

  private LogicalNode keyed(LogicalNode.Join join, Scalar value, Scalar array, Scalar rest) {
    Variable element = variables.of(array.type().elementType());
    Scalar link = Scalars.compare(SpecialForm.EQUAL, value, element);
    if (array.uses(join.right().outputs())) {
      return new LogicalNode.Join(
          join.kind(),
          join.left(),
          repeat(join.right(), array, element),
          Scalars.and(link, rest),
          join.mark());
    } else if (join.kind() == Kind.INNER) {
      return new LogicalNode.Join(
          Kind.INNER, repeat(join.left(), array, element), join.right(), Scalars.and(link, rest));
    }
    Variable held = variables.like(array);
    Variables.Copy arrays =
        variables.copy(
            LogicalNode.Aggregate.distinct(
                new LogicalNode.Compute(join.left(), List.of(held), List.of(array)),
                List.of(held)));
    LogicalNode pairs =
        new LogicalNode.Join(
            Kind.INNER, repeat(arrays.node(), arrays.of(held), element), join.right(), link);
    return new LogicalNode.Join(
        join.kind(),
        join.left(),
        pairs,
        Scalars.and(Scalars.compare(SpecialForm.EQUAL, array, arrays.of(held)), rest),
        join.mark());
  }

  private LogicalNode repeat(LogicalNode input, Scalar array, Variable element) {
    Scalar elements = Scalars.internal(ArrayFunctions.DISTINCT, List.of(array), array.type());
    return new LogicalNode.Expand(
        input, elements, false, List.of(element), variables.of(SqlType.INT8));
  }

  /** Whether it is an {@code = ANY} that converts neither side and cannot raise. */
  private static boolean isMembership(Scalar condition) {
    return condition instanceof Scalar.Operation operation
        && operation.operator() instanceof ScalarOperator.Quantifier each
        && !each.all()
        && !condition.mayRaise()
        && each.test().is(SpecialForm.EQUAL)
        && each.test().operands().stream().allMatch(Variable.class::isInstance);
  }
}
