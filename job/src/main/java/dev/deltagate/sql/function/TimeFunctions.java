package dev.deltagate.sql.function;

import static dev.deltagate.model.value.SqlType.BOOL;
import static dev.deltagate.model.value.SqlType.DATE;
import static dev.deltagate.model.value.SqlType.FLOAT4;
import static dev.deltagate.model.value.SqlType.FLOAT8;
import static dev.deltagate.model.value.SqlType.INT4;
import static dev.deltagate.model.value.SqlType.INT8;
import static dev.deltagate.model.value.SqlType.INTERVAL;
import static dev.deltagate.model.value.SqlType.NUMERIC;
import static dev.deltagate.model.value.SqlType.TEXT;
import static dev.deltagate.model.value.SqlType.TIME;
import static dev.deltagate.model.value.SqlType.TIMESTAMP;
import static dev.deltagate.model.value.SqlType.TIMESTAMPTZ;

import dev.deltagate.model.value.DataException;
import dev.deltagate.model.value.SqlType;
import dev.deltagate.model.value.Times;
import dev.deltagate.model.value.Value;
import dev.deltagate.model.value.Value.Interval;
import java.time.DateTimeException;
import java.time.LocalDate;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.util.List;
import java.util.function.BiFunction;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Functions that take dates and times apart, make them, and move them between zones. */
final class TimeFunctions {
  private static final Pattern POSIX_OFFSET =
      Pattern.compile("(?i)(?:utc|gmt)?([-+]?)(\\d\\d?)(?::([0-5]\\d))?");

  private final LastCompiled<TimeField> fields = new LastCompiled<>();
  private final LastCompiled<ZoneId> zones = new LastCompiled<>();
  private final LastCompiled<DateTimeTemplate> formats = new LastCompiled<>();
  private final LastCompiled<NumberTemplate> numberFormats = new LastCompiled<>();

  private TimeFunctions() {}

  static void declare(String name, Overloads out) {
    new TimeFunctions().declareAtSite(name, out);
  }

  private void declareAtSite(String name, Overloads out) {
    switch (name) {
      case "extract", "date_part" -> {
        boolean exact = name.equals("extract");
        for (SqlType type : List.of(DATE, TIME, TIMESTAMP, TIMESTAMPTZ, INTERVAL)) {
          out.of(TEXT, type)
              .returns(
                  exact ? NUMERIC : FLOAT8,
                  in -> exact ? field(in).extract(type, in.get(1)) : datePart(in))
              .pattern(0);
        }
      }
      case "date_trunc" -> {
        out.of(TEXT, TIMESTAMP)
            .returns(TIMESTAMP, in -> Value.of(field(in).truncate(in.integer(1))))
            .pattern(0);
        out.of(TEXT, TIMESTAMPTZ, TEXT)
            .returns(TIMESTAMPTZ, this::truncateInZone)
            .optional(1)
            .pattern(0);
        out.of(TEXT, INTERVAL)
            .returns(INTERVAL, in -> field(in).truncate(in.interval(1)))
            .pattern(0);
      }
      case "date_bin" ->
          TimeOperators.TIMESTAMPS.forEach(
              type -> out.of(INTERVAL, type, type).returns(type, TimeFunctions::bin).pattern(0));
      case "timezone" -> {
        for (SqlType zone : List.of(TEXT, INTERVAL)) {
          out.of(zone, TIMESTAMPTZ).returns(TIMESTAMP, in -> inZone(in, Times::toLocal)).pattern(0);
          out.of(zone, TIMESTAMP)
              .returns(TIMESTAMPTZ, in -> inZone(in, Times::fromLocal))
              .pattern(0);
        }
      }
      case "age" ->
          TimeOperators.TIMESTAMPS.forEach(
              type ->
                  out.of(type, type).returns(INTERVAL, in -> age(in.integer(0), in.integer(1))));
      case "isfinite" -> {
        List.of(DATE, TIMESTAMP, TIMESTAMPTZ)
            .forEach(
                type -> out.of(type).returns(BOOL, in -> Value.of(Times.isFinite(in.integer(0)))));
        out.of(INTERVAL).returns(BOOL, in -> Value.of(Intervals.isFinite(in.interval(0))));
      }
      case "justify_hours" ->
          out.of(INTERVAL).returns(INTERVAL, in -> Intervals.justifyHours(in.interval(0)));
      case "justify_days" ->
          out.of(INTERVAL).returns(INTERVAL, in -> Intervals.justifyDays(in.interval(0)));
      case "justify_interval" ->
          out.of(INTERVAL).returns(INTERVAL, in -> Intervals.justify(in.interval(0)));
      case "make_date" ->
          out.of(INT4, INT4, INT4)
              .returns(DATE, in -> Value.of(date(in.integer(0), in.integer(1), in.integer(2))))
              .mayRaise();
      case "make_time" ->
          out.of(INT4, INT4, FLOAT8)
              .returns(TIME, in -> Value.of(time(in.integer(0), in.integer(1), in.real(2))))
              .mayRaise();
      case "make_timestamp", "make_timestamptz" ->
          out.of(INT4, INT4, INT4, INT4, INT4, FLOAT8)
              .returns(
                  name.endsWith("tz") ? TIMESTAMPTZ : TIMESTAMP,
                  in ->
                      Value.of(
                          Times.timestamp(
                              date(in.integer(0), in.integer(1), in.integer(2)),
                              time(in.integer(3), in.integer(4), in.real(5)))))
              .mayRaise();
      case "make_interval" ->
          out.of(INT4, INT4, INT4, INT4, INT4, INT4, FLOAT8)
              .returns(INTERVAL, TimeFunctions::interval)
              .optional(7);
      case "to_timestamp" -> {
        out.of(FLOAT8).returns(TIMESTAMPTZ, in -> fromEpoch(in.real(0)));
        out.of(TEXT, TEXT)
            .returns(TIMESTAMPTZ, in -> Value.of(format(in).parse(in.text(0))))
            .mayRaise();
      }
      case "to_date" ->
          out.of(TEXT, TEXT)
              .returns(DATE, in -> Value.of(Times.day(format(in).parse(in.text(0)))))
              .mayRaise();
      case "to_char" -> {
        for (SqlType type : List.of(TIMESTAMP, TIMESTAMPTZ, INTERVAL)) {
          out.of(type, TEXT).returns(TEXT, in -> format(in).print(type, in.get(0))).pattern(1);
        }
        for (SqlType type : List.of(INT4, INT8, NUMERIC, FLOAT4, FLOAT8)) {
          out.of(type, TEXT)
              .returns(
                  TEXT,
                  in ->
                      Value.of(
                          numberFormats
                              .get(in.text(1), NumberTemplate::new)
                              .print(type, in.get(0))))
              .pattern(1);
        }
      }
      default -> {}
    }
  }

