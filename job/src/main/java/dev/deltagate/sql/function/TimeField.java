package dev.deltagate.sql.function;

import static dev.deltagate.model.value.SqlType.DATE;
import static dev.deltagate.model.value.SqlType.INTERVAL;
import static dev.deltagate.model.value.SqlType.TIME;

import dev.deltagate.model.value.DataException;
import dev.deltagate.model.value.Decimals;
import dev.deltagate.model.value.SqlType;
import dev.deltagate.model.value.Times;
import dev.deltagate.model.value.Value;
import dev.deltagate.model.value.Value.Interval;
import java.math.BigDecimal;
import java.time.DayOfWeek;
import java.time.LocalDate;
import java.time.temporal.IsoFields;
import java.util.Arrays;
import java.util.Locale;

/** The fields of {@code extract} and {@code date_trunc}. */
enum TimeField {
  MICROSECOND("microseconds us usec usecs"),
  MILLISECOND("milliseconds ms msec msecs"),
  SECOND("seconds s sec secs"),
  MINUTE("minutes m min mins"),
  HOUR("hours h hr hrs"),
  DAY("days d"),
  WEEK("weeks w"),
  MONTH("months mon mons"),
  QUARTER("qtr"),
  YEAR("years y yr yrs"),
  DECADE("decades"),
  CENTURY("centuries"),
  MILLENNIUM("millennia"),
  ISOYEAR(""),
  EPOCH(""),
  DOW(""),
  ISODOW(""),
  DOY("");

  private static final long SECONDS_PER_DAY = 86_400;

  private final String synonyms;

  TimeField(String synonyms) {
    this.synonyms = " " + synonyms + " ";
  }

  static TimeField named(String name) {
    String lower = name.toLowerCase(Locale.ROOT);
    return Arrays.stream(values())
        .filter(
            field ->
                field.name().equalsIgnoreCase(name)
                    || (lower.matches("\\w+") && field.synonyms.contains(" " + lower + " ")))
        .findAny()
        .orElseThrow(() -> new DataException("unit \"" + name + "\" is not supported"));
  }

  /**
   * The field as a numeric. For an infinite value, the year and other unbounded fields are
   * infinite, and cyclic ones such as the month are NULL.
   */
  Value extract(SqlType type, Value value) {
    if (value instanceof Interval span) {
      return Numerics.of(ofInterval(Intervals.finite(span)));
    }
    long time = value.asLong();
    if (type.equals(TIME)) {
      return Numerics.of(this == EPOCH ? BigDecimal.valueOf(time, 6) : ofClock(type, time));
    } else if (type.equals(DATE) && isClock()) {
      throw unsupported(type);
    } else if (!Times.isFinite(time)) {
      return compareTo(YEAR) >= 0 && compareTo(EPOCH) <= 0
          ? Decimals.nonFinite((double) time)
          : Value.NULL;
    } else if (type.equals(DATE)) {
      return Numerics.of(
          this == EPOCH ? time * SECONDS_PER_DAY : ofDate(LocalDate.ofEpochDay(time)));
    } else if (this == EPOCH) {
      return Numerics.of(
          BigDecimal.valueOf(time, 6).add(BigDecimal.valueOf(Times.EPOCH_DAY * SECONDS_PER_DAY)));
    }
    return isClock()
        ? Numerics.of(ofClock(type, Times.timeOfDay(time)))
        : Numerics.of(ofDate(LocalDate.ofEpochDay(Times.day(time))));
  }

  boolean isClock() {
    return compareTo(HOUR) <= 0;
  }

  private BigDecimal ofClock(SqlType type, long micros) {
    return switch (this) {
      case MICROSECOND -> BigDecimal.valueOf(micros % Times.MINUTE);
      case MILLISECOND -> BigDecimal.valueOf(micros % Times.MINUTE, 3);
      case SECOND -> BigDecimal.valueOf(micros % Times.MINUTE, 6);
      case MINUTE -> BigDecimal.valueOf(micros / Times.MINUTE % 60);
      case HOUR -> BigDecimal.valueOf(micros / Times.HOUR);
      default -> throw unsupported(type);
    };
  }

