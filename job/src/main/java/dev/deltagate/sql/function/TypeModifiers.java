package dev.deltagate.sql.function;

import dev.deltagate.model.value.DataException;
import dev.deltagate.model.value.SqlType;
import dev.deltagate.model.value.Times;
import dev.deltagate.model.value.Value;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.math.RoundingMode;

/** What an explicit cast does with a type's modifiers, as in {@code numeric(10, 2)}. */
final class TypeModifiers {
  private TypeModifiers() {}

  static Value fit(SqlType type, Value value, int size, int scale) {
    return switch (type.kind()) {
      case ARRAY ->
          ArrayFunctions.map(
              (Value.Array) value, item -> fit(type.elementType(), item, size, scale));
      case NUMERIC -> fitNumeric(value, size, scale);
      case TEXT -> Value.of(TextFunctions.slice(value.asString(), 0, size));
      case BPCHAR -> Value.of(TextFunctions.pad(value.asString(), size, " ", false));
      case INTERVAL -> {
        Value.Interval span = Intervals.finite((Value.Interval) value);
        yield new Value.Interval(span.months(), span.days(), round(span.micros(), size));
      }
      default -> Times.isFinite(value.asLong()) ? Value.of(round(value.asLong(), size)) : value;
    };
  }

  private static Value fitNumeric(Value value, int precision, int scale) {
    if (value == Value.NonFinite.NAN) {
      return value;
    }
    if (value instanceof Value.Numeric number) {
      BigDecimal rounded = number.value().setScale(scale, RoundingMode.HALF_UP);
      if (rounded.precision() <= precision) {
        return Numerics.of(rounded);
      }
    }
    throw new DataException("numeric field overflow");
  }

  private static long round(long micros, int digits) {
    long unit = BigInteger.TEN.pow(Math.max(0, 6 - digits)).longValue();
    return (micros + Long.signum(micros) * (unit / 2)) / unit * unit;
  }
}
