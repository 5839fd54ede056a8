package dev.deltagate.sql.expression;

import dev.deltagate.model.value.SqlType;
import dev.deltagate.model.value.Times;
import dev.deltagate.model.value.Value;
import dev.deltagate.sql.function.Casts;
import dev.deltagate.sql.function.TypeRules;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.stream.IntStream;

/** How an operation's value follows an operand that moves with the clock. */
enum ClockTrend {
  /** It only rises or only falls with each operand. */
  MONOTONE,
  /** As MONOTONE, in steps: a day, a whole number, a truncation. */
  STEPPED,
  /** It adds an offset that sometimes jumps, by a day at most: a zone's, or a month's length. */
  SHIFTED,
  /** It rises within a day, and starts again at midnight. */
  TIME_OF_DAY,
  /** It rises between one whole day of age or date and the next. */
  AGE,
  /** It changes only when the operand enters another second, minute, hour or day. */
  FIELDS,
  /** It changes only where the operand meets one of the others, or a bound of their range. */
  THRESHOLD,
  /** AND, OR, CASE and COALESCE, whose operands can hide one another. */
  CHOICE,
  /** Nothing is known. */
  ERRATIC;

  /** Whether the expression's value stays the same for stretches of time. */
  static boolean changesInSteps(Scalar scalar) {
    if (scalar.isClock()) {
      return false;
    }
    return scalar.operands().stream().allMatch(ClockTrend::changesInSteps)
        || (Set.of(STEPPED, FIELDS, THRESHOLD).contains(of(scalar))
            && scalar.operands().stream().allMatch(ClockTrend::isPredictable));
  }

  private static boolean isPredictable(Scalar scalar) {
    return scalar.isClock()
        || changesInSteps(scalar)
        || (of(scalar) != ERRATIC
            && scalar.operands().stream().allMatch(ClockTrend::isPredictable));
  }

  static ClockTrend of(Scalar scalar) {
    ScalarOperator operator = ((Scalar.Operation) scalar).operator();
    if (operator instanceof ScalarOperator.SpecialForm form) {
      return switch (form) {
        case AND, ALL_TRUE, OR, CASE, COALESCE -> CHOICE;
        case NOT -> ERRATIC;
        case IS_NULL -> STEPPED;
        case GREATEST, LEAST, RELABEL -> MONOTONE;
        default -> THRESHOLD;
      };
    }
    return operator instanceof ScalarOperator.Call call
        ? of(call.signature().name(), scalar)
        : ERRATIC;
  }

  private static ClockTrend of(String function, Scalar call) {
    List<Scalar> operands = call.operands();
    Scalar last = operands.get(operands.size() - 1);
    SqlType type = call.type();
    boolean moment = TypeRules.isDateOrTimestamp(type);
    boolean amount = TypeRules.isNumber(type) || type.equals(SqlType.INTERVAL);
    boolean laterFixed = operands.stream().skip(1).noneMatch(Scalar::needsState);
    boolean onlySecondMoves =
        IntStream.range(0, operands.size()).allMatch(i -> i == 1 || !operands.get(i).needsState());
    return switch (function) {
      case "+", "-" ->
          moment && !type.equals(SqlType.DATE) ? SHIFTED : moment || amount ? MONOTONE : ERRATIC;
      case "*" ->
          TypeRules.isNumber(type)
                  || (amount && operands.stream().noneMatch(ClockTrend::movesAsNumber))
              ? MONOTONE
              : ERRATIC;
      case "/" -> !amount || !laterFixed ? ERRATIC : type.isInteger() ? STEPPED : MONOTONE;
      case "floor", "ceil", "ceiling", "round", "trunc", "sign" ->
          TypeRules.isNumber(type) && laterFixed ? STEPPED : ERRATIC;
      case "to_timestamp" -> operands.size() == 1 ? MONOTONE : ERRATIC;
      case "date_trunc", "date_bin" ->
          onlySecondMoves && (moment || isDifference(last)) ? STEPPED : ERRATIC;
      case "timezone" -> onlySecondMoves ? SHIFTED : ERRATIC;
      case "age" -> laterFixed ? AGE : ERRATIC;
      case "extract", "date_part" ->
          onlySecondMoves ? ofField(constant(operands.get(0)), call) : ERRATIC;
      case "to_char" ->
          laterFixed && unitMicros(call) > 0 && isTimestamp(operands.get(0)) ? FIELDS : ERRATIC;
      case "@>", "<@" -> rangeIndex(call) >= 0 ? THRESHOLD : ERRATIC;
      case Casts.FIT -> moment || TypeRules.isNumber(type) ? MONOTONE : ERRATIC;
      case Casts.CAST -> ofCast(last.type(), type);
      default -> ERRATIC;
    };
  }

