package dev.deltagate.model.cursor;

import dev.deltagate.problem.DeltagateException;
import java.util.Locale;
import java.util.OptionalLong;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Spells and orders log positions, which are unsigned 64-bit numbers held in a {@code long}. */
public final class Lsn {
  private static final Pattern SPELLING = Pattern.compile("([0-9A-Fa-f]{1,8})/([0-9A-Fa-f]{1,8})");

  private Lsn() {}

  /** Reads {@code 0/16B3748}, in either case; empty if the text is anything else. */
  public static OptionalLong tryParse(String text) {
    Matcher halves = SPELLING.matcher(text);
    return halves.matches()
        ? OptionalLong.of(
            Long.parseLong(halves.group(1), 16) << 32 | Long.parseLong(halves.group(2), 16))
        : OptionalLong.empty();
  }

  /** Reads a position that a server or a stored file gave. An unreadable one stops the job. */
  public static long parse(String text) {
    return tryParse(text)
        .orElseThrow(
            () ->
                DeltagateException.failed(
                    "\"" + text + "\" is not a log position", "a position looks like 0/16B3748"));
  }

  public static String format(long lsn) {
    return (Long.toHexString(lsn >>> 32) + "/" + Long.toHexString(lsn & 0xFFFFFFFFL))
        .toUpperCase(Locale.ROOT);
  }

  public static boolean isAfter(long lsn, long other) {
    return Long.compareUnsigned(lsn, other) > 0;
  }

  public static long max(long a, long b) {
    return isAfter(a, b) ? a : b;
  }

  public static long min(long a, long b) {
    return isAfter(a, b) ? b : a;
  }
}
