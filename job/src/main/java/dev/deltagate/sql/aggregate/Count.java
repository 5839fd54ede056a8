package dev.deltagate.sql.aggregate;

import static dev.deltagate.model.value.SqlType.INT8;

import dev.deltagate.model.value.Row;
import dev.deltagate.model.value.SqlType;
import dev.deltagate.model.value.Value;
import dev.deltagate.plan.AggregateFunction;

/** {@code count}, of rows or of values that are not NULL. */
record Count(boolean skipsNulls) implements AggregateFunction.Running {
  @Override
  public SqlType type() {
    return INT8;
  }

  @Override
  public Row empty() {
    return Counters.zeros(1);
  }

  @Override
  public Row add(Row summary, Row arguments, long weight) {
    return Counters.add(summary, weight);
  }

  @Override
  public Value result(Row summary) {
    return summary.get(0);
  }

  @Override
  public String toString() {
    return "count";
  }
}
