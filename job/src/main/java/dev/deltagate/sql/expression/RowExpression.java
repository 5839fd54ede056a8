package dev.deltagate.sql.expression;

import dev.deltagate.model.value.SqlType;
import dev.deltagate.model.value.Value;
import dev.deltagate.plan.Expression;
import dev.deltagate.plan.JvmTable;
import dev.deltagate.sql.expression.ScalarOperator.SpecialForm;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/**
 * An expression of the final plan, in which a variable's id is a column's index in the input row.
 */
public record RowExpression(Scalar scalar) implements Expression {
  @Override
  public SqlType type() {
    return scalar.type();
  }

  @Override
  public Evaluator compile() {
    return Evaluators.compile(scalar);
  }

  @Override
  public Set<JvmTable> tables() {
    return JvmTableUse.of(scalar);
  }

  @Override
  public Optional<ColumnTest> firstTest() {
    Scalar first = scalar.is(SpecialForm.ALL_TRUE) ? scalar.operands().get(0) : scalar;
    List<Scalar> operands = first.operands();
    if (!(first.is(SpecialForm.EQUAL) || first.is(SpecialForm.IN))
        || !operands.get(0).type().hasOneSpelling()) {
      return Optional.empty();
    }
    List<Integer> columns = new ArrayList<>();
    Set<Value> values = new HashSet<>();
    for (Scalar operand : operands) {
      Scalar plain = operand.is(SpecialForm.RELABEL) ? operand.operands().get(0) : operand;
      if (plain instanceof Scalar.Variable variable) {
        columns.add(variable.id());
      } else if (plain instanceof Scalar.Literal literal) {
        values.add(literal.value());
      } else {
        return Optional.empty();
      }
    }
    return columns.size() == 1
        ? Optional.of(new ColumnTest(columns.get(0), values))
        : Optional.empty();
  }

  /** The expression for a reader, given the names of the row's columns. */
  public String describe(List<String> names) {
    return new ScalarPrinter(names::get, false).print(scalar);
  }

  @Override
  public String toString() {
    return new ScalarPrinter(index -> "#" + index, true).print(scalar);
  }
}
