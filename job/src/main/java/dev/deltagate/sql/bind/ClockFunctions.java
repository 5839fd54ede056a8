package dev.deltagate.sql.bind;

import dev.deltagate.model.value.SqlType;
import dev.deltagate.model.value.Value;
import dev.deltagate.sql.expression.Scalar;
import dev.deltagate.sql.expression.Scalars;
import dev.deltagate.sql.function.TypeRules;
import dev.deltagate.sql.syntax.Term;
import dev.deltagate.sql.syntax.TypeName;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** Expresses all of SQL's ways to ask for the time through {@code now()}. */
final class ClockFunctions {
  private static final Map<String, String> TYPES =
      Map.of(
          "now", "timestamptz",
          "current_timestamp", "timestamptz",
          "transaction_timestamp", "timestamptz",
          "statement_timestamp", "timestamptz",
          "clock_timestamp", "timestamptz",
          "localtimestamp", "timestamp",
          "current_date", "date",
          "localtime", "time",
          "current_time", "timetz");

  private static final Map<String, Integer> DAYS =
      Map.of("yesterday", -1, "today", 0, "tomorrow", 1);

  private ClockFunctions() {}

  /** The call's value, if it is one of these functions. */
  static Optional<Scalar> bind(Term.Call call, List<Scalar> arguments, QueryLevel level) {
    int at = call.at();
    if (call.name().equals("age") && arguments.size() == 1) {
      SqlType type =
          arguments.get(0).type().equals(SqlType.TIMESTAMP)
              ? SqlType.TIMESTAMP
              : SqlType.TIMESTAMPTZ;
      return Optional.of(
          Scalars.builtin(
              "age", Scalars.cast(today(), type), Coercion.require(at, arguments.get(0), type)));
    }
    String type = TYPES.get(call.name());
    List<Integer> precision =
        arguments.stream()
            .flatMap(
                given ->
                    given instanceof Scalar.Literal literal
                            && literal.value() instanceof Value.Int digits
                        ? Stream.of((int) digits.value())
                        : Stream.empty())
            .toList();
    if (type == null
        || precision.size() != arguments.size()
        || (!arguments.isEmpty() && !call.name().matches("(current_|local).*"))) {
      return Optional.empty();
    }
    return Optional.of(
        new Conversions(level)
            .cast(
                at,
                Scalars.CLOCK,
                new TypeName(null, type, precision, "", false),
                SqlType.named(type)));
  }

  /** The value of a constant such as {@code 'today'}, if the text is one. */
  static Optional<Scalar> ofWord(String text, SqlType type) {
    String word = text.strip().toLowerCase(Locale.ROOT);
    Integer days = DAYS.get(word);
    if (word.equals("now") && (TypeRules.isDateOrTimestamp(type) || type.equals(SqlType.TIME))) {
      return Optional.of(Scalars.cast(Scalars.CLOCK, type));
    }
    return days == null || !TypeRules.isDateOrTimestamp(type)
        ? Optional.empty()
        : Optional.of(
            Scalars.cast(Scalars.builtin("+", today(), Scalars.integer(days, SqlType.INT4)), type));
  }

  private static Scalar today() {
    return Scalars.cast(Scalars.CLOCK, SqlType.DATE);
  }
}
