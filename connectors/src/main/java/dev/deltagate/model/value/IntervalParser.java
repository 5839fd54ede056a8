package dev.deltagate.model.value;

import java.util.Arrays;
import java.util.EnumSet;
import java.util.Locale;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Reads intervals: amounts with units, a clock time, {@code ago}, and ISO 8601 durations. */
final class IntervalParser {
  private static final int LONGEST = 200;
  private static final Pattern FIELD =
      Pattern.compile(
          "\\s*(?<sign>[-+])?(?:(?<hours>\\d+):(?<minutes>\\d\\d?)(?::(?<seconds>\\d\\d?)(?<micros>\\.\\d+)?)?(?=\\s|$)"
              + "|(?<years>\\d+)-(?<months>\\d\\d?)(?=\\s|$)"
              + "|(?<whole>\\d+)(?<fraction>\\.\\d+)?(?:\\s*(?<unit>[a-z]+))?(?=\\s|$))");
  private static final Pattern ISO_FIELD = Pattern.compile("(-?\\d+)(\\.\\d+)?([YMWDHS])");

  /** What an amount counts. Exactly one of the three sizes is not zero. */
  private enum Unit {
    MICROSECOND(0, 0, 1, "us usec usecs usecond useconds microsecond microseconds"),
    MILLISECOND(0, 0, 1000, "ms msec msecs msecond mseconds millisecond milliseconds"),
    SECOND(0, 0, Times.SECOND, "s sec secs second seconds"),
    MINUTE(0, 0, Times.MINUTE, "m min mins minute minutes"),
    HOUR(0, 0, Times.HOUR, "h hr hrs hour hours"),
    DAY(0, 1, 0, "d day days"),
    WEEK(0, 7, 0, "w week weeks"),
    MONTH(1, 0, 0, "mon mons month months"),
    YEAR(12, 0, 0, "y yr yrs year years"),
    DECADE(120, 0, 0, "dec decs decade decades"),
    CENTURY(1200, 0, 0, "c cent century centuries"),
    MILLENNIUM(12_000, 0, 0, "mil mils millennium millennia");

    final int months;
    final int days;
    final long micros;
    final String spellings;

    Unit(int months, int days, long micros, String spellings) {
      this.months = months;
      this.days = days;
      this.micros = micros;
      this.spellings = " " + spellings + " ";
    }
  }

  private final String text;
  private final Set<Unit> seen = EnumSet.noneOf(Unit.class);
  private boolean sawClock;
  private long months;
  private long days;
  private long micros;

  private IntervalParser(String text) {
    this.text = text;
  }

  static Value.Interval parse(String text) {
    try {
      return new IntervalParser(text).read();
    } catch (ArithmeticException | NumberFormatException overflow) {
      throw ValueText.outOfRange(SqlType.INTERVAL, text);
    }
  }

  private Value.Interval read() {
    require(text.length() <= LONGEST);
    String rest = ValueText.trim(text).toLowerCase(Locale.ROOT);
    if (rest.equals("infinity") || rest.equals("-infinity")) {
      return rest.startsWith("-") ? Times.NEGATIVE_INFINITE_INTERVAL : Times.INFINITE_INTERVAL;
    }
    boolean ago = rest.endsWith(" ago");
    if (text.startsWith("P")) {
      readIso();
    } else {
      readFields(rest.substring(rest.startsWith("@") ? 1 : 0, rest.length() - (ago ? 4 : 0)));
      require(!ago || !Character.isDigit(rest.charAt(rest.length() - 5)) || sawClock);
    }
    require(!seen.isEmpty());
    int sign = ago ? -1 : 1;
    return new Value.Interval(
        Math.toIntExact(sign * months),
        Math.toIntExact(sign * days),
        Math.multiplyExact(micros, sign));
  }

