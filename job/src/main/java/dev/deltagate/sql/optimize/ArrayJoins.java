package dev.deltagate.sql.optimize;

import dev.deltagate.model.value.SqlType;
import dev.deltagate.plan.Relation.Join.Kind;
import dev.deltagate.sql.algebra.Node;
import dev.deltagate.sql.algebra.Nodes;
import dev.deltagate.sql.algebra.Variables;
import dev.deltagate.sql.expression.Equality;
import dev.deltagate.sql.expression.Operator;
import dev.deltagate.sql.expression.Operator.Form;
import dev.deltagate.sql.expression.Predicates;
import dev.deltagate.sql.expression.Scalar;
import dev.deltagate.sql.expression.Scalar.Variable;
import dev.deltagate.sql.expression.Scalars;
import dev.deltagate.sql.function.ArrayFunctions;
import java.util.ArrayList;
import java.util.List;

/**
 * Gives a key to a join on {@code value = ANY (array)} that has none, by repeating the array's row
 * for each different element. The left side of an outer or semi join must not be repeated, so there
 * the right side is first paired with each of the left's arrays that holds its value.
 */
public record ArrayJoins(Variables variables) {
  public Node apply(Node node) {
    Node below = Nodes.mapInputs(node, this::apply);
    return below instanceof Node.Join join && join.kind() != Kind.FULL ? rewrite(join) : below;
  }

  private Node rewrite(Node.Join join) {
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
          && Equality.between(new Scalar.Operation(Form.EQUAL, operands, SqlType.BOOL), left, right)
              != null) {
        conditions.remove(condition);
        return keyed(join, operands.get(0), operands.get(1), Scalars.and(conditions));
      }
    }
    return join;
  }

  private Node keyed(Node.Join join, Scalar value, Scalar array, Scalar rest) {
    Variable element = variables.of(array.type().elementType());
    Scalar link = Scalars.compare(Form.EQUAL, value, element);
    if (array.uses(join.right().outputs())) {
      return new Node.Join(
          join.kind(),
          join.left(),
          repeat(join.right(), array, element),
          Scalars.and(link, rest),
          join.mark());
    } else if (join.kind() == Kind.INNER) {
      return new Node.Join(
          Kind.INNER, repeat(join.left(), array, element), join.right(), Scalars.and(link, rest));
    }
    Variable held = variables.like(array);
    Variables.Copy arrays =
        variables.copy(
            Node.Aggregate.distinct(
                new Node.Compute(join.left(), List.of(held), List.of(array)), List.of(held)));
    Node pairs =
        new Node.Join(
            Kind.INNER, repeat(arrays.node(), arrays.of(held), element), join.right(), link);
    return new Node.Join(
        join.kind(),
        join.left(),
        pairs,
        Scalars.and(Scalars.compare(Form.EQUAL, array, arrays.of(held)), rest),
        join.mark());
  }

  private Node repeat(Node input, Scalar array, Variable element) {
    Scalar elements = Scalars.internal(ArrayFunctions.DISTINCT, List.of(array), array.type());
    return new Node.Expand(input, elements, false, List.of(element), variables.of(SqlType.INT8));
  }

  /** Whether it is an {@code = ANY} that converts neither side and cannot raise. */
  private static boolean isMembership(Scalar condition) {
    return condition instanceof Scalar.Operation operation
        && operation.operator() instanceof Operator.Quantifier each
        && !each.all()
        && !condition.isPartial()
        && each.test().is(Form.EQUAL)
        && each.test().operands().stream().allMatch(Variable.class::isInstance);
  }
}
