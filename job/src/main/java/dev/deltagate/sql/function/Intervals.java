package dev.deltagate.sql.function;

import dev.deltagate.model.value.DataException;
import dev.deltagate.model.value.Times;
import dev.deltagate.model.value.Value.Interval;
import java.util.function.DoubleUnaryOperator;

/** Arithmetic on intervals, whose months, days and time do not carry into each other. */
public final class Intervals {
  private static final int DAYS_PER_MONTH = 30;
  private static final double SECONDS_PER_DAY = 86_400;

  private Intervals() {}

  public static Interval of(long months, long days, long micros) {
    if (months != (int) months || days != (int) days) {
      throw outOfRange();
    }
    return new Interval((int) months, (int) days, micros);
  }

  public static boolean isFinite(Interval span) {
    return !span.equals(Times.INFINITE_INTERVAL) && !span.equals(Times.NEGATIVE_INFINITE_INTERVAL);
  }

  static Interval finite(Interval span) {
    if (!isFinite(span)) {
      throw new DataException("computing with an infinite interval is not supported");
    }
    return span;
  }

  public static Interval add(Interval left, Interval right) {
    return of(
        (long) finite(left).months() + finite(right).months(),
        (long) left.days() + right.days(),
        sum(left.micros(), right.micros()));
  }

  public static Interval negate(Interval span) {
    if (finite(span).micros() == Long.MIN_VALUE) {
      throw outOfRange();
    }
    return of(-(long) span.months(), -(long) span.days(), -span.micros());
  }

  /**
   * Multiplies or divides each field. A fraction of a month becomes days at 30 to the month, and a
   * fraction of a day becomes time: half of {@code 1 mon 1 day} is {@code 15 days 12:00}.
   */
  public static Interval scale(Interval span, DoubleUnaryOperator scaling) {
    double months = scaling.applyAsDouble(finite(span).months());
    double days = scaling.applyAsDouble(span.days());
    double extraDays = toMicroPrecision(months % 1 * DAYS_PER_MONTH);
    double seconds = toMicroPrecision((days % 1 + extraDays - (int) extraDays) * SECONDS_PER_DAY);
    int wholeDays = (int) (seconds / SECONDS_PER_DAY);
    seconds -= wholeDays * SECONDS_PER_DAY;
    double micros = Math.rint(scaling.applyAsDouble((double) span.micros()) + seconds * 1e6);
    if (!(Math.abs(micros) < 0x1p63 && Math.abs(days) < 0x1p31)) {
      throw outOfRange();
    }
    return of((long) months, (long) days + wholeDays + (int) extraDays, (long) micros);
  }

  private static double toMicroPrecision(double value) {
    return Math.rint(value * 1e6) / 1e6;
  }

  static Interval justifyHours(Interval span) {
    long days = finite(span).days() + span.micros() / Times.DAY;
    long micros = span.micros() % Times.DAY;
    int borrow = borrow(days, micros);
    return of(span.months(), days - borrow, micros + borrow * Times.DAY);
  }

  static Interval justifyDays(Interval span) {
    long months = (long) finite(span).months() + span.days() / DAYS_PER_MONTH;
    long days = span.days() % DAYS_PER_MONTH;
    long borrow = borrow(months, days);
    return of(months - borrow, days + borrow * DAYS_PER_MONTH, span.micros());
  }

  /** The same length with every field in its range and of one sign. */
  static Interval justify(Interval span) {
    Interval flat =
        justifyHours(
            of(0, (long) finite(span).months() * DAYS_PER_MONTH + span.days(), span.micros()));
    return justifyDays(flat);
  }

  /** How many of the larger unit (1, -1 or 0) to convert so that both units get the same sign. */
  private static int borrow(long larger, long smaller) {
    return Long.signum(larger) * Long.signum(smaller) < 0 ? Long.signum(larger) : 0;
  }

  static long sum(long left, long right) {
    try {
      return Math.addExact(left, right);
    } catch (ArithmeticException overflow) {
      throw outOfRange();
    }
  }

  public static DataException outOfRange() {
    return new DataException("interval out of range");
  }
}
