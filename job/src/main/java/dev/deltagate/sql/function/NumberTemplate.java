package dev.deltagate.sql.function;

import static dev.deltagate.model.value.SqlType.FLOAT4;

import dev.deltagate.model.value.DataException;
import dev.deltagate.model.value.Decimals;
import dev.deltagate.model.value.SqlType;
import dev.deltagate.model.value.Value;
import java.math.BigDecimal;
import java.math.RoundingMode;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * A numeric template of {@code to_char}: FM, then digits with commas and a point, amid plain text.
 */
final class NumberTemplate {
  private static final Pattern TEMPLATE =
      Pattern.compile("(?i)(FM)?([ $#(+-]*+)((?:[09][09,]*+)?)(?:(\\.)([09]*+))?([ %)]*+)");

  private final boolean unpadded;
  private final String before;
  private final String whole;
  private final boolean point;
  private final String fraction;
  private final String after;

  NumberTemplate(String template) {
    Matcher parts = TEMPLATE.matcher(template);
    if (!parts.matches() || parts.group(3).isEmpty() || "".equals(parts.group(5))) {
      throw new DataException(
          "a number template with more than FM, 9, 0, commas and a point is not supported");
    }
    unpadded = parts.group(1) != null;
    before = parts.group(2);
    whole = parts.group(3);
    point = parts.group(4) != null;
    fraction = point ? parts.group(5) : "";
    after = parts.group(6);
  }

  String print(SqlType type, Value value) {
    BigDecimal exact = exact(type, value);
    BigDecimal rounded =
        exact.setScale(
            fraction.length(),
            TypeRules.isFloat(type) ? RoundingMode.HALF_EVEN : RoundingMode.HALF_UP);
    String plain = rounded.abs().toPlainString();
    String digits = point ? plain.substring(0, plain.indexOf('.')) : plain;
    String decimals = plain.substring(plain.length() - fraction.length());
    if (TypeRules.isFloat(type)
        && digits.length() + decimals.length() > (type.equals(FLOAT4) ? 6 : 15)) {
      throw new DataException("to_char of more digits than a float holds is not supported");
    }
    String places = whole.replace(",", "");
    if (digits.length() > places.length()) {
      digits = "#".repeat(places.length());
      decimals = "#".repeat(fraction.length());
    }
    while (unpadded
        && decimals.endsWith("0")
        && decimals.length() > fraction.lastIndexOf('0') + 1) {
      decimals = decimals.substring(0, decimals.length() - 1);
    }
    int zeros = places.contains("0") ? places.length() - places.indexOf('0') : 0;
    digits = digits.equals("0") && !decimals.isEmpty() ? "" : digits;
    digits = "0".repeat(Math.max(0, zeros - digits.length())) + digits;
    boolean negative =
        value instanceof Value.Real real
            ? Math.copySign(1, real.value()) < 0
            : rounded.signum() < 0;
    String body = (negative ? "-" : "") + grouped(digits);
    return before
        + " ".repeat(unpadded ? 0 : whole.length() + 1 - body.length())
        + body
        + (point ? "." : "")
        + decimals
        + after;
  }

  private static BigDecimal exact(SqlType type, Value value) {
    if (type.isInteger()) {
      return BigDecimal.valueOf(value.asLong());
    } else if (value instanceof Value.Real real) {
      return Double.isFinite(real.value())
          ? new BigDecimal(real.value())
          : Numerics.finite(Decimals.nonFinite(real.value()));
    }
    return Numerics.finite(value);
  }

  private String grouped(String digits) {
    StringBuilder reversed = new StringBuilder();
    int left = digits.length();
    for (int place = whole.length() - 1; left > 0; place--) {
      reversed.append(whole.charAt(place) == ',' ? ',' : digits.charAt(--left));
    }
    return reversed.reverse().toString();
  }
}
