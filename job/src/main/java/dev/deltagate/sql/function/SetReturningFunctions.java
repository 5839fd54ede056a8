package dev.deltagate.sql.function;

import static dev.deltagate.model.value.SqlType.INT4;
import static dev.deltagate.model.value.SqlType.INT8;
import static dev.deltagate.model.value.SqlType.INTERVAL;
import static dev.deltagate.model.value.SqlType.NUMERIC;
import static dev.deltagate.model.value.SqlType.TEXT;
import static dev.deltagate.sql.function.TypeRules.ARRAY;
import static dev.deltagate.sql.function.TypeRules.ELEMENT;

import dev.deltagate.model.value.DataException;
import dev.deltagate.model.value.JsonReader;
import dev.deltagate.model.value.SqlType;
import dev.deltagate.model.value.Value;
import dev.deltagate.model.value.ValueOrder;
import dev.deltagate.sql.function.Routine.Trait;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.function.Function;
import java.util.function.UnaryOperator;

/** The set-returning functions. Each returns its rows as an array, which the plan then unnests. */
final class SetReturningFunctions {
  /** A call's rows are all in memory at once. */
  private static final int MAX_ROWS = 1_000_000;

  private SetReturningFunctions() {}

  static void declare(String name, Overloads out) {
    int first = out.routines().size();
    SqlType json = JsonFunctions.typeOfFunction(name);
    boolean text = name.endsWith("_text");
    switch (name) {
      case "unnest" -> out.of(ARRAY).returns(ELEMENT, in -> in.get(0));
      case "string_to_table" ->
          out.of(TEXT, TEXT, TEXT)
              .returns(TEXT, ArrayFunctions::split)
              .optional(1)
              .with(Trait.CALLED_ON_NULL);
      case "generate_series" -> {
        List.of(INT4, INT8)
            .forEach(
                type ->
                    out.of(type, type, type)
                        .returns(type, SetReturningFunctions::integers)
                        .optional(1)
                        .mayRaise());
        out.of(NUMERIC, NUMERIC, NUMERIC)
            .returns(NUMERIC, SetReturningFunctions::numerics)
            .optional(1)
            .mayRaise();
        TimeOperators.TIMESTAMPS.forEach(
            type ->
                out.of(type, type, INTERVAL)
                    .returns(type, SetReturningFunctions::timestamps)
                    .mayRaise());
      }
      case "json_array_elements",
          "jsonb_array_elements",
          "json_array_elements_text",
          "jsonb_array_elements_text" ->
          out.of(json)
              .returns(
                  text ? TEXT : json,
                  in -> each(in, "array", part -> JsonOperators.found(part.text(), text)))
              .mayRaise();
      case "json_object_keys", "jsonb_object_keys" ->
          out.of(json)
              .returns(TEXT, in -> each(in, "object", part -> Value.of(part.key())))
              .mayRaise();
      case "json_each", "jsonb_each", "json_each_text", "jsonb_each_text" -> {
        SqlType pair =
            SqlType.compositeOf(
                "record", List.of("key", "value"), List.of(TEXT, text ? TEXT : json));
        out.of(json)
            .returns(
                pair,
                in ->
                    each(
                        in,
                        "object",
                        part ->
                            new Value.Composite(
                                List.of(
                                    Value.of(part.key()), JsonOperators.found(part.text(), text)))))
            .mayRaise();
      }
      default -> {}
    }
    out.routines().stream().skip(first).forEach(routine -> routine.with(Trait.RETURNS_SET));
  }

  private static Value each(Arguments in, String expected, Function<JsonReader.Part, Value> row) {
    return Value.Array.of(JsonFunctions.parts(in.text(0), expected).stream().map(row).toList());
  }

  private static Value integers(Arguments in) {
    long step = in.integer(2, 1);
    return series(
        in,
        Long.signum(step),
        value -> {
          long next = value.asLong() + step;
          return next > value.asLong() == step > 0 ? Value.of(next) : Value.NULL;
        });
  }

  private static Value numerics(Arguments in) {
    in.all().forEach(Numerics::finite);
    BigDecimal step = in.isNull(2) ? BigDecimal.ONE : Numerics.finite(in.get(2));
    return series(in, step.signum(), value -> Numerics.of(Numerics.finite(value).add(step)));
  }

  private static Value timestamps(Arguments in) {
    int direction = ValueOrder.of(INTERVAL).compare(in.get(2), new Value.Interval(0, 0, 0));
    return series(
        in, Integer.signum(direction), value -> TimeOperators.plus(value.asLong(), in.interval(2)));
  }

  /** The values from the first argument to the second; the successor is NULL if there is none. */
  private static Value series(Arguments in, int direction, UnaryOperator<Value> successor) {
    if (direction == 0) {
      throw new DataException("step size cannot equal zero");
    }
    Comparator<Value> order = ValueOrder.of(in.result());
    List<Value> rows = new ArrayList<>();
    for (Value value = in.get(0);
        value != Value.NULL && order.compare(value, in.get(1)) * direction <= 0;
        value = successor.apply(value)) {
      if (rows.size() == MAX_ROWS) {
        throw new DataException("a series of more than " + MAX_ROWS + " rows is not supported");
      }
      rows.add(value);
    }
    return Value.Array.of(rows);
  }
}
