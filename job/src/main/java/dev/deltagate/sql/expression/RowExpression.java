package dev.deltagate.sql.expression;

import dev.deltagate.model.value.SqlType;
import dev.deltagate.plan.Expression;
import dev.deltagate.plan.JvmTable;
import java.util.List;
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

  /** The expression for a reader, given the names of the row's columns. */
  public String describe(List<String> names) {
    return new ScalarPrinter(names::get, false).print(scalar);
  }

  @Override
  public String toString() {
    return new ScalarPrinter(index -> "#" + index, true).print(scalar);
  }
}
