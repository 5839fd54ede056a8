package dev.deltagate.sql.function;

import static dev.deltagate.model.value.SqlType.FLOAT4;
import static dev.deltagate.model.value.SqlType.FLOAT8;
import static dev.deltagate.model.value.SqlType.INT2;
import static dev.deltagate.model.value.SqlType.INT4;
import static dev.deltagate.model.value.SqlType.INT8;
import static dev.deltagate.model.value.SqlType.NUMERIC;

import dev.deltagate.model.value.DataException;
import dev.deltagate.model.value.Decimals;
import dev.deltagate.model.value.SqlType;
import dev.deltagate.model.value.Value;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.math.RoundingMode;
import java.util.List;
import java.util.function.BinaryOperator;
import java.util.function.DoubleBinaryOperator;
import java.util.function.DoubleUnaryOperator;
import java.util.function.LongBinaryOperator;
import java.util.function.UnaryOperator;

/** The arithmetic and bit operators, which raise on overflow as PostgreSQL's do. */
public final class NumberOperators {
  static final List<SqlType> INTEGERS = List.of(INT2, INT4, INT8);
  static final List<SqlType> FLOATS = List.of(FLOAT4, FLOAT8);

  private NumberOperators() {}

  static void declare(String name, Overloads out) {
    switch (name) {
      case "+" -> {
        arithmetic(out, Math::addExact, BigDecimal::add, Double::sum, false);
        unary(out, 1, value -> value, value -> value);
      }
      case "-" -> {
        arithmetic(
            out, Math::subtractExact, BigDecimal::subtract, (left, right) -> left - right, false);
        unary(out, -1, BigDecimal::negate, value -> -value);
      }
      case "@", "abs" -> unary(out, 0, BigDecimal::abs, Math::abs);
      case "*" ->
          arithmetic(
              out, Math::multiplyExact, Numerics::multiply, (left, right) -> left * right, true);
      case "/" -> {
        integers(
            out, (left, right) -> nonZero(right) == -1 ? Math.negateExact(left) : left / right);
        dividing(out, Numerics::divide, (left, right) -> left / right);
        floats(out, NumberOperators::divide, true);
        out.routines().forEach(Routine::mayRaise);
      }
      case "%", "mod" -> {
        integers(out, (left, right) -> left % nonZero(right));
        dividing(out, Numerics::remainder, (left, right) -> left % right);
        out.routines().forEach(Routine::mayRaise);
      }
      case "div" ->
          dividing(
              out,
              (left, right) -> left.divide(right, 0, RoundingMode.DOWN),
              (left, right) -> left / right);
      case "&" -> integers(out, (left, right) -> left & right);
      case "|" -> integers(out, (left, right) -> left | right);
      case "#" -> integers(out, (left, right) -> left ^ right);
      case "~" ->
          INTEGERS.forEach(type -> out.of(type).returns(type, in -> Value.of(~in.integer(0))));
      case "<<", ">>" ->
          INTEGERS.forEach(
              type -> out.of(type, INT4).returns(type, in -> shift(in, name.equals("<<"))));
      case "gcd" ->
          integers(
              out,
              (left, right) ->
                  BigInteger.valueOf(left).gcd(BigInteger.valueOf(right)).longValueExact());
      default -> {}
    }
  }

  private static void arithmetic(
      Overloads out,
      LongBinaryOperator whole,
      BinaryOperator<BigDecimal> exact,
      DoubleBinaryOperator real,
      boolean underflows) {
    integers(out, whole);
    out.of(NUMERIC, NUMERIC)
        .returns(NUMERIC, in -> Numerics.combine(in.get(0), in.get(1), exact, real));
    floats(out, real, underflows);
  }

  private static void integers(Overloads out, LongBinaryOperator operation) {
    Routine.Body body = in -> checked(in.result(), operation, in.integer(0), in.integer(1));
    for (SqlType left : INTEGERS) {
      for (SqlType right : INTEGERS) {
        out.of(left, right).returns(TypeRules.convertsImplicitly(left, right) ? right : left, body);
      }
    }
  }

