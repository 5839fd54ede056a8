package dev.deltagate.model.value;

import java.time.LocalDate;

/** Prints dates, times, timestamps and intervals. */
final class DateTimeText {
  private DateTimeText() {}

  /** Prints in the ISO style, or for JSON with a {@code T} and a full offset. */
  static String format(SqlType type, long value, boolean json) {
    StringBuilder out = new StringBuilder(32);
    if (type.kind() == SqlType.Kind.TIME) {
      return appendTime(out, value).toString();
    }
    if (!Times.isFinite(value)) {
      return value > 0 ? "infinity" : "-infinity";
    }
    boolean dateOnly = type.kind() == SqlType.Kind.DATE;
    LocalDate date = LocalDate.ofEpochDay(dateOnly ? value : Times.day(value));
    int year = date.getYear();
    pad(out, year > 0 ? year : 1 - year, 4).append('-');
    pad(out, date.getMonthValue(), 2).append('-');
    pad(out, date.getDayOfMonth(), 2);
    if (!dateOnly) {
      appendTime(out.append(json ? 'T' : ' '), Times.timeOfDay(value));
    }
    if (type.kind() == SqlType.Kind.TIMESTAMPTZ) {
      out.append(json ? "+00:00" : "+00");
    }
    return (year > 0 ? out : out.append(" BC")).toString();
  }

  static String format(Value.Interval span) {
    if (span.equals(Times.INFINITE_INTERVAL) || span.equals(Times.NEGATIVE_INFINITE_INTERVAL)) {
      return span.months() > 0 ? "infinity" : "-infinity";
    }
    StringBuilder out = new StringBuilder();
    int[] amounts = {span.months() / 12, span.months() % 12, span.days()};
    String[] units = {" year", " mon", " day"};
    boolean afterNegative = false;
    for (int i = 0; i < amounts.length; i++) {
      if (amounts[i] != 0) {
        out.append(out.isEmpty() ? "" : " ").append(afterNegative && amounts[i] > 0 ? "+" : "");
        out.append(amounts[i]).append(units[i]).append(amounts[i] == 1 ? "" : "s");
        afterNegative = amounts[i] < 0;
      }
    }
    if (span.micros() != 0 || out.isEmpty()) {
      out.append(out.isEmpty() ? "" : " ");
      appendTime(out.append(span.micros() < 0 ? "-" : afterNegative ? "+" : ""), span.micros());
    }
    return out.toString();
  }

  private static StringBuilder appendTime(StringBuilder out, long micros) {
    pad(out, Math.abs(micros / Times.HOUR), 2).append(':');
    pad(out, Math.abs(micros / Times.MINUTE % 60), 2).append(':');
    pad(out, Math.abs(micros / Times.SECOND % 60), 2);
    long fraction = Math.abs(micros % Times.SECOND);
    if (fraction != 0) {
      int width = 6;
      for (; fraction % 10 == 0; width--) {
        fraction /= 10;
      }
      pad(out.append('.'), fraction, width);
    }
    return out;
  }

  private static StringBuilder pad(StringBuilder out, long value, int width) {
    long limit = 10;
    for (int i = 1; i < width; i++, limit *= 10) {
      if (value < limit) {
        out.append('0');
      }
    }
    return out.append(value);
  }
}
