package dev.deltagate.sql.bind;

import dev.deltagate.sql.expression.Scalar;
import dev.deltagate.sql.syntax.Refusal;
import dev.deltagate.sql.syntax.SelectStatement;

/** An expression to sort by, and where it was written. */
record SortExpression(int at, Scalar value, boolean descending, boolean nullsFirst) {
  static SortExpression ascending(Scalar value) {
    return new SortExpression(Refusal.NOWHERE, value, false, false);
  }

  static SortExpression of(Scalar value, SelectStatement.Sort sort) {
    return new SortExpression(sort.term().at(), value, sort.descending(), sort.nullsFirst());
  }

  SortExpression by(Scalar other) {
    return new SortExpression(at, other, descending, nullsFirst);
  }
}
