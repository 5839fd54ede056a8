package dev.deltagate.sql.aggregate;

import static dev.deltagate.model.value.SqlType.JSONB;

import dev.deltagate.model.value.DataException;
import dev.deltagate.model.value.Row;
import dev.deltagate.model.value.SqlType;
import dev.deltagate.model.value.Value;
import dev.deltagate.model.value.ValueOrder;
import dev.deltagate.plan.AggregateFunction;
import dev.deltagate.sql.function.ArrayFunctions;
import dev.deltagate.sql.function.Intervals;
import dev.deltagate.sql.function.JsonFunctions;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.StringJoiner;

/** An aggregate that is computed from all the rows of its group, in order. */
record CollectingAggregate(Shape shape, List<SqlType> arguments, SqlType type)
    implements AggregateFunction.Collecting {
  enum Shape {
    ARRAY_AGG,
    JSON_AGG,
    JSON_OBJECT_AGG,
    MODE,
    PERCENTILE_DISC,
    PERCENTILE_CONT
  }

  @Override
  public boolean skipsNulls() {
    return shape.compareTo(Shape.MODE) >= 0;
  }

  @Override
  public Value result(List<Row> rows) {
    if (rows.isEmpty()) {
      return Value.NULL;
    }
    List<Value> values = rows.stream().map(row -> row.get(0)).toList();
    return switch (shape) {
      case ARRAY_AGG -> arguments.get(0).element() == null ? Value.Array.of(values) : stack(values);
      case JSON_AGG -> jsonArray(values);
      case JSON_OBJECT_AGG -> jsonObject(rows);
      case MODE -> mode(values);
      case PERCENTILE_DISC, PERCENTILE_CONT -> percentile(values, rows.get(0).get(1));
    };
  }

  private static Value stack(List<Value> arrays) {
    if (arrays.stream()
        .anyMatch(value -> !(value instanceof Value.Array array) || array.elements().isEmpty())) {
      throw new DataException("cannot accumulate null or empty arrays");
    }
    return ArrayFunctions.stack(arrays);
  }

  /** PostgreSQL starts a new line before each row value or array but the first. */
  private Value jsonArray(List<Value> values) {
    StringBuilder out = new StringBuilder();
    for (Value value : values) {
      boolean nested = value instanceof Value.Array || value instanceof Value.Composite;
      out.append(out.isEmpty() ? "[" : nested ? ", \n " : ", ")
          .append(JsonFunctions.toJson(arguments.get(0), value));
    }
    return Value.of(out.append(']').toString());
  }

  private Value jsonObject(List<Row> rows) {
    StringJoiner out = new StringJoiner(", ", "{ ", " }");
    for (Row row : rows) {
      out.add(JsonFunctions.member(arguments.get(0), row.get(0), arguments.get(1), row.get(1)));
    }
    return JsonFunctions.as(type, out.toString());
  }

  private Value mode(List<Value> sorted) {
    Comparator<Value> order = ValueOrder.of(type);
    int best = 0;
    int bestLength = 0;
    int start = 0;
    for (int i = 0; i < sorted.size(); i++) {
      start = order.compare(sorted.get(start), sorted.get(i)) == 0 ? start : i;
      if (i - start + 1 > bestLength) {
        best = start;
        bestLength = i - start + 1;
      }
    }
    return sorted.get(best);
  }

  private Value percentile(List<Value> sorted, Value fraction) {
    if (fraction == Value.NULL) {
      return fraction;
    } else if (!(fraction.asDouble() >= 0 && fraction.asDouble() <= 1)) {
      throw new DataException("a percentile must be between 0 and 1");
    } else if (shape == Shape.PERCENTILE_DISC) {
      return sorted.get(Math.max(0, (int) Math.ceil(fraction.asDouble() * sorted.size()) - 1));
    }
    double position = fraction.asDouble() * (sorted.size() - 1);
    Value below = sorted.get((int) position);
    Value above = sorted.get((int) Math.ceil(position));
    double share = position % 1;
    if (share == 0) {
      return below;
    } else if (below instanceof Value.Interval low && above instanceof Value.Interval high) {
      return Intervals.add(
          Intervals.scale(Intervals.add(high, Intervals.negate(low)), field -> field * share), low);
    }
    return new Value.Real(below.asDouble() + share * (above.asDouble() - below.asDouble()));
  }

  @Override
  public String toString() {
    String name = shape.name().toLowerCase(Locale.ROOT);
    return type.equals(JSONB) ? name.replace("json", "jsonb") : name;
  }
}
