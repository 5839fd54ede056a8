package dev.deltagate.sql.expression;

import dev.deltagate.model.value.DataException;
import dev.deltagate.model.value.Row;
import dev.deltagate.model.value.SqlType;
import dev.deltagate.model.value.Times;
import dev.deltagate.model.value.Value;
import dev.deltagate.model.value.ValueOrder;
import dev.deltagate.plan.Expression;
import dev.deltagate.sql.expression.ScalarOperator.SpecialForm;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One part of an expression, which tells between what values it stays while the clock moves on to
 * some time. This is interval arithmetic: a function that is monotone in each operand has its
 * extremes where its operands have theirs. When in doubt it says that the value may change, which
 * only makes a row be looked at early.
 */
final class ClockTerm {
  /** What a term can be over a stretch of time. */
  private sealed interface Span {}

  private enum Whole implements Span {
    /** Its value or error stays what it is at the start. */
    FIXED,
    UNKNOWN
  }

  /** It is never NULL or an error, and stays within these values. */
  private record Between(Value low, Value high) implements Span {}

  private final Scalar scalar;
  private final boolean moves;
  private final ClockTrend trend;
  private final Expression.Evaluator whole;
  private final ClockTerm[] operands;

  /** The operation alone, over a row of its operands' values. */
  private final Expression.Evaluator operation;

  private final Comparator<Value> order;
  private final long unitMicros;

  /** Of a threshold: the operand whose range is watched. */
  private final int watched;

  private Row row = Row.EMPTY;
  private long clock;
  private boolean evaluated;
  private @Nullable Value atStart;

  /** Rows have the clock as a further column, after {@code width} others. */
  ClockTerm(Scalar scalar, int width) {
    this.scalar = scalar;
    this.moves = scalar.needsState();
    this.whole =
        Evaluators.compile(
            scalar.replace(
                part -> part.isClock() ? new Scalar.Variable(width, part.type(), null) : null));
    this.order = ValueOrder.of(scalar.type());
    boolean inner = moves && !scalar.isClock();
    this.trend = inner ? ClockTrend.of(scalar) : ClockTrend.ERRATIC;
    this.unitMicros = trend == ClockTrend.FIELDS ? ClockTrend.unitMicros(scalar) : 0;
    this.watched =
        IntStream.range(0, scalar.operands().size())
            .filter(i -> scalar.operands().get(i).needsState())
            .findFirst()
            .orElse(0);
    this.operands =
        inner
            ? parts(scalar).stream()
                .map(part -> new ClockTerm(part, width))
                .toArray(ClockTerm[]::new)
            : new ClockTerm[0];
    this.operation = inner ? Evaluators.compile(overColumns(scalar)) : whole;
  }

  /** A range counts as its two bounds. */
  private static List<Scalar> parts(Scalar scalar) {
    int range = ClockTrend.rangeIndex(scalar);
    if (range < 0) {
      return scalar.operands();
    }
    List<Scalar> parts = new ArrayList<>(scalar.operands());
    parts.add(Scalars.builtin("upper", parts.get(range)));
    parts.set(range, Scalars.builtin("lower", parts.get(range)));
    return parts;
  }

  private static Scalar overColumns(Scalar scalar) {
    List<Scalar> columns = new ArrayList<>();
    scalar
        .operands()
        .forEach(
            operand ->
                columns.add(
                    scalar.is(SpecialForm.IN) && !columns.isEmpty()
                        ? operand
                        : new Scalar.Variable(columns.size(), operand.type(), null)));
    return new Scalar.Operation(((Scalar.Operation) scalar).operator(), columns, scalar.type());
  }

  Value evaluate(Row timedRow) {
    return whole.evaluate(timedRow);
  }

  void start(Row timedRow, long time) {
    row = timedRow;
    clock = time;
    evaluated = false;
    for (ClockTerm operand : operands) {
      operand.start(timedRow, time);
    }
  }

  boolean isFixedUntil(long time) {
    return span(time) == Whole.FIXED;
  }

  /** The value at the start, or null if that is an error. */
  private @Nullable Value atStart() {
    if (!evaluated) {
      evaluated = true;
      atStart = attempt(whole, row);
    }
    return atStart;
  }

  private static @Nullable Value attempt(Expression.Evaluator evaluator, Row input) {
    try {
      return evaluator.evaluate(input);
    } catch (DataException e) {
      return null;
    }
  }

  private Span span(long until) {
    if (!moves) {
      return Whole.FIXED;
    } else if (operands.length == 0) {
      return new Between(Value.of(clock), Value.of(until));
    } else if (trend == ClockTrend.CHOICE) {
      return scalar.is(SpecialForm.CASE)
          ? branch(until)
          : scalar.is(SpecialForm.COALESCE) ? firstNotNull(until) : connective(until);
    }
    Value[] low = new Value[operands.length];
    Value[] high = new Value[operands.length];
    boolean fixed = true;
    for (int i = 0; i < operands.length; i++) {
      Span span = operands[i].span(until);
      if (span instanceof Between between) {
        low[i] = between.low;
        high[i] = between.high;
        fixed = false;
      } else if (span == Whole.UNKNOWN) {
        return span;
      } else {
        Value value = operands[i].atStart();
        if (value == null) {
          return Whole.FIXED;
        }
        low[i] = value;
        high[i] = value;
      }
    }
    return fixed ? Whole.FIXED : follow(low, high);
  }

