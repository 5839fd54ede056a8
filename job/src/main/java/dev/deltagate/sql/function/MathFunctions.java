package dev.deltagate.sql.function;

import static dev.deltagate.model.value.SqlType.FLOAT8;
import static dev.deltagate.model.value.SqlType.INT4;
import static dev.deltagate.model.value.SqlType.NUMERIC;

import dev.deltagate.model.value.DataException;
import dev.deltagate.model.value.Value;
import dev.deltagate.sql.function.Routine.Trait;
import java.math.BigDecimal;
import java.math.RoundingMode;
import java.util.function.BiFunction;
import java.util.function.DoubleUnaryOperator;
import java.util.function.UnaryOperator;

/** Rounding, roots, powers, logarithms and angles. */
public final class MathFunctions {
  private static final double RADIANS_PER_DEGREE = Math.PI / 180;
  private static final int MAX_ROUNDING_SCALE = 2000;

  private MathFunctions() {}

  static void declare(String name, Overloads out) {
    switch (name) {
      case "round" -> rounding(out, RoundingMode.HALF_UP, Math::rint).optional(1);
      case "trunc" ->
          rounding(
                  out, RoundingMode.DOWN, value -> value < 0 ? Math.ceil(value) : Math.floor(value))
              .optional(1);
      case "ceil", "ceiling" -> rounding(out, RoundingMode.CEILING, Math::ceil).optional(1);
      case "floor" -> rounding(out, RoundingMode.FLOOR, Math::floor).optional(1);
      case "sign" -> {
        real(out, value -> value > 0 ? 1 : value < 0 ? -1 : 0);
        out.of(NUMERIC)
            .returns(
                NUMERIC,
                in ->
                    in.get(0) == Value.NonFinite.NAN
                        ? in.get(0)
                        : Numerics.of((long) Math.signum(Numerics.sign(in.get(0)))));
      }
      case "sqrt", "|/" -> {
        real(out, MathFunctions::sqrt).mayRaise();
        if (name.equals("sqrt")) {
          numeric(out, Transcendentals::sqrt);
        }
      }
      case "exp" -> {
        approximate(
            out,
            value ->
                NumberOperators.real(FLOAT8, StrictMath.exp(value), true, Double.isInfinite(value))
                    .asDouble());
        numeric(out, Transcendentals::exp);
      }
      case "ln" -> {
        approximate(out, value -> StrictMath.log(checkLogarithm(value)));
        numeric(out, Transcendentals::ln);
      }
      case "log", "log10" -> {
        approximate(out, value -> StrictMath.log10(checkLogarithm(value)));
        numeric(out, value -> Transcendentals.log(BigDecimal.TEN, value));
        binary(out, (in, base) -> Transcendentals.log(base, Numerics.finite(in.get(1))));
      }
      case "power", "pow", "^" -> {
        out.of(FLOAT8, FLOAT8)
            .returns(FLOAT8, in -> power(in.real(0), in.real(1)))
            .with(Trait.MAY_RAISE, Trait.APPROXIMATE);
        binary(
                out,
                (in, base) ->
                    Transcendentals.power(
                        base, Numerics.finite(in.get(1)), in.is(Signature.Variant.BEFORE_16)))
            .with(Trait.CHANGED_IN_16);
      }
      case "cbrt", "||/" -> approximate(out, StrictMath::cbrt);
      case "sin" -> angular(out, StrictMath::sin);
      case "cos" -> angular(out, StrictMath::cos);
      case "tan" -> angular(out, StrictMath::tan);
      case "asin" -> angular(out, StrictMath::asin);
      case "acos" -> angular(out, StrictMath::acos);
      case "atan" -> angular(out, StrictMath::atan);
      case "atan2" ->
          out.of(FLOAT8, FLOAT8)
              .returns(FLOAT8, in -> new Value.Real(StrictMath.atan2(in.real(0), in.real(1))))
              .with(Trait.APPROXIMATE);
      case "radians" -> real(out, value -> value * RADIANS_PER_DEGREE);
      case "degrees" -> real(out, value -> value / RADIANS_PER_DEGREE);
      case "pi" -> out.of().returns(FLOAT8, in -> new Value.Real(Math.PI));
      case "scale" ->
          out.of(NUMERIC)
              .returns(
                  INT4,
                  in ->
                      in.get(0) instanceof Value.Numeric number
                          ? Value.of(number.value().scale())
                          : Value.NULL);
      case "trim_scale" ->
          out.of(NUMERIC)
              .returns(NUMERIC, in -> Numerics.map(in.get(0), BigDecimal::stripTrailingZeros));
      case "width_bucket" -> {
        out.of(NUMERIC, NUMERIC, NUMERIC, INT4).returns(INT4, MathFunctions::bucket).mayRaise();
        out.of(FLOAT8, FLOAT8, FLOAT8, INT4)
            .returns(INT4, MathFunctions::floatBucket)
            .with(Trait.MAY_RAISE, Trait.CHANGED_IN_16);
      }
      default -> {}
    }
  }

