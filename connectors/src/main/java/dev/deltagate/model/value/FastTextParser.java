package dev.deltagate.model.value;

import java.time.LocalDate;
import java.time.Month;
import java.time.Year;
import java.util.UUID;

/**
 * Parses the common forms of server-printed values straight from bytes. It declines any other form,
 * which {@link ValueText#parse} then handles.
 */
final class FastTextParser {
  private static final int SAFE_DIGITS = 18;
  private static final long DECLINED = Long.MIN_VALUE;

  private FastTextParser() {}

  /** Appends the value and returns true, or appends nothing and returns false. */
  static boolean parseInto(SqlType type, byte[] bytes, int start, int end, RowBuilder row) {
    switch (type.kind()) {
      case TEXT, BPCHAR, CITEXT, ENUM, OTHER, JSON, JSONB, UUID -> {
        row.addText(bytes, start, end - start);
        return true;
      }
      case BOOL -> {
        boolean plain = end - start == 1 && (bytes[start] == 't' || bytes[start] == 'f');
        if (plain) {
          row.add(Value.of(bytes[start] == 't'));
        }
        return plain;
      }
      case NUMERIC -> {
        return numeric(bytes, start, end, row);
      }
      default -> {
        long value = integral(type, bytes, start, end);
        if (value != DECLINED) {
          row.addInt(value);
        }
        return value != DECLINED;
      }
    }
  }

  private static long integral(SqlType type, byte[] bytes, int start, int end) {
    return switch (type.kind()) {
      case INT2, INT4, INT8 -> integer(type, bytes, start, end);
      case DATE -> end - start == 10 ? date(bytes, start) : DECLINED;
      case TIMESTAMP -> timestamp(bytes, start, end);
      case TIMESTAMPTZ ->
          end - start > 3 && bytes[end - 3] == '+' && digits(bytes, end - 2, end) == 0
              ? timestamp(bytes, start, end - 3)
              : DECLINED;
      default -> DECLINED;
    };
  }

  private static long integer(SqlType type, byte[] bytes, int start, int end) {
    boolean negative = start < end && bytes[start] == '-';
    long magnitude = digits(bytes, negative ? start + 1 : start, end);
    long value = negative ? -magnitude : magnitude;
    return magnitude >= 0 && type.holds(value) ? value : DECLINED;
  }

  private static boolean numeric(byte[] bytes, int start, int end, RowBuilder row) {
    if (start == end || end - start > SAFE_DIGITS || !ValueText.isDigit(bytes[end - 1])) {
      return false;
    }
    boolean negative = bytes[start] == '-';
    long unscaled = 0;
    int scale = 0;
    for (int i = negative ? start + 1 : start; i < end; i++) {
      if (ValueText.isDigit(bytes[i])) {
        unscaled = unscaled * 10 + (bytes[i] - '0');
      } else if (bytes[i] == '.' && scale == 0) {
        scale = end - i - 1;
      } else {
        return false;
      }
    }
    row.addNumeric(negative ? -unscaled : unscaled, scale);
    return true;
  }

  private static long date(byte[] bytes, int at) {
    int year = (int) digits(bytes, at, at + 4);
    int month = (int) digits(bytes, at + 5, at + 7);
    int day = (int) digits(bytes, at + 8, at + 10);
    if (bytes[at + 4] != '-' || bytes[at + 7] != '-' || year < 1 || month < 1 || month > 12) {
      return DECLINED;
    }
    return day < 1 || day > Month.of(month).length(Year.isLeap(year))
        ? DECLINED
        : LocalDate.of(year, month, day).toEpochDay();
  }

  private static long timestamp(byte[] bytes, int at, int end) {
    int length = end - at;
    if (length < 19 || length > 26 || bytes[at + 10] != ' ') {
      return DECLINED;
    }
    long day = date(bytes, at);
    long hour = digits(bytes, at + 11, at + 13);
    long minute = digits(bytes, at + 14, at + 16);
    long second = digits(bytes, at + 17, at + 19);
    long fraction = length == 19 ? 0 : bytes[at + 19] == '.' ? digits(bytes, at + 20, end) : -1;
    if (day == DECLINED || bytes[at + 13] != ':' || bytes[at + 16] != ':') {
      return DECLINED;
    }
    if ((hour | minute | second | fraction) < 0 || hour > 23 || minute > 59 || second > 59) {
      return DECLINED;
    }
    for (int i = length; i < 26; i++) {
      fraction *= 10;
    }
    return (day - Times.EPOCH_DAY) * Times.DAY
        + ((hour * 60 + minute) * 60 + second) * Times.SECOND
        + fraction;
  }

  /** The number that these digits spell, or -1. */
  private static long digits(byte[] bytes, int start, int end) {
    if (start >= end || end - start > SAFE_DIGITS) {
      return -1;
    }
    long value = 0;
    for (int i = start; i < end; i++) {
      if (!ValueText.isDigit(bytes[i])) {
        return -1;
      }
      value = value * 10 + (bytes[i] - '0');
    }
    return value;
  }
}
