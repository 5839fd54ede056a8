package dev.deltagate.sql.function;

import static dev.deltagate.model.value.SqlType.DATE;
import static dev.deltagate.model.value.SqlType.INT4;
import static dev.deltagate.model.value.SqlType.INT8;
import static dev.deltagate.model.value.SqlType.NUMERIC;
import static dev.deltagate.model.value.SqlType.TIMESTAMP;
import static dev.deltagate.model.value.SqlType.TIMESTAMPTZ;
import static java.util.Objects.requireNonNull;

import dev.deltagate.model.value.DataException;
import dev.deltagate.model.value.SqlType;
import dev.deltagate.model.value.Times;
import dev.deltagate.model.value.Value;
import dev.deltagate.model.value.ValueOrder;
import dev.deltagate.model.value.ValueText;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** A value of one of the built-in range types, which rows hold as text. */
record RangeValue(SqlType element, Bound lower, Bound upper, boolean empty) {
  /** The range types by name, with their elements' types. */
  static final Map<String, SqlType> ELEMENTS =
      Map.of(
          "int4range",
          INT4,
          "int8range",
          INT8,
          "numrange",
          NUMERIC,
          "daterange",
          DATE,
          "tsrange",
          TIMESTAMP,
          "tstzrange",
          TIMESTAMPTZ);

  private static final String BOUND = "(?:\"([^\"\\\\]++)\"|([^\"\\\\,()\\[\\]]*+))";
  private static final Pattern TEXT_FORM =
      Pattern.compile("\\s*+([(\\[])" + BOUND + "," + BOUND + "([)\\]])\\s*+");

  /**
   * One end of a range.
   *
   * @param value NULL if there is no limit
   * @param side -1 for a lower bound and 1 for an upper one
   */
  record Bound(Value value, boolean inclusive, int side) {
    /**
     * Orders bounds of equal value: an exclusive lower bound lies just above it, an upper one just
     * below.
     */
    private int nudge() {
      return inclusive ? 0 : -side;
    }
  }

  static boolean isRange(SqlType type) {
    return type.kind() == SqlType.Kind.OTHER && ELEMENTS.containsKey(type.name());
  }

  static RangeValue parse(SqlType type, String text) {
    SqlType element = requireNonNull(ELEMENTS.get(type.name()));
    Matcher parts = TEXT_FORM.matcher(text);
    if (parts.matches()) {
      return of(
          element,
          limit(element, parts, 2),
          limit(element, parts, 4),
          parts.group(1) + parts.group(6));
    } else if (!text.strip().equalsIgnoreCase("empty")) {
      throw new DataException("malformed range literal: \"" + text + '"');
    }
    return new RangeValue(
        element, new Bound(Value.NULL, false, -1), new Bound(Value.NULL, false, 1), true);
  }

  private static Value limit(SqlType element, Matcher parts, int group) {
    String text = parts.group(parts.group(group) == null ? group + 1 : group);
    return text.isEmpty() ? Value.NULL : ValueText.parse(element, text);
  }

  /** The range in its normal form, given brackets such as {@code [)}. */
  static RangeValue of(SqlType element, Value from, Value to, String brackets) {
    if (brackets.length() != 2
        || "[(".indexOf(brackets.charAt(0)) < 0
        || "])".indexOf(brackets.charAt(1)) < 0) {
      throw new DataException("invalid range bound flags");
    } else if (from != Value.NULL
        && to != Value.NULL
        && ValueOrder.of(element).compare(from, to) > 0) {
      throw new DataException("range lower bound must be less than or equal to range upper bound");
    }
    RangeValue written =
        new RangeValue(
            element,
            new Bound(from, from != Value.NULL && brackets.startsWith("["), -1),
            new Bound(to, to != Value.NULL && brackets.endsWith("]"), 1),
            false);
    RangeValue range =
        written.hasPoints()
            ? new RangeValue(
                element, written.halfOpen(written.lower), written.halfOpen(written.upper), false)
            : written;
    return range.hasPoints()
        ? range
        : new RangeValue(
            element, new Bound(Value.NULL, false, -1), new Bound(Value.NULL, false, 1), true);
  }

  /** A range of whole numbers or dates includes its lower bound and excludes its upper one. */
  private Bound halfOpen(Bound bound) {
    if (bound.value() == Value.NULL || bound.inclusive() == (bound.side() < 0)) {
      return bound;
    } else if (element.isInteger()) {
      return new Bound(
          NumberOperators.checked(element, Math::addExact, bound.value().asLong(), 1),
          !bound.inclusive(),
          bound.side());
    }
    boolean day = element.equals(DATE) && Times.isFinite(bound.value().asLong());
    return day
        ? new Bound(
            Value.of(Times.checkedDate(bound.value().asLong() + 1)),
            !bound.inclusive(),
            bound.side())
        : bound;
  }

  private boolean hasPoints() {
    return isAtMost(lower, upper);
  }

  boolean contains(Value point) {
    Bound at = new Bound(point, true, 1);
    return !empty && isAtMost(lower, at) && isAtMost(at, upper);
  }

  boolean contains(RangeValue other) {
    return other.empty || (!empty && isAtMost(lower, other.lower) && isAtMost(other.upper, upper));
  }

  boolean overlaps(RangeValue other) {
    return !empty && !other.empty && isAtMost(lower, other.upper) && isAtMost(other.lower, upper);
  }

  private boolean isAtMost(Bound left, Bound right) {
    if (left.value() == Value.NULL || right.value() == Value.NULL) {
      return (left.value() == Value.NULL ? left.side() : 0)
          <= (right.value() == Value.NULL ? right.side() : 0);
    }
    int order = ValueOrder.of(element).compare(left.value(), right.value());
    return order == 0 ? left.nudge() <= right.nudge() : order < 0;
  }

  Value toValue() {
    return Value.of(
        empty
            ? "empty"
            : (lower.inclusive() ? "[" : "(")
                + print(lower)
                + ","
                + print(upper)
                + (upper.inclusive() ? "]" : ")"));
  }

  private String print(Bound bound) {
    String text = bound.value() == Value.NULL ? "" : ValueText.format(element, bound.value());
    return text.contains(" ") ? '"' + text + '"' : text;
  }
}
