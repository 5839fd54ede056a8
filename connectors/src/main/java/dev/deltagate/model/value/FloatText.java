package dev.deltagate.model.value;

import com.fasterxml.jackson.core.io.NumberOutput;
import java.math.BigDecimal;
import java.math.MathContext;
import java.math.RoundingMode;
import java.util.List;

/**
 * Floats as text. PostgreSQL prints the fewest digits that lie strictly between the midpoints to
 * the neighbouring floats; Java 17 sometimes prints more, and sometimes a midpoint itself.
 */
final class FloatText {
  private static final BigDecimal HALF = new BigDecimal("0.5");

  private FloatText() {}

  static double parse(SqlType type, String text) {
    String number = ValueText.trim(text);
    if (!NumberText.isDecimal(number)) {
      Value.NonFinite special = NumberText.parseNonFinite(number);
      if (special == null) {
        throw ValueText.invalid(type, text);
      }
      return Decimals.toDouble(special);
    }
    double value = isSingle(type) ? (double) Float.parseFloat(number) : Double.parseDouble(number);
    if (Double.isInfinite(value) || (value == 0 && !isZero(number))) {
      throw ValueText.outOfRange(type, text);
    }
    return value;
  }

  private static boolean isZero(String number) {
    for (int i = 0; i < number.length() && Character.toLowerCase(number.charAt(i)) != 'e'; i++) {
      if (number.charAt(i) >= '1' && number.charAt(i) <= '9') {
        return false;
      }
    }
    return true;
  }

  static String format(SqlType type, double value) {
    if (!Double.isFinite(value)) {
      return NumberText.format(Decimals.nonFinite(value));
    }
    if (value == 0) {
      return 1 / value < 0 ? "-0" : "0";
    }
    BigDecimal digits = shortest(type, value);
    int exponent = digits.precision() - digits.scale() - 1;
    if (exponent >= -4 && exponent < (isSingle(type) ? 6 : 15)) {
      return digits.toPlainString();
    }
    return digits.scaleByPowerOfTen(-exponent).toPlainString()
        + (exponent < 0 ? "e-" : "e+")
        + (Math.abs(exponent) < 10 ? "0" : "")
        + Math.abs(exponent);
  }

  /** The digits that PostgreSQL prints for a finite value. */
  static BigDecimal shortest(SqlType type, double value) {
    boolean single = isSingle(type);
    double size = Math.abs(value);
    if (size == 0) {
      return BigDecimal.ZERO;
    }
    // The fast printer differs from PostgreSQL only when its shortest digits are exactly a midpoint
    // between two floats. That needs floats about 1 apart, so below these sizes it is safe.
    if (single
        ? size >= Float.MIN_NORMAL && size < 0x1p22
        : size >= Double.MIN_NORMAL && size < 0x1p51) {
      String text =
          single ? NumberOutput.toString((float) value, true) : NumberOutput.toString(value, true);
      return new BigDecimal(text).stripTrailingZeros();
    }
    BigDecimal digits = search(single, size).stripTrailingZeros();
    return value < 0 ? digits.negate() : digits;
  }

  private static BigDecimal search(boolean single, double size) {
    BigDecimal exact = new BigDecimal(size);
    double below = single ? (double) Math.nextDown((float) size) : Math.nextDown(size);
    double step = single ? (double) Math.ulp((float) size) : Math.ulp(size);
    BigDecimal low = exact.add(new BigDecimal(below)).multiply(HALF);
    BigDecimal high = exact.add(new BigDecimal(step).multiply(HALF));
    List<RoundingMode> nearestFirst =
        List.of(RoundingMode.HALF_EVEN, RoundingMode.UP, RoundingMode.DOWN);
    for (int precision = 1; ; precision++) {
      for (RoundingMode mode : nearestFirst) {
        BigDecimal candidate = exact.round(new MathContext(precision, mode));
        if (candidate.compareTo(low) > 0 && candidate.compareTo(high) < 0) {
          return candidate;
        }
      }
    }
  }

  private static boolean isSingle(SqlType type) {
    return type.kind() == SqlType.Kind.FLOAT4;
  }
}
