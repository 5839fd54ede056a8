package dev.deltagate.sql.bind;

import dev.deltagate.sql.expression.Scalar;
import dev.deltagate.sql.syntax.Query;
import dev.deltagate.sql.syntax.Refusal;

/** An expression to sort by, and where it was written. */
record Ordering(int at, Scalar value, boolean descending, boolean nullsFirst) {
  static Ordering ascending(Scalar value) {
    return new Ordering(Refusal.NOWHERE, value, false, false);
  }

  static Ordering of(Scalar value, Query.Sort sort) {
    return new Ordering(sort.term().at(), value, sort.descending(), sort.nullsFirst());
  }

  Ordering by(Scalar other) {
    return new Ordering(at, other, descending, nullsFirst);
  }
}
