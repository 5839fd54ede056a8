package dev.deltagate.sql.aggregate;

import static dev.deltagate.model.value.SqlType.INTERVAL;

import dev.deltagate.model.value.Row;
import dev.deltagate.model.value.SqlType;
import dev.deltagate.model.value.Times;
import dev.deltagate.model.value.Value;
import dev.deltagate.sql.function.Intervals;
import java.math.BigInteger;

/**
 * {@code sum} or {@code avg} of intervals. The summary is the count, the months, the days, the time
 * as hours and a rest so that it cannot overflow, and the count of infinite values.
 */
record IntervalSum(boolean mean) implements StrictAggregate {
  @Override
  public SqlType type() {
    return INTERVAL;
  }

  @Override
  public Row empty() {
    return Counters.zeros(6);
  }

  @Override
  public Row add(Row summary, Row arguments, long weight) {
    Value.Interval span = (Value.Interval) arguments.get(0);
    return Counters.add(
        summary,
        weight,
        weight * span.months(),
        weight * span.days(),
        weight * (span.micros() / Times.HOUR),
        weight * (span.micros() % Times.HOUR),
        Intervals.isFinite(span) ? 0 : weight);
  }

  @Override
  public Value result(Row summary, long count) {
    BigInteger micros =
        BigInteger.valueOf(Counters.get(summary, 3))
            .multiply(BigInteger.valueOf(Times.HOUR))
            .add(BigInteger.valueOf(Counters.get(summary, 4)));
    if (micros.bitLength() >= Long.SIZE || Counters.get(summary, 5) != 0) {
      throw Intervals.outOfRange();
    }
    Value.Interval sum =
        Intervals.of(Counters.get(summary, 1), Counters.get(summary, 2), micros.longValue());
    return mean ? Intervals.scale(sum, field -> field / (double) count) : sum;
  }

  @Override
  public String toString() {
    return mean ? "avg" : "sum";
  }
}
