package dev.deltagate.sql.function;

import static dev.deltagate.model.value.SqlType.NUMERIC;

import dev.deltagate.model.value.DataException;
import dev.deltagate.model.value.Decimals;
import dev.deltagate.model.value.Value;
import dev.deltagate.model.value.ValueText;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.math.RoundingMode;
import java.util.function.BinaryOperator;
import java.util.function.DoubleBinaryOperator;
import java.util.function.UnaryOperator;

/** Arithmetic on numerics, with PostgreSQL's choice of scale. */
public final class Numerics {
  /** How many significant digits an inexact result has at least. */
  static final int SIGNIFICANT_DIGITS = 16;

  private static final int MAX_CHOSEN_SCALE = 1000;

  private Numerics() {}

  public static Value of(BigDecimal value) {
    return new Value.Numeric(Decimals.checked(value));
  }

  static Value of(long value) {
    return new Value.Numeric(BigDecimal.valueOf(value));
  }

  /** Applies one operation to finite operands; otherwise the floats' rules for infinity hold. */
  static Value combine(
      Value left, Value right, BinaryOperator<BigDecimal> exact, DoubleBinaryOperator special) {
    if (left instanceof Value.Numeric first && right instanceof Value.Numeric second) {
      return of(exact.apply(first.value(), second.value()));
    }
    double result = special.applyAsDouble(sign(left), sign(right));
    if (!Double.isFinite(result)) {
      return Decimals.nonFinite(result);
    }
    // A finite result means x / infinity, which is 0, or x % infinity, which is x. Trying the
    // operation on 1 tells which of the two this is.
    return special.applyAsDouble(1, sign(right)) == 0 ? of(0) : left;
  }

  /** Applies an operation that leaves NaN and the infinities as they are. */
  static Value map(Value value, UnaryOperator<BigDecimal> operation) {
    return value instanceof Value.Numeric number ? of(operation.apply(number.value())) : value;
  }

  /** The sign of a finite numeric, or the double for one that is not. */
  static double sign(Value value) {
    return value instanceof Value.NonFinite special
        ? Decimals.toDouble(special)
        : ((Value.Numeric) value).value().signum();
  }

  static BigDecimal finite(Value value) {
    if (value instanceof Value.Numeric number) {
      return number.value();
    }
    throw new DataException(
        "this function is not supported for " + ValueText.format(NUMERIC, value));
  }

  static BigDecimal multiply(BigDecimal left, BigDecimal right) {
    BigDecimal product = left.multiply(right);
    return product.scale() > Decimals.MAX_SCALE
        ? product.setScale(Decimals.MAX_SCALE, RoundingMode.HALF_UP)
        : product;
  }

  public static BigDecimal divide(BigDecimal dividend, BigDecimal divisor) {
    int weight = weight(dividend) - weight(divisor);
    weight -= leadingGroup(dividend) <= leadingGroup(divisor) ? 1 : 0;
    int scale = chooseScale(4 * weight, Math.max(dividend.scale(), divisor.scale()));
    return dividend.divide(divisor, scale, RoundingMode.HALF_UP);
  }

  static BigDecimal remainder(BigDecimal dividend, BigDecimal divisor) {
    return dividend.subtract(dividend.divide(divisor, 0, RoundingMode.DOWN).multiply(divisor));
  }

  /** The square root, rounded to a scale. */
  public static BigDecimal root(BigDecimal value, int scale) {
    BigInteger digits = value.movePointRight(2 * (scale + 1)).toBigInteger().sqrt();
    return new BigDecimal(digits, scale + 1).setScale(scale, RoundingMode.HALF_UP);
  }

  /** The scale of an inexact result whose first digit is near the given power of ten. */
  static int chooseScale(int magnitude, int inputScale) {
    return Math.min(MAX_CHOSEN_SCALE, Math.max(SIGNIFICANT_DIGITS - magnitude, inputScale));
  }

  /** PostgreSQL stores digits in groups of four; this is the first group's power of 10,000. */
  static int weight(BigDecimal value) {
    return value.signum() == 0 ? 0 : Math.floorDiv(magnitude(value), 4);
  }

  /** The power of ten of the first digit. */
  static int magnitude(BigDecimal value) {
    return value.precision() - value.scale() - 1;
  }

  private static int leadingGroup(BigDecimal value) {
    return value.abs().scaleByPowerOfTen(-4 * weight(value)).intValue();
  }
}
