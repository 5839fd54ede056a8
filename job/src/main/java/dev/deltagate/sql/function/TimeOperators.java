package dev.deltagate.sql.function;

import static dev.deltagate.model.value.SqlType.DATE;
import static dev.deltagate.model.value.SqlType.FLOAT8;
import static dev.deltagate.model.value.SqlType.INT4;
import static dev.deltagate.model.value.SqlType.INTERVAL;
import static dev.deltagate.model.value.SqlType.TIME;
import static dev.deltagate.model.value.SqlType.TIMESTAMP;
import static dev.deltagate.model.value.SqlType.TIMESTAMPTZ;

import dev.deltagate.model.value.DataException;
import dev.deltagate.model.value.SqlType;
import dev.deltagate.model.value.Times;
import dev.deltagate.model.value.Value;
import dev.deltagate.model.value.Value.Interval;
import java.time.LocalDate;
import java.util.List;
import java.util.function.BinaryOperator;

/** Arithmetic on dates and times. In UTC, a timestamp behaves alike with and without a zone. */
final class TimeOperators {
  static final List<SqlType> TIMESTAMPS = List.of(TIMESTAMP, TIMESTAMPTZ);

  private TimeOperators() {}

  static void declare(String name, Overloads out) {
    switch (name) {
      case "+" -> {
        commutative(out, DATE, INT4, DATE, (date, days) -> plusDays(date.asLong(), days.asLong()));
        commutative(
            out,
            DATE,
            TIME,
            TIMESTAMP,
            (date, time) -> plus(midnight(date.asLong()), new Interval(0, 0, time.asLong())));
        commutative(
            out,
            DATE,
            INTERVAL,
            TIMESTAMP,
            (date, span) -> plus(midnight(date.asLong()), (Interval) span));
        commutative(
            out,
            TIME,
            INTERVAL,
            TIME,
            (time, span) -> aroundTheClock(time.asLong(), (Interval) span));
        TIMESTAMPS.forEach(
            type ->
                commutative(
                    out,
                    type,
                    INTERVAL,
                    type,
                    (time, span) -> plus(time.asLong(), (Interval) span)));
        out.of(INTERVAL, INTERVAL)
            .returns(INTERVAL, in -> Intervals.add(in.interval(0), in.interval(1)));
      }
      case "-" -> {
        out.of(INTERVAL).returns(INTERVAL, in -> Intervals.negate(in.interval(0)));
        out.of(INTERVAL, INTERVAL)
            .returns(
                INTERVAL, in -> Intervals.add(in.interval(0), Intervals.negate(in.interval(1))));
        out.of(DATE, INT4).returns(DATE, in -> plusDays(in.integer(0), -in.integer(1)));
        out.of(DATE, DATE).returns(INT4, in -> Value.of(difference(in.integer(0), in.integer(1))));
        out.of(DATE, INTERVAL)
            .returns(
                TIMESTAMP, in -> plus(midnight(in.integer(0)), Intervals.negate(in.interval(1))));
        out.of(TIME, TIME)
            .returns(INTERVAL, in -> new Interval(0, 0, in.integer(0) - in.integer(1)));
        out.of(TIME, INTERVAL)
            .returns(TIME, in -> aroundTheClock(in.integer(0), Intervals.negate(in.interval(1))));
        for (SqlType type : TIMESTAMPS) {
          out.of(type, INTERVAL)
              .returns(type, in -> plus(in.integer(0), Intervals.negate(in.interval(1))));
          out.of(type, type)
              .returns(
                  INTERVAL,
                  in ->
                      Intervals.justifyHours(
                          new Interval(0, 0, difference(in.integer(0), in.integer(1)))));
        }
      }
      case "*" ->
          commutative(
              out,
              INTERVAL,
              FLOAT8,
              INTERVAL,
              (span, factor) ->
                  Intervals.scale((Interval) span, field -> field * factor.asDouble()));
      case "/" -> out.of(INTERVAL, FLOAT8).returns(INTERVAL, TimeOperators::divide).mayRaise();
      default -> {}
    }
  }

  private static void commutative(
      Overloads out, SqlType left, SqlType right, SqlType result, BinaryOperator<Value> operation) {
    out.of(left, right).returns(result, in -> operation.apply(in.get(0), in.get(1)));
    out.of(right, left).returns(result, in -> operation.apply(in.get(1), in.get(0)));
  }

  static long midnight(long date) {
    return Times.isFinite(date) ? Times.timestamp(date, 0) : date;
  }

  static Value plus(long timestamp, Interval span) {
    Intervals.finite(span);
    if (!Times.isFinite(timestamp)) {
      return Value.of(timestamp);
    }
    long day = Times.day(timestamp);
    if (span.months() != 0) {
      day = LocalDate.ofEpochDay(day).plusMonths(span.months()).toEpochDay();
    }
    return Value.of(
        Times.timestamp(
            day + span.days() + span.micros() / Times.DAY,
            Times.timeOfDay(timestamp) + span.micros() % Times.DAY));
  }

  static long difference(long later, long earlier) {
    if (!Times.isFinite(later) || !Times.isFinite(earlier)) {
      throw new DataException("subtracting infinite dates or timestamps is not supported");
    }
    return Intervals.sum(later, -earlier);
  }

  private static Value plusDays(long date, long days) {
    return Value.of(Times.isFinite(date) ? Times.checkedDate(date + days) : date);
  }

  private static Value aroundTheClock(long time, Interval span) {
    return Value.of(Times.timeOfDay(time + Intervals.finite(span).micros() % Times.DAY));
  }

  private static Value divide(Arguments in) {
    double divisor = in.real(1);
    if (divisor == 0) {
      throw NumberOperators.divisionByZero();
    }
    return Intervals.scale(in.interval(0), field -> field / divisor);
  }
}
