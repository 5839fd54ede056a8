package dev.deltagate.sql.function;

import dev.deltagate.model.value.DataException;
import java.math.BigDecimal;
import java.math.MathContext;
import java.math.RoundingMode;

/**
 * Logarithms and powers of numerics, computed with spare digits and rounded to the server's scale.
 */
final class Transcendentals {
  private static final double LOG10_E = 0.434294481903252;
  private static final int SPARE_DIGITS = 25;
  private static final int MAX_MAGNITUDE = 2500;
  private static final BigDecimal NEAR = new BigDecimal("0.1");
  private static final BigDecimal TWO = BigDecimal.valueOf(2);

  private Transcendentals() {}

  static BigDecimal sqrt(BigDecimal value) {
    if (value.signum() < 0) {
      throw new DataException("cannot take square root of a negative number");
    }
    return Numerics.root(
        value, Numerics.chooseScale(2 * Numerics.weight(value) + 1, value.scale()));
  }

  static BigDecimal exp(BigDecimal value) {
    int magnitude = checkedMagnitude(value.doubleValue() * LOG10_E);
    int scale = Numerics.chooseScale(magnitude, value.scale());
    return exp(value, context(scale, magnitude)).setScale(scale, RoundingMode.HALF_UP);
  }

  static BigDecimal ln(BigDecimal value) {
    int scale = Numerics.chooseScale(logarithmMagnitude(value), value.scale());
    return ln(value, context(scale, 0)).setScale(scale, RoundingMode.HALF_UP);
  }

  static BigDecimal log(BigDecimal base, BigDecimal value) {
    int magnitude = logarithmMagnitude(value) - logarithmMagnitude(base);
    int scale = Numerics.chooseScale(magnitude, Math.max(base.scale(), value.scale()));
    if (base.compareTo(BigDecimal.ONE) == 0) {
      throw NumberOperators.divisionByZero();
    }
    MathContext context = context(scale + base.scale(), magnitude);
    return ln(value, context).divide(ln(base, context), scale, RoundingMode.HALF_UP);
  }

  /** Before PostgreSQL 16, a whole exponent gave 16 decimals whatever the size of the result. */
  static BigDecimal power(BigDecimal base, BigDecimal exponent, boolean before16) {
    boolean whole = exponent.stripTrailingZeros().scale() <= 0;
    MathFunctions.checkPower(base.signum(), exponent.signum(), whole);
    int magnitude =
        base.signum() == 0 ? 0 : checkedMagnitude(exponent.doubleValue() * log10(base.abs()));
    boolean small = whole && exponent.abs().compareTo(BigDecimal.valueOf(999_999_999)) <= 0;
    int scale =
        small && before16
            ? Numerics.chooseScale(0, base.scale())
            : Numerics.chooseScale(magnitude, Math.max(base.scale(), exponent.scale()));
    MathContext context = context(scale, magnitude + Math.max(0, Numerics.magnitude(exponent)));
    if (small) {
      return base.pow(exponent.intValue(), context).setScale(scale, RoundingMode.HALF_UP);
    } else if (base.signum() == 0) {
      return BigDecimal.ZERO.setScale(Numerics.SIGNIFICANT_DIGITS);
    }
    BigDecimal size = exp(ln(base.abs(), context).multiply(exponent), context);
    size =
        size.round(new MathContext(context.getPrecision() - 10))
            .setScale(scale, RoundingMode.HALF_UP);
    return base.signum() < 0 && exponent.toBigInteger().testBit(0) ? size.negate() : size;
  }

  private static int checkedMagnitude(double estimate) {
    if (!(Math.abs(estimate) <= MAX_MAGNITUDE)) {
      throw new DataException(
          "a power beyond 1e" + MAX_MAGNITUDE + " or its inverse is not supported");
    }
    return (int) estimate;
  }

  private static MathContext context(int scale, int magnitude) {
    return new MathContext(scale + Math.max(0, magnitude) + SPARE_DIGITS);
  }

  /** Roughly the power of ten of the first digit of the value's natural logarithm. */
  private static int logarithmMagnitude(BigDecimal value) {
    MathFunctions.checkLogarithm(value.signum());
    BigDecimal distance = value.subtract(BigDecimal.ONE).abs();
    if (distance.compareTo(NEAR) <= 0) {
      return distance.signum() == 0 ? 0 : Numerics.magnitude(distance);
    }
    return (int) StrictMath.log10(Math.abs(log10(value) / LOG10_E));
  }

  private static double log10(BigDecimal value) {
    int magnitude = Numerics.magnitude(value);
    return magnitude + StrictMath.log10(value.scaleByPowerOfTen(-magnitude).doubleValue());
  }

  /** Sums the series for a small fraction of the argument, then squares its way back. */
  private static BigDecimal exp(BigDecimal value, MathContext wanted) {
    int halvings = value.abs().toBigInteger().bitLength() + 8;
    MathContext context = new MathContext(wanted.getPrecision() + halvings);
    BigDecimal small = value.divide(TWO.pow(halvings), context);
    BigDecimal sum = BigDecimal.ONE;
    BigDecimal term = small;
    for (int n = 2; term.signum() != 0 && Numerics.magnitude(term) > -context.getPrecision(); n++) {
      sum = sum.add(term, context);
      term = term.multiply(small).divide(BigDecimal.valueOf(n), context);
    }
    for (int i = 0; i < halvings; i++) {
      sum = sum.multiply(sum, context);
    }
    return sum;
  }

  /** Refines a floating-point guess by Halley's method, which triples the good digits each time. */
  private static BigDecimal ln(BigDecimal value, MathContext context) {
    BigDecimal guess = BigDecimal.valueOf(log10(value) / LOG10_E);
    for (int good = 8; good < context.getPrecision(); good *= 3) {
      BigDecimal power = exp(guess, context);
      guess =
          guess.add(value.subtract(power).multiply(TWO).divide(value.add(power), context), context);
    }
    return guess;
  }
}
