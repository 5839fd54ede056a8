package dev.deltagate.sql.aggregate;

import static dev.deltagate.model.value.SqlType.FLOAT8;
import static dev.deltagate.model.value.SqlType.NUMERIC;

import dev.deltagate.model.value.Decimals;
import dev.deltagate.model.value.Row;
import dev.deltagate.model.value.RowBuilder;
import dev.deltagate.model.value.SqlType;
import dev.deltagate.model.value.Value;
import dev.deltagate.sql.function.NumberOperators;
import dev.deltagate.sql.function.Numerics;
import dev.deltagate.sql.function.TypeRules;
import java.math.BigDecimal;
import java.math.MathContext;
import java.math.RoundingMode;
import java.util.List;
import java.util.Locale;

/**
 * {@code sum}, {@code avg}, variance and standard deviation, computed from exact decimal sums.
 *
 * <p>The summary is the count, the sum, the sum of squares, and then a histogram as pairs of a
 * class and a count. A finite value's class is its scale, and NaN and each infinity have a class of
 * their own. The histogram lets a removal be undone exactly: the sum of 1.50 and 2 is 3.50, and
 * must go back to 2, not 2.00, when 1.50 is deleted.
 */
record ExactStatistic(Statistic statistic, SqlType input) implements StrictAggregate {
  private static final int CLASSES = 3;
  private static final long NAN = -3;
  private static final long POSITIVE_INFINITY = -2;
  private static final long NEGATIVE_INFINITY = -1;
  private static final Value ZERO = new Value.Numeric(BigDecimal.ZERO);

  enum Statistic {
    SUM,
    AVG,
    VAR_SAMP,
    VAR_POP,
    STDDEV_SAMP,
    STDDEV_POP
  }

  @Override
  public SqlType type() {
    return !TypeRules.isFloat(input) ? NUMERIC : statistic == Statistic.SUM ? input : FLOAT8;
  }

  @Override
  public Row empty() {
    return Row.of(Value.of(0), ZERO, ZERO);
  }

  @Override
  public Row add(Row summary, Row arguments, long weight) {
    Value value = arguments.get(0);
    BigDecimal exact = BigDecimal.ZERO;
    long valueClass = 0;
    if (value instanceof Value.Numeric number) {
      exact = number.value();
      valueClass = exact.scale();
    } else if (value instanceof Value.Int number) {
      exact = BigDecimal.valueOf(number.value());
    } else {
      double real =
          value instanceof Value.NonFinite special ? Decimals.toDouble(special) : value.asDouble();
      exact = Double.isFinite(real) ? new BigDecimal(real) : exact;
      valueClass =
          Double.isFinite(real)
              ? 0
              : Double.isNaN(real) ? NAN : real > 0 ? POSITIVE_INFINITY : NEGATIVE_INFINITY;
    }
    List<Value> old = summary.values();
    BigDecimal added = exact.multiply(BigDecimal.valueOf(weight));
    RowBuilder next =
        new RowBuilder().addInt(old.get(0).asLong() + weight).add(plus(old.get(1), added));
    next.add(needsSquares() ? plus(old.get(2), added.multiply(exact)) : ZERO);
    return count(old, valueClass, weight, next).build();
  }

  private static Value plus(Value sum, BigDecimal added) {
    BigDecimal total = decimal(sum).add(added);
    return total.signum() == 0 ? ZERO : new Value.Numeric(total);
  }

  /** Copies the classes, which are in ascending order, with one of them changed. */
  private static RowBuilder count(List<Value> old, long valueClass, long weight, RowBuilder next) {
    int at = CLASSES;
    for (; at < old.size() && old.get(at).asLong() < valueClass; at += 2) {
      next.add(old.get(at)).add(old.get(at + 1));
    }
    boolean known = at < old.size() && old.get(at).asLong() == valueClass;
    long count = weight + (known ? old.get(at + 1).asLong() : 0);
    if (count != 0) {
      next.addInt(valueClass).addInt(count);
    }
    for (int i = known ? at + 2 : at; i < old.size(); i++) {
      next.add(old.get(i));
    }
    return next;
  }

  @Override
  public Value result(Row summary, long count) {
    List<Value> parts = summary.values();
    boolean sample = statistic == Statistic.VAR_SAMP || statistic == Statistic.STDDEV_SAMP;
    if (sample && count == 1) {
      return Value.NULL;
    }
    double special = 0;
    int scale = 0;
    for (int i = CLASSES; i < parts.size(); i += 2) {
      long valueClass = parts.get(i).asLong();
      scale = (int) Math.max(0, valueClass);
      special +=
          valueClass >= 0
              ? 0
              : valueClass == NAN || needsSquares()
                  ? Double.NaN
                  : valueClass == POSITIVE_INFINITY
                      ? Double.POSITIVE_INFINITY
                      : Double.NEGATIVE_INFINITY;
    }
    boolean real = TypeRules.isFloat(input);
    if (special != 0) {
      return real ? new Value.Real(special) : Decimals.nonFinite(special);
    }
    BigDecimal rows = BigDecimal.valueOf(count);
    BigDecimal dividend = decimal(parts.get(1));
    BigDecimal divisor = rows;
    if (needsSquares()) {
      dividend = rows.multiply(decimal(parts.get(2))).subtract(dividend.multiply(dividend));
      divisor = rows.multiply(sample ? rows.subtract(BigDecimal.ONE) : rows);
      scale *= 2;
    }
    return real
        ? real(dividend, divisor)
        : numeric(dividend.setScale(scale, RoundingMode.HALF_UP), divisor);
  }

  private Value numeric(BigDecimal dividend, BigDecimal divisor) {
    if (statistic == Statistic.SUM) {
      return Numerics.of(dividend);
    } else if (needsSquares() && dividend.signum() <= 0) {
      return ZERO;
    }
    BigDecimal quotient = Numerics.divide(dividend, divisor);
    return Numerics.of(isRoot() ? Numerics.root(quotient, quotient.scale()) : quotient);
  }

  private Value real(BigDecimal dividend, BigDecimal divisor) {
    double result =
        needsSquares()
            ? dividend.max(BigDecimal.ZERO).divide(divisor, MathContext.DECIMAL128).doubleValue()
            : dividend.doubleValue() / (statistic == Statistic.SUM ? 1 : divisor.doubleValue());
    return NumberOperators.real(type(), isRoot() ? Math.sqrt(result) : result, false, true);
  }

  private boolean needsSquares() {
    return statistic.compareTo(Statistic.VAR_SAMP) >= 0;
  }

  private boolean isRoot() {
    return statistic.compareTo(Statistic.STDDEV_SAMP) >= 0;
  }

  private static BigDecimal decimal(Value value) {
    return ((Value.Numeric) value).value();
  }

  @Override
  public String toString() {
    return statistic.name().toLowerCase(Locale.ROOT);
  }
}
