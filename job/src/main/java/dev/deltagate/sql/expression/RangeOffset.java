package dev.deltagate.sql.expression;

import dev.deltagate.model.value.SqlType;
import dev.deltagate.model.value.Times;
import dev.deltagate.model.value.Value;
import dev.deltagate.model.value.ValueOrder;
import dev.deltagate.model.value.ValueText;
import dev.deltagate.plan.WindowFrame;
import dev.deltagate.sql.function.Intervals;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.time.LocalDate;
import org.jspecify.annotations.Nullable;

/**
 * The bound of a RANGE frame that is a distance from the current row's key, as PostgreSQL's {@code
 * in_range} functions have it. Nothing overflows here: a bound past the end of the key's type is
 * past every finite key. A time of day does not wrap around at midnight.
 *
 * @param offset finite and not negative, of the {@link #offsetType} of the key
 * @param descending whether the key is sorted downwards, so that the preceding keys are greater
 */
public record RangeOffset(SqlType key, Value offset, boolean preceding, boolean descending)
    implements WindowFrame.Range {
  /** Adding months can give the 28th to the 31st of a month the same day. */
  private static final int DAYS_MERGED_BY_MONTHS = 3;

  private static final long INFINITE_DAY = Long.MAX_VALUE / 4;

  /** The type of a distance between keys of this type, or null if they have none. */
  public static @Nullable SqlType offsetType(SqlType key) {
    return switch (key.kind()) {
      case INT2, INT4, INT8 -> SqlType.INT8;
      case NUMERIC -> SqlType.NUMERIC;
      case FLOAT4, FLOAT8 -> SqlType.FLOAT8;
      case DATE, TIME, TIMESTAMP, TIMESTAMPTZ, INTERVAL -> SqlType.INTERVAL;
      default -> null;
    };
  }

  public static boolean isFinite(Value offset) {
    if (offset instanceof Value.Interval span) {
      return Intervals.isFinite(span);
    }
    return offset instanceof Value.Real real
        ? Double.isFinite(real.value())
        : !(offset instanceof Value.NonFinite);
  }

  /** Whether a finite offset is negative. Its months and days do not count for a time of day. */
  public static boolean isNegative(SqlType key, Value offset) {
    if (offset instanceof Value.Interval span) {
      return key.kind() == SqlType.Kind.TIME ? span.micros() < 0 : length(span).signum() < 0;
    }
    return offset instanceof Value.Real real ? real.value() < 0 : decimal(offset).signum() < 0;
  }

  @Override
  public int compare(Value other, Value current) {
    return Integer.signum(
        switch (key.kind()) {
          case INT2, INT4, INT8 ->
              compareIntegers(other.asLong(), current.asLong(), offset.asLong());
          case TIME -> compareIntegers(other.asLong(), current.asLong(), span().micros());
          case FLOAT4, FLOAT8 ->
              Double.compare(
                  other.asDouble() + 0.0, current.asDouble() + sign() * offset.asDouble() + 0.0);
          case NUMERIC, INTERVAL ->
              isFinite(other) && isFinite(current)
                  ? compareExactly(decimal(other), decimal(current))
                  : ValueOrder.of(key).compare(other, current);
          default -> compareInstants(other, current);
        });
  }

  @Override
  public int reorderedDays() {
    boolean timestamp =
        key.kind() == SqlType.Kind.TIMESTAMP || key.kind() == SqlType.Kind.TIMESTAMPTZ;
    return timestamp && span().months() != 0 ? DAYS_MERGED_BY_MONTHS : 0;
  }

  @Override
  public long day(Value value) {
    long instant = value.asLong();
    if (!Times.isFinite(instant)) {
      return Long.signum(instant) * INFINITE_DAY;
    }
    return key.kind() == SqlType.Kind.DATE ? instant : Times.day(instant);
  }

  @Override
  public String describe() {
    SqlType type = offsetType(key);
    return ValueText.format(type == null ? key : type, offset)
        + (preceding ? " PRECEDING" : " FOLLOWING");
  }

  private int compareIntegers(long other, long current, long distance) {
    long moved = current + sign() * distance;
    boolean overflows = sign() > 0 ? moved < current : moved > current;
    return overflows ? -sign() : Long.compare(other, moved);
  }

  private int compareExactly(BigDecimal other, BigDecimal current) {
    return other.compareTo(
        sign() > 0 ? current.add(decimal(offset)) : current.subtract(decimal(offset)));
  }

  /** Adds the months first, then the days and the time, and compares the day and time of day. */
  private int compareInstants(Value other, Value current) {
    if (!Times.isFinite(other.asLong()) || !Times.isFinite(current.asLong())) {
      return Long.compare(other.asLong(), current.asLong());
    }
    Value.Interval span = span();
    long day = day(current);
    if (span.months() != 0) {
      day = LocalDate.ofEpochDay(day).plusMonths(sign() * (long) span.months()).toEpochDay();
    }
    long time = timeOfDay(current) + sign() * (span.micros() % Times.DAY);
    day += sign() * (span.days() + span.micros() / Times.DAY) + Math.floorDiv(time, Times.DAY);
    return day(other) != day
        ? Long.compare(day(other), day)
        : Long.compare(timeOfDay(other), Times.timeOfDay(time));
  }

  private long timeOfDay(Value value) {
    return key.kind() == SqlType.Kind.DATE ? 0 : Times.timeOfDay(value.asLong());
  }

  private int sign() {
    return preceding == descending ? 1 : -1;
  }

  private Value.Interval span() {
    return (Value.Interval) offset;
  }

  private static BigDecimal decimal(Value value) {
    if (value instanceof Value.Interval span) {
      return new BigDecimal(length(span));
    }
    return value instanceof Value.Numeric number
        ? number.value()
        : BigDecimal.valueOf(value.asLong());
  }

  /** The microseconds by which intervals are compared, with 30 days to the month. */
  private static BigInteger length(Value.Interval span) {
    return BigInteger.valueOf(span.months() * 30L + span.days())
        .multiply(BigInteger.valueOf(Times.DAY))
        .add(BigInteger.valueOf(span.micros()));
  }
}