  private TimeField field(Arguments in) {
    return fields.get(in.text(0), TimeField::named);
  }

  private DateTimeTemplate format(Arguments in) {
    return formats.get(in.text(1), DateTimeTemplate::new);
  }

  /**
   * {@code date_part}, which works in floats. It does the server's operations in the server's
   * order, so that the last digit agrees.
   */
  private Value datePart(Arguments in) {
    TimeField field = field(in);
    boolean date = in.type(1).equals(DATE);
    Value value = date ? Value.of(TimeOperators.midnight(in.integer(1))) : in.get(1);
    Value exact = field.extract(date ? TIMESTAMP : in.type(1), value);
    if (!(exact instanceof Value.Numeric number)) {
      return exact == Value.NULL ? exact : new Value.Real(Numerics.sign(exact));
    } else if (field == TimeField.SECOND || field == TimeField.MILLISECOND) {
      long micros = number.value().unscaledValue().longValue();
      double perUnit = field == TimeField.SECOND ? 1e6 : 1e3;
      long wholeSeconds = micros - micros % Times.SECOND;
      return new Value.Real(
          (double) wholeSeconds / perUnit + (double) (micros % Times.SECOND) / perUnit);
    } else if (field == TimeField.EPOCH && value instanceof Interval span) {
      int years = span.months() / 12;
      return new Value.Real(
          (double) span.micros() / 1e6
              + 365.25 * 86_400 * years
              + 30.0 * 86_400 * (span.months() % 12)
              + 86_400.0 * span.days());
    }
    return new Value.Real(
        number.value().unscaledValue().doubleValue() / (field == TimeField.EPOCH ? 1e6 : 1));
  }

  private Value truncateInZone(Arguments in) {
    long instant = in.integer(1);
    if (in.isNull(2) || !Times.isFinite(instant)) {
      return Value.of(field(in).truncate(instant));
    }
    ZoneId zone = zones.get(in.text(2), TimeFunctions::zone);
    long local = Times.toLocal(instant, zone);
    long truncated = field(in).truncate(local);
    return Value.of(
        field(in).isClock() ? instant - (local - truncated) : Times.fromLocal(truncated, zone));
  }

  private Value inZone(Arguments in, BiFunction<Long, ZoneId, Long> conversion) {
    ZoneId zone =
        in.get(0) instanceof Interval span
            ? offset(span)
            : zones.get(in.text(0), TimeFunctions::zone);
    return Times.isFinite(in.integer(1))
        ? Value.of(conversion.apply(in.integer(1), zone))
        : in.get(1);
  }