  private static ClockTrend ofCast(SqlType from, SqlType to) {
    if (TypeRules.isDateOrTimestamp(from) && to.equals(SqlType.TIME)) {
      return TIME_OF_DAY;
    }
    boolean keepsOrder =
        (TypeRules.isDateOrTimestamp(from) && TypeRules.isDateOrTimestamp(to))
            || (TypeRules.isNumber(from) && TypeRules.isNumber(to));
    return !keepsOrder ? ERRATIC : to.isInteger() || to.equals(SqlType.DATE) ? STEPPED : MONOTONE;
  }

  private static ClockTrend ofField(String field, Scalar call) {
    Scalar source = call.operands().get(1);
    if (field.equals("epoch") && !calls(source, "age")) {
      return MONOTONE;
    } else if (isTimestamp(source)) {
      return field.matches("years?") ? STEPPED : unitMicros(call) > 0 ? FIELDS : ERRATIC;
    }
    return (isDifference(source) && field.matches("days?"))
            || (calls(source, "age") && field.matches("(year|month|day)s?"))
        ? STEPPED
        : ERRATIC;
  }

  /** The finest unit that an {@code extract} or {@code to_char} shows, or 0 if it may be any. */
  static long unitMicros(Scalar call) {
    boolean template = calls(call, "to_char");
    String text = constant(call.operands().get(template ? 1 : 0));
    if (template) {
      return text.isEmpty() || text.matches("(?s).*(us|ms|ff).*")
          ? 0
          : text.contains("ss")
              ? 1_000_000L
              : text.contains("mi")
                  ? 60_000_000L
                  : text.matches("(?s).*(hh|[ap]\\.?m).*") ? 3_600_000_000L : Times.DAY;
    }
    return text.matches("minutes?")
        ? 60_000_000L
        : text.matches("hours?")
            ? 3_600_000_000L
            : text.matches("(day|week|month|quarter)s?|(iso)?dow|doy|isoyear") ? Times.DAY : 0;
  }

  /** Which operand of a containment test is a fixed range around a moving value, or -1. */
  static int rangeIndex(Scalar call) {
    int index = calls(call, "@>") ? 0 : calls(call, "<@") ? 1 : -1;
    return index >= 0
            && call.operands().get(index).type().name().matches("(ts|tstz|date)range")
            && !call.operands().get(index).needsState()
            && TypeRules.isDateOrTimestamp(call.operands().get(1 - index).type())
        ? index
        : -1;
  }

  /** An interval times a moving number spills months into days, which breaks the order. */
  private static boolean movesAsNumber(Scalar operand) {
    return operand.needsState() && TypeRules.isNumber(operand.type());
  }

  /** The difference of two timestamps has no months, and less than a day in its time. */
  private static boolean isDifference(Scalar interval) {
    return calls(interval, "-") && interval.operands().stream().allMatch(ClockTrend::isTimestamp);
  }

  private static boolean isTimestamp(Scalar scalar) {
    return TypeRules.isDateOrTimestamp(scalar.type()) && !scalar.type().equals(SqlType.DATE);
  }

  private static boolean calls(Scalar scalar, String function) {
    return scalar instanceof Scalar.Operation operation
        && operation.operator() instanceof ScalarOperator.Call call
        && call.signature().name().equals(function);
  }

  private static String constant(Scalar scalar) {
    return scalar instanceof Scalar.Literal literal && literal.value() instanceof Value.Text text
        ? text.value().toLowerCase(Locale.ROOT)
        : "";
  }
}