  /** A calendar field. There is no year 0: 1 BC is -1. */
  long ofDate(LocalDate date) {
    int year = date.getYear();
    return switch (this) {
      case DAY -> date.getDayOfMonth();
      case WEEK -> date.get(IsoFields.WEEK_OF_WEEK_BASED_YEAR);
      case MONTH -> date.getMonthValue();
      case QUARTER -> (date.getMonthValue() + 2) / 3;
      case YEAR -> skippingZero(year);
      case DECADE -> Math.floorDiv(year, 10);
      case CENTURY -> skippingZero(Math.floorDiv(year + 99, 100));
      case MILLENNIUM -> skippingZero(Math.floorDiv(year + 999, 1000));
      case ISOYEAR -> skippingZero(date.get(IsoFields.WEEK_BASED_YEAR));
      case DOW -> date.getDayOfWeek().getValue() % 7;
      case ISODOW -> date.getDayOfWeek().getValue();
      case DOY -> date.getDayOfYear();
      default -> throw unsupported(DATE);
    };
  }

  private static int skippingZero(int number) {
    return number > 0 ? number : number - 1;
  }

  private BigDecimal ofInterval(Interval span) {
    int months = span.months();
    return switch (this) {
      case DAY -> BigDecimal.valueOf(span.days());
      case MONTH -> BigDecimal.valueOf(months % 12);
      case YEAR, DECADE, CENTURY, MILLENNIUM -> BigDecimal.valueOf(months / months());
      case EPOCH -> {
        long quarterDays = 1461L * (months / 12) + 120L * (months % 12) + 4L * span.days();
        yield BigDecimal.valueOf(quarterDays * (SECONDS_PER_DAY / 4))
            .add(BigDecimal.valueOf(span.micros(), 6));
      }
      default -> ofClock(INTERVAL, span.micros());
    };
  }

  long truncate(long timestamp) {
    if (!Times.isFinite(timestamp)) {
      return timestamp;
    } else if (compareTo(DAY) <= 0) {
      return timestamp - Math.floorMod(timestamp, micros());
    }
    LocalDate date = LocalDate.ofEpochDay(Times.day(timestamp));
    if (this == WEEK) {
      return Times.timestamp(date.with(DayOfWeek.MONDAY).toEpochDay(), 0);
    }
    // Centuries and millennia begin in the year 1.
    long month =
        (date.getYear() - (compareTo(CENTURY) >= 0 ? 1L : 0L)) * 12 + date.getMonthValue() - 1;
    return Times.timestamp(
        date.withDayOfMonth(1).minusMonths(Math.floorMod(month, months())).toEpochDay(), 0);
  }

  Interval truncate(Interval span) {
    Intervals.finite(span);
    if (compareTo(DAY) > 0) {
      return new Interval(span.months() / months() * months(), 0, 0);
    }
    return new Interval(
        span.months(), span.days(), this == DAY ? 0 : span.micros() / micros() * micros());
  }

  private long micros() {
    return switch (this) {
      case MICROSECOND -> 1;
      case MILLISECOND -> 1000;
      case SECOND -> Times.SECOND;
      case MINUTE -> Times.MINUTE;
      case HOUR -> Times.HOUR;
      default -> Times.DAY;
    };
  }

  private int months() {
    return switch (this) {
      case MONTH -> 1;
      case QUARTER -> 3;
      case YEAR -> 12;
      case DECADE -> 120;
      case CENTURY -> 1200;
      case MILLENNIUM -> 12_000;
      default ->
          throw new DataException(
              "cannot truncate to the unit \"" + name().toLowerCase(Locale.ROOT) + '"');
    };
  }

  private DataException unsupported(SqlType type) {
    return new DataException(
        "unit \""
            + name().toLowerCase(Locale.ROOT)
            + "\" not supported for type "
            + type.displayName());
  }
}