  private Span follow(Value[] low, Value[] high) {
    return switch (trend) {
      case MONOTONE, STEPPED -> corners(low, high);
      case SHIFTED -> shifted(low, high);
      case TIME_OF_DAY ->
          within(Times.DAY, low[0], high[0], 0) ? corners(low, high) : Whole.UNKNOWN;
      case AGE ->
          low[1] == Value.NULL
                  || (within(Times.DAY, low[0], high[0], 0)
                      && within(
                          Times.DAY, low[0], high[0], Math.floorMod(low[1].asLong(), Times.DAY))
                      && (low[0].asLong() > low[1].asLong() || high[0].asLong() < low[1].asLong()))
              ? corners(low, high)
              : Whole.UNKNOWN;
      case FIELDS ->
          within(unitMicros, low[watched], high[watched], 0) ? Whole.FIXED : Whole.UNKNOWN;
      case THRESHOLD -> meetsNone(low, high) ? Whole.FIXED : Whole.UNKNOWN;
      case CHOICE, ERRATIC -> Whole.UNKNOWN;
    };
  }

  /** Whether no multiple of the unit, counted from the origin, lies between or at the two times. */
  private static boolean within(long unit, Value low, Value high, long origin) {
    return Math.floorDiv(low.asLong() - origin - (origin == 0 ? 0 : 1), unit)
        == Math.floorDiv(high.asLong() - origin, unit);
  }

  private boolean meetsNone(Value[] low, Value[] high) {
    if (low[watched] == Value.NULL) {
      return true;
    }
    Comparator<Value> values = operands[watched].order;
    for (int i = 0; i < operands.length; i++) {
      if (i != watched
          && low[i] != Value.NULL
          && values.compare(low[i], high[watched]) <= 0
          && values.compare(low[watched], high[i]) <= 0) {
        // An inequality that holds at the threshold may go on holding past it.
        return scalar instanceof Scalar.Operation comparison
            && comparison.operator() instanceof SpecialForm form
            && form.isOrdering()
            && corners(low, high) == Whole.FIXED;
      }
    }
    return true;
  }

  private Span corners(Value[] low, Value[] high) {
    List<Integer> moving =
        IntStream.range(0, low.length).filter(i -> !low[i].equals(high[i])).boxed().toList();
    if (moving.size() > 3) {
      return Whole.UNKNOWN;
    }
    Value[] corner = low.clone();
    List<Value> results = new ArrayList<>();
    for (int choice = 0; choice < 1 << moving.size(); choice++) {
      for (int bit = 0; bit < moving.size(); bit++) {
        int index = moving.get(bit);
        corner[index] = (choice >> bit & 1) == 0 ? low[index] : high[index];
      }
      Value result = attempt(operation, Row.of(corner));
      if (result == null) {
        return Whole.UNKNOWN;
      }
      results.add(result);
    }
    if (Collections.frequency(results, results.get(0)) == results.size()) {
      return Whole.FIXED;
    }
    return results.contains(Value.NULL) || results.stream().anyMatch(ClockTerm::isNotFinite)
        ? Whole.UNKNOWN
        : new Between(Collections.min(results, order), Collections.max(results, order));
  }

  private static boolean isNotFinite(Value value) {
    return value instanceof Value.NonFinite
        || (value instanceof Value.Real real && !Double.isFinite(real.value()));
  }

  /**
   * 30 March and 31 March less a month are both 28 February, and local time goes back in autumn.
   * Unless the stretch is short and shifted alike at both ends, a day is added on each side.
   */
  private Span shifted(Value[] low, Value[] high) {
    Span span = corners(low, high);
    boolean jumps =
        scalar.operands().get(0).type().kind() == SqlType.Kind.TEXT
            || Stream.of(low, high)
                .flatMap(Stream::of)
                .anyMatch(
                    value -> value instanceof Value.Interval interval && interval.months() != 0);
    Value start = atStart();
    if (!jumps
        || span == Whole.UNKNOWN
        || !(start instanceof Value.Int present)
        || !Times.isFinite(present.value())) {
      return span;
    } else if (!(low[watched] instanceof Value.Int from)
        || IntStream.range(0, low.length).anyMatch(i -> i != watched && !low[i].equals(high[i]))) {
      return Whole.UNKNOWN;
    } else {
      Between ends = span instanceof Between between ? between : new Between(present, present);
      long length = high[watched].asLong() - from.value();
      Value first = attempt(operation, Row.of(low));
      return length < Times.DAY
              && ends.low.equals(first)
              && ends.high.asLong() - ends.low.asLong() == length
          ? span
          : new Between(
              Value.of(ends.low.asLong() - Times.DAY), Value.of(ends.high.asLong() + Times.DAY));
    }
  }

  private Span connective(long until) {
    Span span = Whole.FIXED;
    for (ClockTerm operand : operands) {
      if (operand.span(until) != Whole.FIXED) {
        span = Whole.UNKNOWN;
        if (operand.scalar.mayRaise()) {
          return span;
        }
      } else if (operand.atStart() == null) {
        return span;
      } else if (scalar.is(SpecialForm.ALL_TRUE)
          ? operand.atStart() != Value.Bool.TRUE
          : Value.of(scalar.is(SpecialForm.OR)).equals(operand.atStart())) {
        return Whole.FIXED;
      }
    }
    return span;
  }

  private Span branch(long until) {
    for (int i = 0; i + 1 < operands.length; i += 2) {
      if (operands[i].span(until) != Whole.FIXED) {
        return Whole.UNKNOWN;
      } else if (operands[i].atStart() == null) {
        return Whole.FIXED;
      } else if (operands[i].atStart() == Value.Bool.TRUE) {
        return operands[i + 1].span(until);
      }
    }
    return operands[operands.length - 1].span(until);
  }

  private Span firstNotNull(long until) {
    for (ClockTerm operand : operands) {
      Span span = operand.span(until);
      if (span != Whole.FIXED || operand.atStart() != Value.NULL) {
        return span;
      }
    }
    return Whole.FIXED;
  }
}
