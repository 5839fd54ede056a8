package dev.deltagate.sql.aggregate;

import dev.deltagate.model.value.Row;
import dev.deltagate.model.value.SqlType;
import dev.deltagate.plan.AggregateFunction;

/** The aggregate {@code string_agg}, of a text and the delimiter that goes before it. */
record StringAggregate() implements AggregateFunction.Concatenating {
  @Override
  public SqlType type() {
    return SqlType.TEXT;
  }

  @Override
  public boolean skipsNulls() {
    return true;
  }

  @Override
  public String piece(Row arguments, boolean first) {
    String text = arguments.get(0).asString();
    return first || arguments.isNull(1) ? text : arguments.get(1).asString() + text;
  }

  @Override
  public String ending() {
    return "";
  }

  @Override
  public String toString() {
    return "string_agg";
  }
}