  private static void floats(Overloads out, DoubleBinaryOperator operation, boolean underflows) {
    Routine.Body body =
        in -> {
          double left = in.real(0);
          double right = in.real(1);
          boolean infinite = Double.isInfinite(left) || Double.isInfinite(right);
          return real(
              in.result(),
              operation.applyAsDouble(left, right),
              infinite,
              !underflows || infinite || left == 0 || right == 0);
        };
    for (SqlType left : FLOATS) {
      for (SqlType right : FLOATS) {
        out.of(left, right).returns(left.equals(right) ? left : FLOAT8, body);
      }
    }
  }

  private static void dividing(
      Overloads out, BinaryOperator<BigDecimal> exact, DoubleBinaryOperator special) {
    Routine.Body body =
        in -> {
          if (in.get(0) != Value.NonFinite.NAN && Numerics.sign(in.get(1)) == 0) {
            throw divisionByZero();
          }
          return Numerics.combine(in.get(0), in.get(1), exact, special);
        };
    out.of(NUMERIC, NUMERIC).returns(NUMERIC, body).mayRaise();
  }

  /** Declares unary plus (factor 1), unary minus (factor -1) or abs (factor 0). */
  private static void unary(
      Overloads out, int factor, UnaryOperator<BigDecimal> exact, DoubleUnaryOperator real) {
    for (SqlType type : INTEGERS) {
      out.of(type)
          .returns(
              type,
              in ->
                  checked(
                      type,
                      Math::multiplyExact,
                      in.integer(0),
                      factor == 0 ? Long.signum(in.integer(0)) : factor));
    }
    for (SqlType type : FLOATS) {
      out.of(type).returns(type, in -> new Value.Real(real.applyAsDouble(in.real(0))));
    }
    out.of(NUMERIC)
        .returns(
            NUMERIC,
            in ->
                in.get(0) instanceof Value.NonFinite special
                    ? Decimals.nonFinite(real.applyAsDouble(Decimals.toDouble(special)))
                    : Numerics.map(in.get(0), exact));
  }

  private static Value shift(Arguments in, boolean left) {
    long value = in.integer(0);
    int count = (int) in.integer(1);
    if (in.result().equals(INT8)) {
      return Value.of(left ? value << count : value >> count);
    }
    int shifted = left ? (int) value << count : (int) value >> count;
    return Value.of(in.result().equals(INT2) ? (short) shifted : shifted);
  }

  static Value checked(SqlType type, LongBinaryOperator operation, long left, long right) {
    try {
      return integer(type, operation.applyAsLong(left, right));
    } catch (ArithmeticException overflow) {
      throw outOfRange(type);
    }
  }

  static Value integer(SqlType type, long value) {
    if (!type.holds(value)) {
      throw outOfRange(type);
    }
    return Value.of(value);
  }

  /**
   * Rounds to a float type. An infinite or zero result is an overflow or underflow error, unless
   * the caller says that the operands explain it, as in {@code 'Infinity' + 1} or {@code 0 * 5}.
   */
  public static Value real(SqlType type, double exact, boolean mayBeInfinite, boolean mayBeZero) {
    double value = type.kind() == SqlType.Kind.FLOAT4 ? (double) (float) exact : exact;
    if (Double.isInfinite(value) ? !mayBeInfinite : value == 0 && !mayBeZero) {
      throw new DataException("value out of range: " + (value == 0 ? "underflow" : "overflow"));
    }
    return new Value.Real(value);
  }

  private static double divide(double dividend, double divisor) {
    if (divisor == 0 && !Double.isNaN(dividend)) {
      throw divisionByZero();
    }
    return dividend / divisor;
  }

  private static long nonZero(long divisor) {
    if (divisor == 0) {
      throw divisionByZero();
    }
    return divisor;
  }

  static DataException divisionByZero() {
    return new DataException("division by zero");
  }

  static DataException outOfRange(SqlType type) {
    return new DataException(type.displayName() + " out of range");
  }
}
