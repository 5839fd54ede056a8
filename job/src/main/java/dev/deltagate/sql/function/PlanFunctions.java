package dev.deltagate.sql.function;

import dev.deltagate.model.value.DataException;
import dev.deltagate.model.value.Json;
import dev.deltagate.model.value.SqlType;
import dev.deltagate.model.value.Value;
import dev.deltagate.model.value.ValueText;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;

/** Functions that pass values between expressions and the operators that serve them. */
public final class PlanFunctions {
  /** Given a value and a message that an operator has stored, raises unless the message is NULL. */
  public static final String OUTCOME = "(outcome)";

  /** Turns an array of rows into a jsonb array of arrays of their fields' output text. */
  public static final String TEXTS = "(texts)";

  /** Gives a row for each position of some arrays, with NULL where one has run out. */
  public static final String ZIP = "(zip)";

  private PlanFunctions() {}

  static void declare(String name, Overloads out) {
    switch (name) {
      case OUTCOME ->
          out.of(TypeRules.ANY, SqlType.TEXT)
              .returns(TypeRules.ANY, PlanFunctions::outcome)
              .with(Routine.Trait.MAY_RAISE, Routine.Trait.CALLED_ON_NULL);
      case TEXTS -> out.of(TypeRules.ANY).returns(SqlType.JSONB, PlanFunctions::texts);
      case ZIP ->
          out.of(TypeRules.ANY)
              .returns(TypeRules.ANY, PlanFunctions::zip)
              .with(Routine.Trait.VARIADIC, Routine.Trait.CALLED_ON_NULL);
      default -> {}
    }
  }

  private static Value outcome(Arguments in) {
    if (!in.isNull(1)) {
      throw new DataException(in.text(1));
    }
    return in.get(0);
  }

  private static Value texts(Arguments in) {
    List<SqlType> types = in.type(0).elementType().fields();
    List<Json> rows = new ArrayList<>();
    for (Value row : ((Value.Array) in.get(0)).elements()) {
      List<Json> texts = new ArrayList<>();
      for (Value field : ((Value.Composite) row).fields()) {
        texts.add(
            field == Value.NULL
                ? Json.Literal.NULL
                : new Json.Text(ValueText.format(types.get(texts.size()), field)));
      }
      rows.add(new Json.Items(texts));
    }
    return Value.of(new Json.Items(rows).toString());
  }

  private static Value zip(Arguments in) {
    List<List<Value>> columns =
        in.all().stream()
            .map(value -> value instanceof Value.Array array ? array.elements() : List.<Value>of())
            .toList();
    return Value.Array.of(
        IntStream.range(0, columns.stream().mapToInt(List::size).max().orElse(0))
            .<Value>mapToObj(
                i ->
                    new Value.Composite(
                        columns.stream()
                            .map(column -> i < column.size() ? column.get(i) : Value.NULL)
                            .toList()))
            .toList());
  }
}
