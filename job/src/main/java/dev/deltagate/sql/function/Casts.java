package dev.deltagate.sql.function;

import static dev.deltagate.model.value.SqlType.INT4;
import static dev.deltagate.model.value.SqlType.NUMERIC;
import static dev.deltagate.sql.function.TypeRules.ANY;
import static java.util.Objects.requireNonNull;

import dev.deltagate.model.value.DataException;
import dev.deltagate.model.value.Decimals;
import dev.deltagate.model.value.Json;
import dev.deltagate.model.value.JsonReader;
import dev.deltagate.model.value.SqlType;
import dev.deltagate.model.value.SqlType.Kind;
import dev.deltagate.model.value.Times;
import dev.deltagate.model.value.Value;
import dev.deltagate.model.value.ValueOrder;
import dev.deltagate.model.value.ValueText;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.math.MathContext;
import java.math.RoundingMode;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/** Conversions between types. */
public final class Casts {
  /** The function that converts its argument to its result type. */
  public static final String CAST = "(cast)";

  /** The function that fits a value to a length, or a precision and scale. */
  public static final String FIT = "(fit)";

  private Casts() {}

  static void declare(String name, Overloads out) {
    switch (name) {
      case CAST -> {
        LastCompiled<UnaryOperator<Value>> memo = new LastCompiled<>();
        out.of(ANY)
            .returns(
                ANY,
                in ->
                    memo.get("", unused -> requireNonNull(find(in.type(0), in.result())))
                        .apply(in.get(0)));
      }
      case FIT ->
          out.of(ANY, INT4, INT4)
              .returns(
                  ANY,
                  in ->
                      TypeModifiers.fit(
                          in.result(), in.get(0), (int) in.integer(1), (int) in.integer(2)))
              .mayRaise();
      default -> {}
    }
  }

  public static boolean exists(SqlType from, SqlType to) {
    return find(from, to) != null;
  }

  /** Whether the cast fails for ordinary values. */
  public static boolean mayRaise(SqlType from, SqlType to) {
    return !TypeRules.convertsImplicitly(from, to)
        && !TypeRules.isString(to)
        && !TypeRules.isDateOrTimestamp(from);
  }

  /**
   * Parses a literal, or text that is being cast. Unlike text from the server it cannot be trusted,
   * so enum labels are checked and ranges are put in normal form.
   */
  public static Value parse(SqlType type, String text) {
    return validated(type, ValueText.parse(type, text));
  }

  /** Whether {@link #parse} knows the type's syntax and normal form. */
  public static boolean isReadable(SqlType type) {
    return type.element() != null
        ? isReadable(type.elementType())
        : (type.kind() != Kind.OTHER || RangeValue.isRange(type)) && type.kind() != Kind.COMPOSITE;
  }

  private static Value validated(SqlType type, Value value) {
    if (value instanceof Value.Array array) {
      return ArrayFunctions.map(array, element -> validated(type.elementType(), element));
    } else if (RangeValue.isRange(type)) {
      return RangeValue.parse(type, value.asString()).toValue();
    } else if (type.kind() == Kind.ENUM && !type.labels().contains(value.asString())) {
      throw new DataException(
          "invalid input value for enum " + type.name() + ": \"" + value.asString() + '"');
    }
    return value;
  }

  /** What {@code value::text} gives, which for a few types is not their output text. */
  static String toText(SqlType type, Value value) {
    String text = ValueText.format(type, value);
    return switch (type.kind()) {
      case BOOL -> value == Value.Bool.TRUE ? "true" : "false";
      case BPCHAR -> ValueOrder.withoutPadding(text);
      case OTHER ->
          !type.name().equals("inet") || text.contains("/")
              ? text
              : text + (text.contains(":") ? "/128" : "/32");
      default -> text;
    };
  }

