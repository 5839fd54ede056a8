package dev.deltagate.sql.aggregate;

import static dev.deltagate.model.value.SqlType.INT8;
import static dev.deltagate.model.value.SqlType.NUMERIC;

import dev.deltagate.model.value.Row;
import dev.deltagate.model.value.SqlType;
import dev.deltagate.model.value.Value;
import dev.deltagate.sql.function.Numerics;
import java.math.BigDecimal;

/** {@code sum} or {@code avg} of smallint or integer. The summary is the count and the sum. */
record IntegerSum(boolean mean) implements StrictAggregate {
  @Override
  public SqlType type() {
    return mean ? NUMERIC : INT8;
  }

  @Override
  public Row empty() {
    return Counters.zeros(2);
  }

  @Override
  public Row add(Row summary, Row arguments, long weight) {
    return Counters.add(summary, weight, weight * arguments.get(0).asLong());
  }

  @Override
  public Value result(Row summary, long count) {
    return mean
        ? Numerics.of(
            Numerics.divide(
                BigDecimal.valueOf(Counters.get(summary, 1)), BigDecimal.valueOf(count)))
        : summary.get(1);
  }

  @Override
  public String toString() {
    return mean ? "avg" : "sum";
  }
}