  private static Routine rounding(Overloads out, RoundingMode mode, DoubleUnaryOperator whole) {
    real(out, whole);
    return out.of(NUMERIC, INT4)
        .returns(
            NUMERIC,
            in -> {
              long scale = in.integer(1, 0);
              if (Math.abs(scale) > MAX_ROUNDING_SCALE) {
                throw new DataException(
                    "rounding to more than " + MAX_ROUNDING_SCALE + " places is not supported");
              }
              return Numerics.map(in.get(0), value -> value.setScale((int) scale, mode));
            });
  }

  private static Routine real(Overloads out, DoubleUnaryOperator function) {
    return out.of(FLOAT8)
        .returns(
            FLOAT8,
            in ->
                NumberOperators.real(
                    FLOAT8,
                    function.applyAsDouble(in.real(0)),
                    Double.isInfinite(in.real(0)),
                    true));
  }

  private static void approximate(Overloads out, DoubleUnaryOperator function) {
    real(out, function).with(Trait.MAY_RAISE, Trait.APPROXIMATE);
  }

  private static void angular(Overloads out, DoubleUnaryOperator function) {
    approximate(
        out,
        value -> {
          double result = function.applyAsDouble(value);
          if (Double.isNaN(result) && !Double.isNaN(value)) {
            throw new DataException("input is out of range");
          }
          return result;
        });
  }

  private static void numeric(Overloads out, UnaryOperator<BigDecimal> function) {
    out.of(NUMERIC)
        .returns(
            NUMERIC,
            in ->
                in.get(0) == Value.NonFinite.NEGATIVE_INFINITY
                    ? Numerics.of(Numerics.finite(in.get(0)))
                    : Numerics.map(in.get(0), function))
        .mayRaise();
  }

  private static Routine binary(
      Overloads out, BiFunction<Arguments, BigDecimal, BigDecimal> function) {
    return out.of(NUMERIC, NUMERIC)
        .returns(NUMERIC, in -> Numerics.of(function.apply(in, Numerics.finite(in.get(0)))))
        .mayRaise();
  }

  private static double sqrt(double value) {
    if (value < 0) {
      throw new DataException("cannot take square root of a negative number");
    }
    return Math.sqrt(value);
  }

  private static Value power(double base, double exponent) {
    if (base == 1 || (base == -1 && Double.isInfinite(exponent))) {
      return new Value.Real(1);
    }
    checkPower(base, exponent, Double.isNaN(exponent) || Math.floor(exponent) == exponent);
    boolean infinite = Double.isInfinite(base) || Double.isInfinite(exponent);
    return NumberOperators.real(
        FLOAT8, StrictMath.pow(base, exponent), infinite, infinite || base == 0);
  }

  static void checkPower(double base, double exponent, boolean whole) {
    if (base == 0 && exponent < 0) {
      throw new DataException("zero raised to a negative power is undefined");
    } else if (base < 0 && !whole) {
      throw new DataException(
          "a negative number raised to a non-integer power yields a complex result");
    }
  }

  static double checkLogarithm(double value) {
    if (value <= 0) {
      throw new DataException(
          "cannot take logarithm of " + (value == 0 ? "zero" : "a negative number"));
    }
    return value;
  }

  /**
   * The overload that integer arguments get too. Its rounding shows: PostgreSQL 16 began to divide
   * before it multiplies, so {@code width_bucket(29, 0, 100, 100)} went from 30 to 29.
   */
  private static Value floatBucket(Arguments in) {
    double width = Math.abs(in.real(2) - in.real(1));
    long count = in.integer(3);
    if (width == 0 || count <= 0 || Double.isNaN(in.real(0))) {
      throw new DataException(
          "width_bucket needs a number, two different bounds and a positive count");
    } else if (!Double.isFinite(width * (double) count)) {
      throw new DataException("width_bucket is not supported for bounds so far apart");
    }
    double direction = in.real(1) < in.real(2) ? 1 : -1;
    double value = direction * in.real(0);
    double distance = value - direction * in.real(1);
    if (distance < 0) {
      return Value.of(0);
    } else if (value >= direction * in.real(2)) {
      return NumberOperators.integer(INT4, count + 1);
    }
    return NumberOperators.integer(
        INT4,
        in.is(Signature.Variant.BEFORE_16)
            ? (long) ((double) count * distance / width + 1)
            : Math.min((long) ((double) count * (distance / width)) + 1, count));
  }

  private static Value bucket(Arguments in) {
    BigDecimal start = Numerics.finite(in.get(1));
    BigDecimal width = Numerics.finite(in.get(2)).subtract(start);
    BigDecimal count = BigDecimal.valueOf(in.integer(3));
    if (width.signum() == 0 || count.signum() <= 0) {
      throw new DataException("width_bucket needs two different bounds and a positive count");
    }
    BigDecimal below =
        Numerics.finite(in.get(0))
            .subtract(start)
            .multiply(count)
            .divide(width, 0, RoundingMode.FLOOR);
    return NumberOperators.integer(
        INT4, below.min(count).max(BigDecimal.ONE.negate()).longValue() + 1);
  }
}
