package dev.deltagate.sql.expression;

import dev.deltagate.sql.expression.Scalar.Variable;
import dev.deltagate.sql.expression.ScalarOperator.SpecialForm;
import java.util.Collection;
import org.jspecify.annotations.Nullable;

/** An equality between an expression over one input and an expression over another: a join key. */
public record Equality(Scalar left, Scalar right, boolean nullsMatch) {
  /** The condition as such an equality, or null if it is none. */
  public static @Nullable Equality between(
      Scalar condition, Collection<Variable> left, Collection<Variable> right) {
    for (int side = 0;
        side < 2 && (condition.is(SpecialForm.EQUAL) || condition.is(SpecialForm.NOT_DISTINCT));
        side++) {
      Scalar first = condition.operands().get(side);
      Scalar second = condition.operands().get(1 - side);
      if (first.uses(left) && !first.uses(right) && second.uses(right) && !second.uses(left)) {
        return new Equality(first, second, condition.is(SpecialForm.NOT_DISTINCT));
      }
    }
    return null;
  }

  public Scalar condition() {
    return Scalars.compare(nullsMatch ? SpecialForm.NOT_DISTINCT : SpecialForm.EQUAL, left, right);
  }
}
