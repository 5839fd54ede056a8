package dev.deltagate.sql.aggregate;

import dev.deltagate.model.value.Row;
import dev.deltagate.model.value.SqlType;
import dev.deltagate.plan.AggregateFunction;
import dev.deltagate.sql.function.JsonFunctions;

/**
 * The aggregate {@code jsonb_agg}. Each element is put in its normal form by itself, since a parsed
 * array is many times the size of its text.
 */
record JsonbAggregate(SqlType element) implements AggregateFunction.Concatenating {
  @Override
  public SqlType type() {
    return SqlType.JSONB;
  }

  @Override
  public boolean skipsNulls() {
    return false;
  }

  @Override
  public String piece(Row arguments, boolean first) {
    String json = JsonFunctions.toJson(element, arguments.get(0));
    return (first ? "[" : ", ") + JsonFunctions.as(SqlType.JSONB, json).asString();
  }

  @Override
  public String ending() {
    return "]";
  }

  @Override
  public String toString() {
    return "jsonb_agg";
  }
}
