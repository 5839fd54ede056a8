package dev.deltagate.model.value;

import java.math.BigDecimal;

/** The range of PostgreSQL's numeric. */
public final class Decimals {
  public static final int MAX_SCALE = 16_383;
  private static final int MAX_INTEGER_DIGITS = 131_072;

  private Decimals() {}

  /** The same number with a scale that is not negative, if a numeric can hold it. */
  public static BigDecimal checked(BigDecimal value) {
    if (value.scale() > MAX_SCALE
        || (value.signum() != 0 && (long) value.precision() - value.scale() > MAX_INTEGER_DIGITS)) {
      throw overflow();
    }
    if (value.scale() >= 0) {
      return value;
    }
    return value.signum() == 0 ? BigDecimal.ZERO : value.setScale(0);
  }

  public static DataException overflow() {
    return new DataException("value overflows numeric format");
  }

  /** The double that stands for the same infinity or NaN. */
  public static double toDouble(Value.NonFinite special) {
    return switch (special) {
      case NAN -> Double.NaN;
      case POSITIVE_INFINITY -> Double.POSITIVE_INFINITY;
      case NEGATIVE_INFINITY -> Double.NEGATIVE_INFINITY;
    };
  }

  /** The numeric that stands for a double that is not finite. */
  public static Value.NonFinite nonFinite(double value) {
    if (Double.isNaN(value)) {
      return Value.NonFinite.NAN;
    }
    return value > 0 ? Value.NonFinite.POSITIVE_INFINITY : Value.NonFinite.NEGATIVE_INFINITY;
  }
}
