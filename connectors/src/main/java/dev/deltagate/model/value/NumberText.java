package dev.deltagate.model.value;

import java.math.BigDecimal;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/** Integers and numerics as text. */
final class NumberText {
  private static final int LONGEST = 200_000;

  private NumberText() {}

  static long parseInteger(SqlType type, String text) {
    String number = ValueText.trim(text);
    int start = skipSign(number, 0);
    if (start == number.length() || skipDigits(number, start) != number.length()) {
      throw ValueText.invalid(type, text);
    }
    try {
      long value = Long.parseLong(number);
      if (type.holds(value)) {
        return value;
      }
    } catch (NumberFormatException tooLarge) {
      throw ValueText.outOfRange(type, text);
    }
    throw ValueText.outOfRange(type, text);
  }

  static Value parseNumeric(String text) {
    String number = ValueText.trim(text);
    if (isDecimal(number)) {
      return new Value.Numeric(decimal(number));
    }
    Value special = parseNonFinite(number);
    if (special == null) {
      throw ValueText.invalid(SqlType.NUMERIC, text);
    }
    return special;
  }

  /** The value of text that {@link #isDecimal}. */
  static BigDecimal decimal(String number) {
    if (number.length() > LONGEST) {
      throw Decimals.overflow();
    }
    try {
      return Decimals.checked(new BigDecimal(number));
    } catch (NumberFormatException hugeExponent) {
      throw Decimals.overflow();
    }
  }

  static Value.@Nullable NonFinite parseNonFinite(String word) {
    return switch (word.toLowerCase(Locale.ROOT)) {
      case "nan" -> Value.NonFinite.NAN;
      case "infinity", "+infinity", "inf", "+inf" -> Value.NonFinite.POSITIVE_INFINITY;
      case "-infinity", "-inf" -> Value.NonFinite.NEGATIVE_INFINITY;
      default -> null;
    };
  }

  static String format(Value.NonFinite special) {
    return switch (special) {
      case NAN -> "NaN";
      case POSITIVE_INFINITY -> "Infinity";
      case NEGATIVE_INFINITY -> "-Infinity";
    };
  }

  /** Whether the text is ASCII digits with an optional sign, point and exponent. */
  static boolean isDecimal(String text) {
    int start = skipSign(text, 0);
    int end = skipDigits(text, start);
    int digits = end - start;
    if (end < text.length() && text.charAt(end) == '.') {
      end = skipDigits(text, end + 1);
      digits = end - start - 1;
    }
    if (end < text.length() && (text.charAt(end) == 'e' || text.charAt(end) == 'E')) {
      int exponent = skipSign(text, end + 1);
      end = skipDigits(text, exponent);
      if (end == exponent) {
        return false;
      }
    }
    return digits > 0 && end == text.length();
  }

  private static int skipSign(String text, int at) {
    return text.startsWith("-", at) || text.startsWith("+", at) ? at + 1 : at;
  }

  static int skipDigits(String text, int start) {
    int at = start;
    while (at < text.length() && ValueText.isDigit(text.charAt(at))) {
      at++;
    }
    return at;
  }
}
