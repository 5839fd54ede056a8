package dev.deltagate.sql.aggregate;

import dev.deltagate.model.value.Row;
import dev.deltagate.model.value.Value;
import dev.deltagate.plan.AggregateFunction;

/**
 * A running aggregate that skips NULLs and is NULL without values. Its summary counts them first.
 */
interface StrictAggregate extends AggregateFunction.Running {
  /** The result for one value or more. */
  Value result(Row summary, long count);

  @Override
  default Value result(Row summary) {
    long count = Counters.get(summary, 0);
    return count <= 0 ? Value.NULL : result(summary, count);
  }

  @Override
  default boolean skipsNulls() {
    return true;
  }
}
