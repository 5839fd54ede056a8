package dev.deltagate.model.value;

import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.time.zone.ZoneOffsetTransition;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** The units and ranges of dates and timestamps, and their meaning in the calendar. */
public final class Times {
  public static final long SECOND = 1_000_000;
  public static final long MINUTE = 60 * SECOND;
  public static final long HOUR = 60 * MINUTE;
  public static final long DAY = 24 * HOUR;

  /** 2000-01-01, from which timestamps count, in days since 1970. */
  public static final long EPOCH_DAY = 10_957;

  public static final long INFINITY = Long.MAX_VALUE;
  public static final long NEGATIVE_INFINITY = Long.MIN_VALUE;
  public static final Value.Interval INFINITE_INTERVAL =
      new Value.Interval(Integer.MAX_VALUE, Integer.MAX_VALUE, Long.MAX_VALUE);
  public static final Value.Interval NEGATIVE_INFINITE_INTERVAL =
      new Value.Interval(Integer.MIN_VALUE, Integer.MIN_VALUE, Long.MIN_VALUE);

  private static final long FIRST_DAY = LocalDate.of(-4713, 11, 24).toEpochDay();
  private static final long LAST_DAY = LocalDate.of(5_874_897, 12, 31).toEpochDay();
  private static final long LAST_TIMESTAMP_DAY = LocalDate.of(294_276, 12, 31).toEpochDay();

  private Times() {}

  public static boolean isFinite(long dateOrTimestamp) {
    return dateOrTimestamp != INFINITY && dateOrTimestamp != NEGATIVE_INFINITY;
  }

  public static long checkedDate(long day) {
    if (day < FIRST_DAY || day > LAST_DAY) {
      throw new DataException("date out of range");
    }
    return day;
  }

  /** The timestamp that is {@code micros}, of any size or sign, after a day's start. */
  public static long timestamp(long day, long micros) {
    long whole = day + Math.floorDiv(micros, DAY);
    if (whole < FIRST_DAY || whole > LAST_TIMESTAMP_DAY) {
      throw new DataException("timestamp out of range");
    }
    return (whole - EPOCH_DAY) * DAY + Math.floorMod(micros, DAY);
  }

  /** A finite timestamp's day, counted from 1970. */
  public static long day(long timestamp) {
    return Math.floorDiv(timestamp, DAY) + EPOCH_DAY;
  }

  public static long timeOfDay(long timestamp) {
    return Math.floorMod(timestamp, DAY);
  }

  /** What the clocks of a zone show at an instant. */
  public static long toLocal(long instant, ZoneId zone) {
    Instant moment = Instant.ofEpochSecond(epochSecond(instant));
    return shift(instant, zone.getRules().getOffset(moment).getTotalSeconds());
  }

  /**
   * The instant at which a zone's clocks show a local time. If a change of offset skips or repeats
   * that time, it is the later of the two candidates, as in PostgreSQL.
   */
  public static long fromLocal(long local, ZoneId zone) {
    LocalDateTime shown = LocalDateTime.ofEpochSecond(epochSecond(local), 0, ZoneOffset.UTC);
    ZoneOffsetTransition change = zone.getRules().getTransition(shown);
    ZoneOffset offset;
    if (change == null) {
      offset = zone.getRules().getOffset(shown);
    } else {
      offset = change.isGap() ? change.getOffsetBefore() : change.getOffsetAfter();
    }
    return shift(local, -offset.getTotalSeconds());
  }

  /** The region of that name in any case, such as {@code Europe/Paris}, or UTC; else null. */
  public static @Nullable ZoneId region(String name) {
    String lower = name.toLowerCase(Locale.ROOT);
    return switch (lower) {
      case "utc", "gmt", "z", "zulu", "uct" -> ZoneOffset.UTC;
      default -> {
        String exact = Regions.BY_LOWER_CASE.get(lower);
        yield exact == null ? null : ZoneId.of(exact);
      }
    };
  }

  private static long shift(long timestamp, int seconds) {
    return timestamp(day(timestamp), timeOfDay(timestamp) + seconds * SECOND);
  }

  private static long epochSecond(long timestamp) {
    return Math.floorDiv(timestamp, SECOND) + EPOCH_DAY * (DAY / SECOND);
  }

  /** Names without a slash are left out: to PostgreSQL, CET is a fixed offset and not a region. */
  private static final class Regions {
    static final Map<String, String> BY_LOWER_CASE =
        ZoneId.getAvailableZoneIds().stream()
            .filter(name -> name.contains("/") && !name.startsWith("SystemV/"))
            .collect(Collectors.toMap(name -> name.toLowerCase(Locale.ROOT), name -> name));
  }
}
