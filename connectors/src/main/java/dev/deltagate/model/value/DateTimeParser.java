package dev.deltagate.model.value;

import dev.deltagate.problem.Reason;
import java.time.DateTimeException;
import java.time.LocalDate;
import java.time.Month;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Reads dates, times and timestamps whose meaning depends on no setting and no clock: the year
 * comes first or the month is a word, and a zone is an offset or a region.
 */
final class DateTimeParser {
  private static final int LONGEST = 100;
  private static final String DATE =
      "(?<year>\\d{4,7})(?<separator>[-/])(?<month>\\d\\d?)\\k<separator>(?<day>\\d\\d?)"
          + "|(?<packed>\\d{8})"
          + "|(?:(?<monthWord>[a-z]+) +(?<dayAfter>\\d\\d?),?|(?<dayBefore>\\d\\d?) +(?<monthWordAfter>[a-z]+)) +(?<yearLast>\\d{4})";
  private static final String TIME =
      "(?<hour>\\d\\d?):(?<minute>\\d\\d?)(?::(?<second>\\d\\d?)(?<fraction>\\.\\d+)?)?"
          + "(?: *(?<half>[ap]m)\\b)?"
          + "(?: *(?<sign>[-+])(?:(?<packedOffset>\\d{4})|(?<offset>\\d\\d?(?::\\d\\d){0,2}))"
          + "| *(?<utc>z|utc|gmt)| +(?<region>[a-z]+/[-+/\\w]+))?";
  private static final Pattern TIME_ONLY = Pattern.compile(TIME);
  private static final Pattern TIMESTAMP =
      Pattern.compile("(?:" + DATE + ")(?:(?: +|t)" + TIME + ")?(?: +(?<era>bc|ad))?");

  private DateTimeParser() {}

  static long parse(SqlType type, String text) {
    String lower = ValueText.trim(text).toLowerCase(Locale.ROOT);
    boolean timeOnly = type.kind() == SqlType.Kind.TIME;
    if (!timeOnly && (lower.equals("infinity") || lower.equals("-infinity"))) {
      return lower.startsWith("-") ? Times.NEGATIVE_INFINITY : Times.INFINITY;
    }
    Matcher parts =
        (timeOnly ? TIME_ONLY : TIMESTAMP).matcher(lower.equals("epoch") ? "1970-01-01" : lower);
    if (lower.length() > LONGEST || !parts.matches()) {
      throw unreadable(type, text, lower);
    }
    try {
      long time = parts.group("hour") == null ? 0 : time(parts);
      ZoneId zone = zone(parts);
      if (zone == null || (timeOnly && parts.group("region") != null)) {
        throw ValueText.invalid(type, text);
      }
      return switch (type.kind()) {
        case TIME -> time;
        case DATE -> Times.checkedDate(day(parts));
        case TIMESTAMP -> Times.timestamp(day(parts), time);
        default -> Times.fromLocal(Times.timestamp(day(parts), time), zone);
      };
    } catch (DateTimeException outOfRange) {
      throw new DataException("date/time field value out of range: " + ValueText.quote(text));
    }
  }

  private static DataException unreadable(SqlType type, String text, String lower) {
    boolean relative = lower.matches("(?s)(now|today|tomorrow|yesterday)\\b.*");
    return new DataException(
        relative
            ? ValueText.quote(text) + " depends on the clock"
            : Reason.of(ValueText.invalid(type, text)) + " (write it in ISO 8601 form)");
  }

  private static long day(Matcher parts) {
    int year;
    int month;
    int day;
    if (parts.group("year") != null) {
      year = number(parts, "year");
      month = number(parts, "month");
      day = number(parts, "day");
    } else if (parts.group("packed") != null) {
      int packed = number(parts, "packed");
      year = packed / 10_000;
      month = packed / 100 % 100;
      day = packed % 100;
    } else {
      boolean monthFirst = parts.group("monthWord") != null;
      year = number(parts, "yearLast");
      month = month(parts.group(monthFirst ? "monthWord" : "monthWordAfter"));
      day = number(parts, monthFirst ? "dayAfter" : "dayBefore");
    }
    require(year > 0);
    return LocalDate.of("bc".equals(parts.group("era")) ? 1 - year : year, month, day).toEpochDay();
  }

  private static int month(String word) {
    for (Month month : Month.values()) {
      String name = month.name().toLowerCase(Locale.ROOT);
      if (name.equals(word) || name.substring(0, 3).equals(word)) {
        return month.getValue();
      }
    }
    return 0;
  }

  private static long time(Matcher parts) {
    int hour = number(parts, "hour");
    int minute = number(parts, "minute");
    int second = number(parts, "second");
    String half = parts.group("half");
    if (half != null) {
      require(hour <= 12);
      hour = hour % 12 + (half.equals("pm") ? 12 : 0);
    }
    String fraction = parts.group("fraction");
    long micros = hour * Times.HOUR + minute * Times.MINUTE + second * Times.SECOND;
    micros += fraction == null ? 0 : (long) Math.rint(Double.parseDouble(fraction) * 1e6);
    require(minute < 60 && second <= 60 && micros <= Times.DAY);
    return micros;
  }

  private static @Nullable ZoneId zone(Matcher parts) {
    if (parts.group("region") != null) {
      return Times.region(parts.group("region"));
    }
    if (parts.group("sign") == null) {
      return ZoneOffset.UTC;
    }
    int packed = number(parts, "packedOffset");
    int[] fields = {packed / 100, packed % 100, 0};
    if (parts.group("offset") != null) {
      String[] written = parts.group("offset").split(":", -1);
      for (int i = 0; i < written.length; i++) {
        fields[i] = Integer.parseInt(written[i]);
      }
    }
    require(fields[0] <= 15);
    int sign = parts.group("sign").equals("-") ? -1 : 1;
    return ZoneOffset.ofHoursMinutesSeconds(sign * fields[0], sign * fields[1], sign * fields[2]);
  }

  private static int number(Matcher parts, String group) {
    String digits = parts.group(group);
    return digits == null ? 0 : Integer.parseInt(digits);
  }

  private static void require(boolean inRange) {
    if (!inRange) {
      throw new DateTimeException("field out of range");
    }
  }
}