  /** A bare offset is read as POSIX does, with hours west of Greenwich positive. */
  private static ZoneId zone(String name) {
    ZoneId region = Times.region(name);
    if (region != null) {
      return region;
    }
    Matcher offset = POSIX_OFFSET.matcher(name);
    if (!offset.matches()) {
      throw new DataException(
          "time zone \"" + name + "\" is not supported; name a region, such as Europe/Paris");
    }
    long west =
        Long.parseLong(offset.group(2)) * Times.HOUR
            + (offset.group(3) == null ? 0 : Long.parseLong(offset.group(3)) * Times.MINUTE);
    return offset(new Interval(0, 0, offset.group(1).equals("-") ? west : -west));
  }

  private static ZoneId offset(Interval span) {
    if (span.months() != 0
        || span.days() != 0
        || Math.abs(span.micros() / Times.SECOND) > 18 * 3600) {
      throw new DataException("a time zone offset must be at most 18 hours");
    }
    return ZoneOffset.ofTotalSeconds((int) (span.micros() / Times.SECOND));
  }

  private static Value bin(Arguments in) {
    Interval stride = in.interval(0);
    boolean fixed =
        stride.months() == 0 && Math.abs((long) stride.days()) < Long.MAX_VALUE / Times.DAY;
    long micros = fixed ? Intervals.sum(stride.days() * Times.DAY, stride.micros()) : 0;
    if (micros <= 0) {
      throw new DataException("the stride of date_bin must be positive, without months or years");
    }
    long time = in.integer(1);
    return Times.isFinite(time)
        ? Value.of(time - Math.floorMod(TimeOperators.difference(time, in.integer(2)), micros))
        : in.get(1);
  }

  /** Subtracts field by field, borrowing days from the earlier timestamp's month. */
  private static Interval age(long later, long earlier) {
    if (TimeOperators.difference(later, earlier) < 0) {
      return Intervals.negate(age(earlier, later));
    }
    LocalDate end = LocalDate.ofEpochDay(Times.day(later));
    LocalDate start = LocalDate.ofEpochDay(Times.day(earlier));
    long micros = Times.timeOfDay(later) - Times.timeOfDay(earlier);
    long days = (long) end.getDayOfMonth() - start.getDayOfMonth() - (micros < 0 ? 1 : 0);
    long months =
        12L * (end.getYear() - start.getYear()) + end.getMonthValue() - start.getMonthValue();
    return Intervals.of(
        months - (days < 0 ? 1 : 0),
        days + (days < 0 ? start.lengthOfMonth() : 0),
        Times.timeOfDay(micros));
  }

  static long date(long year, long month, long day) {
    try {
      if (year != 0) {
        return Times.checkedDate(
            LocalDate.of((int) (year < 0 ? year + 1 : year), (int) month, (int) day).toEpochDay());
      }
    } catch (DateTimeException noSuchDay) {
      throw noSuchDate(year, month, day);
    }
    throw noSuchDate(year, month, day);
  }

  private static DataException noSuchDate(long year, long month, long day) {
    return new DataException("date field value out of range: " + year + "-" + month + "-" + day);
  }

  private static long time(long hour, long minute, double second) {
    long micros = hour * Times.HOUR + minute * Times.MINUTE + (long) Math.rint(second * 1e6);
    if (hour < 0
        || hour > 24
        || minute < 0
        || minute > 59
        || !(second >= 0 && second <= 60)
        || micros > Times.DAY) {
      throw new DataException("time field value out of range");
    }
    return micros;
  }

  private static Value interval(Arguments in) {
    double micros = in.isNull(6) ? 0 : Math.rint(in.real(6) * 1e6);
    if (!(Math.abs(micros) < 0x1p63)) {
      throw Intervals.outOfRange();
    }
    return Intervals.of(
        in.integer(0, 0) * 12 + in.integer(1, 0),
        in.integer(2, 0) * 7 + in.integer(3, 0),
        Intervals.sum(
            in.integer(4, 0) * Times.HOUR + in.integer(5, 0) * Times.MINUTE, (long) micros));
  }

  private static Value fromEpoch(double seconds) {
    if (Double.isInfinite(seconds)) {
      return Value.of(seconds > 0 ? Times.INFINITY : Times.NEGATIVE_INFINITY);
    } else if (Double.isNaN(seconds)) {
      throw new DataException("timestamp cannot be NaN");
    }
    return Value.of(
        Times.timestamp(
            Times.EPOCH_DAY, (long) Math.rint((seconds - 86_400.0 * Times.EPOCH_DAY) * 1e6)));
  }
}