  private static @Nullable UnaryOperator<Value> find(SqlType from, SqlType to) {
    if (from.equals(to) || TypeRules.isRelabelling(from, to)) {
      return value -> value;
    } else if (TypeRules.isString(to)) {
      return to.equals(SqlType.NAME) ? null : value -> Value.of(toText(from, value));
    } else if (TypeRules.isString(from)) {
      return isReadable(to) ? value -> parse(to, value.asString()) : null;
    } else if (from.element() != null && to.element() != null) {
      UnaryOperator<Value> each = find(from.elementType(), to.elementType());
      return each == null ? null : value -> ArrayFunctions.map((Value.Array) value, each);
    } else if (TypeRules.isNumber(from) && TypeRules.isNumber(to)) {
      return value -> toNumber(from, value, to);
    } else if (from.isJson() && to.isJson()) {
      return value -> ValueText.parse(to, value.asString());
    } else if (from.kind() == Kind.JSONB && (TypeRules.isNumber(to) || to.kind() == Kind.BOOL)) {
      return value -> fromJsonb(JsonReader.parse(value.asString()), to);
    } else if (from.kind() == Kind.BOOL && to.kind() == Kind.INT4) {
      return value -> Value.of(value == Value.Bool.TRUE ? 1 : 0);
    } else if (from.kind() == Kind.INT4 && to.kind() == Kind.BOOL) {
      return value -> Value.of(value.asLong() != 0);
    }
    return findTemporal(from, to);
  }

  private static @Nullable UnaryOperator<Value> findTemporal(SqlType from, SqlType to) {
    if (from.kind() == Kind.TIME && to.kind() == Kind.INTERVAL) {
      return value -> new Value.Interval(0, 0, value.asLong());
    } else if (from.kind() == Kind.INTERVAL && to.kind() == Kind.TIME) {
      return value -> Value.of(Times.timeOfDay(Intervals.finite((Value.Interval) value).micros()));
    } else if (!TypeRules.isDateOrTimestamp(from)) {
      return null;
    } else if (from.kind() == Kind.DATE) {
      return TypeRules.isDateOrTimestamp(to)
          ? value -> Value.of(TimeOperators.midnight(value.asLong()))
          : null;
    }
    return switch (to.kind()) {
      case TIMESTAMP, TIMESTAMPTZ -> value -> value;
      case DATE ->
          value -> Times.isFinite(value.asLong()) ? Value.of(Times.day(value.asLong())) : value;
      case TIME ->
          value ->
              Times.isFinite(value.asLong())
                  ? Value.of(Times.timeOfDay(value.asLong()))
                  : Value.NULL;
      default -> null;
    };
  }

  private static Value fromJsonb(Json json, SqlType to) {
    if (json instanceof Json.Numeric number && to.kind() != Kind.BOOL) {
      Value exact = new Value.Numeric(number.value());
      return to.kind() == Kind.NUMERIC ? exact : toNumber(NUMERIC, exact, to);
    } else if (json instanceof Json.Literal
        && json != Json.Literal.NULL
        && to.kind() == Kind.BOOL) {
      return Value.of(json == Json.Literal.TRUE);
    } else if (json == Json.Literal.NULL) {
      // PostgreSQL 18 gives NULL here, and older versions raise.
      return Value.NULL;
    }
    throw new DataException(
        "cannot cast jsonb "
            + JsonFunctions.typeOf(json.toString())
            + " to type "
            + to.displayName());
  }

  private static Value toNumber(SqlType from, Value value, SqlType to) {
    if (to.isInteger()) {
      return NumberOperators.integer(to, toLong(value, to));
    } else if (to.kind() == Kind.NUMERIC) {
      return value instanceof Value.Real real
          ? toNumeric(real.value(), from.kind() == Kind.FLOAT4 ? 6 : 15)
          : Numerics.of(value.asLong());
    } else if (value instanceof Value.Int number) {
      return new Value.Real(
          to.kind() == Kind.FLOAT4 ? (double) (float) number.value() : (double) number.value());
    } else if (value instanceof Value.Real real) {
      return NumberOperators.real(
          to, real.value(), Double.isInfinite(real.value()), real.value() == 0);
    }
    return ValueText.parse(to, ValueText.format(from, value));
  }

  private static Value toNumeric(double value, int digits) {
    return Double.isFinite(value)
        ? Numerics.of(
            new BigDecimal(value)
                .round(new MathContext(digits, RoundingMode.HALF_EVEN))
                .stripTrailingZeros())
        : Decimals.nonFinite(value);
  }

  private static long toLong(Value value, SqlType to) {
    if (value instanceof Value.Int number) {
      return number.value();
    } else if (value instanceof Value.Real real
        && real.value() >= -0x1p63
        && real.value() < 0x1p63) {
      return (long) Math.rint(real.value());
    } else if (value instanceof Value.Numeric number) {
      BigInteger whole = number.value().setScale(0, RoundingMode.HALF_UP).toBigInteger();
      if (whole.bitLength() < Long.SIZE) {
        return whole.longValue();
      }
    }
    throw NumberOperators.outOfRange(to);
  }
}
