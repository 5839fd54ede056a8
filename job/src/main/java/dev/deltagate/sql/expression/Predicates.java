package dev.deltagate.sql.expression;

import dev.deltagate.sql.expression.Scalar.Variable;
import dev.deltagate.sql.expression.ScalarOperator.SpecialForm;
import java.util.Collection;
import java.util.List;

/** Reasons about filter and join conditions, where NULL and false both reject the row. */
public final class Predicates {
  private Predicates() {}

  /** Conditions that are all true exactly when the given one is. */
  public static List<Scalar> conjuncts(Scalar predicate) {
    Scalar simple = simplify(predicate);
    return simple.is(SpecialForm.AND)
        ? simple.operands()
        : simple.equals(Scalars.TRUE) ? List.of() : List.of(simple);
  }

  private static Scalar simplify(Scalar predicate) {
    List<Scalar> operands = predicate.operands();
    if (predicate.equals(Scalars.UNKNOWN)) {
      return Scalars.FALSE;
    } else if (predicate.is(SpecialForm.AND)) {
      return Scalars.and(operands.stream().map(Predicates::simplify).toList());
    } else if (predicate.is(SpecialForm.OR)) {
      return factor(
          operands.stream()
              .map(Predicates::conjuncts)
              .filter(branch -> !branch.contains(Scalars.FALSE))
              .toList());
    } else if (predicate.is(SpecialForm.COALESCE)
        && operands.size() == 2
        && operands.get(1).equals(Scalars.FALSE)) {
      return simplify(operands.get(0));
    } else if (predicate.is(SpecialForm.NOT)
        && (operands.get(0).is(SpecialForm.AND) || operands.get(0).is(SpecialForm.OR))) {
      List<Scalar> negated = operands.get(0).operands().stream().map(Scalars::not).toList();
      return simplify(
          operands.get(0).is(SpecialForm.AND) ? Scalars.or(negated) : Scalars.and(negated));
    }
    return predicate;
  }

  /**
   * Takes out of an OR what all its branches require: {@code (k AND a) OR (k AND b)} becomes {@code
   * k AND (a OR b)}. If k is an equality, a join can then use it as a key.
   */
  private static Scalar factor(List<List<Scalar>> branches) {
    if (branches.isEmpty()) {
      return Scalars.FALSE;
    }
    List<Scalar> shared =
        branches.get(0).stream()
            .filter(
                part ->
                    !part.mayRaise() && branches.stream().allMatch(branch -> branch.contains(part)))
            .toList();
    List<Scalar> rest =
        branches.stream()
            .map(
                branch ->
                    Scalars.and(branch.stream().filter(part -> !shared.contains(part)).toList()))
            .toList();
    return Scalars.and(Scalars.and(shared), Scalars.or(rest));
  }

  /** Whether the condition cannot be true when all these variables are NULL. */
  public static boolean rejectsNulls(Scalar predicate, Collection<Variable> nulls) {
    List<Scalar> operands = predicate.operands();
    if (predicate.is(SpecialForm.AND)) {
      return operands.stream().anyMatch(operand -> rejectsNulls(operand, nulls));
    } else if (predicate.is(SpecialForm.OR)) {
      return operands.stream().allMatch(operand -> rejectsNulls(operand, nulls));
    } else if (predicate.is(SpecialForm.NOT) && operands.get(0).is(SpecialForm.IS_NULL)) {
      return isNullWith(operands.get(0).operands().get(0), nulls);
    }
    return isNullWith(predicate, nulls);
  }

  /** Whether the expression is NULL when all these variables are. */
  public static boolean isNullWith(Scalar scalar, Collection<Variable> nulls) {
    if (!(scalar instanceof Scalar.Operation operation)) {
      return scalar instanceof Variable variable && nulls.contains(variable);
    }
    boolean strict =
        operation.operator() instanceof SpecialForm form
            ? form == SpecialForm.NOT
                || form == SpecialForm.RELABEL
                || form == SpecialForm.IN
                || (form.isComparison() && form != SpecialForm.NOT_DISTINCT)
            : operation.operator() instanceof ScalarOperator.Call call && call.strict();
    return strict && operation.operands().stream().anyMatch(operand -> isNullWith(operand, nulls));
  }
}