  private void readFields(String fields) {
    Matcher field = FIELD.matcher(fields);
    for (int at = 0; at < fields.length(); at = field.end()) {
      require(field.region(at, fields.length()).lookingAt());
      String sign = "-".equals(field.group("sign")) ? "-" : "";
      if (field.group("hours") != null) {
        readClock(field, sign.isEmpty() ? 1 : -1);
      } else if (field.group("years") != null) {
        int extra = Integer.parseInt(field.group("months"));
        require(extra < 12);
        long total =
            Math.addExact(Math.multiplyExact(Long.parseLong(field.group("years")), 12), extra);
        add(Unit.MONTH, sign + total, null);
      } else {
        add(
            unit(field.group("unit"), fields.substring(field.end())),
            sign + field.group("whole"),
            field.group("fraction"));
      }
    }
  }

  /**
   * A number without a unit is days before a clock time, as in "3 04:05", and seconds at the end.
   */
  private Unit unit(@Nullable String word, String following) {
    if (word == null) {
      Matcher next = FIELD.matcher(following);
      require(following.isEmpty() || (next.lookingAt() && next.group("hours") != null));
      return following.isEmpty() ? Unit.SECOND : Unit.DAY;
    }
    return Arrays.stream(Unit.values())
        .filter(unit -> unit.spellings.contains(" " + word + " "))
        .findAny()
        .orElseThrow(() -> ValueText.invalid(SqlType.INTERVAL, text));
  }

  private void readClock(Matcher field, int sign) {
    for (Unit unit : EnumSet.range(Unit.MICROSECOND, Unit.HOUR)) {
      require(seen.add(unit));
    }
    int minutes = Integer.parseInt(field.group("minutes"));
    int seconds = field.group("seconds") == null ? 0 : Integer.parseInt(field.group("seconds"));
    String fraction = field.group("micros");
    require(minutes < 60 && seconds <= 60);
    long rest = minutes * Times.MINUTE + seconds * Times.SECOND;
    rest += fraction == null ? 0 : (long) Math.rint(Double.parseDouble(fraction) * 1e6);
    long hours = Math.multiplyExact(Long.parseLong(field.group("hours")), sign * Times.HOUR);
    micros = Math.addExact(micros, Math.addExact(hours, sign * rest));
    sawClock = true;
  }

  private void readIso() {
    Matcher field = ISO_FIELD.matcher(text);
    boolean clock = false;
    for (int at = 1; at < text.length(); at = field.end()) {
      if (!clock && text.charAt(at) == 'T') {
        clock = true;
        at++;
      }
      require(field.region(at, text.length()).lookingAt());
      String letter = field.group(3).toLowerCase(Locale.ROOT);
      Unit unit = letter.equals("m") && !clock ? Unit.MONTH : unit(letter, "");
      require(clock == (unit.micros != 0));
      add(unit, field.group(1), field.group(2));
    }
  }

  private void add(Unit unit, String whole, @Nullable String decimals) {
    require(seen.add(unit) && (decimals == null || !sawClock));
    if (unit == Unit.SECOND && decimals != null) {
      require(seen.add(Unit.MILLISECOND) && seen.add(Unit.MICROSECOND));
    }
    long amount = Long.parseLong(whole);
    double fraction = decimals == null ? 0 : Double.parseDouble(decimals);
    fraction = whole.startsWith("-") ? -fraction : fraction;
    int calendarAmount = unit.micros == 0 ? Math.toIntExact(amount) : 0;
    months += Math.multiplyExact(calendarAmount, unit.months);
    days += Math.multiplyExact(calendarAmount, unit.days);
    micros = Math.addExact(micros, Math.multiplyExact(amount, unit.micros));
    if (unit.months > 1) {
      months += (long) Math.rint(fraction * (unit.months / 12.0) * 12);
    } else if (unit.micros == 0) {
      double extraDays = fraction * (unit == Unit.MONTH ? 30 : unit.days);
      days += (long) extraDays;
      addMicros(extraDays % 1 * Times.DAY);
    } else {
      addMicros(fraction * (double) unit.micros);
    }
  }

  private void addMicros(double amount) {
    double rest = amount % 1;
    micros = Math.addExact(micros, (long) amount + (rest > 0.5 ? 1 : rest < -0.5 ? -1 : 0));
  }

  private void require(boolean wellFormed) {
    if (!wellFormed) {
      throw ValueText.invalid(SqlType.INTERVAL, text);
    }
  }
}
