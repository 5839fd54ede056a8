package dev.deltagate.sql.aggregate;

import static dev.deltagate.model.value.SqlType.BOOL;

import dev.deltagate.model.value.Row;
import dev.deltagate.model.value.SqlType;
import dev.deltagate.model.value.Value;

/** {@code bool_and} or {@code bool_or}. The summary counts the values and the true ones. */
record BooleanAggregate(boolean all) implements StrictAggregate {
  @Override
  public SqlType type() {
    return BOOL;
  }

  @Override
  public Row empty() {
    return Counters.zeros(2);
  }

  @Override
  public Row add(Row summary, Row arguments, long weight) {
    return Counters.add(summary, weight, arguments.get(0) == Value.Bool.TRUE ? weight : 0);
  }

  @Override
  public Value result(Row summary, long count) {
    return Value.of(Counters.get(summary, 1) >= (all ? count : 1));
  }

  @Override
  public String toString() {
    return all ? "bool_and" : "bool_or";
  }
}
