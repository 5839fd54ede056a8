package dev.deltagate.sql.bind;

import dev.deltagate.sql.expression.Scalar;
import dev.deltagate.sql.syntax.Query;
import java.util.List;

/** An expression to sort by. */
record Ordering(Scalar value, boolean descending, boolean nullsFirst) {
  static Ordering ascending(Scalar value) {
    return new Ordering(value, false, false);
  }

  static Ordering of(Scalar value, Query.Sort sort, Context context) {
    context.warnings().checkOrder(sort.term().at(), List.of(value));
    return new Ordering(value, sort.descending(), sort.nullsFirst());
  }

  Ordering by(Scalar other) {
    return new Ordering(other, descending, nullsFirst);
  }
}
