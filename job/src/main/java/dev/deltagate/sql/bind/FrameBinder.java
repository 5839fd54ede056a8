package dev.deltagate.sql.bind;

import static java.util.Objects.requireNonNull;

import dev.deltagate.model.value.SqlType;
import dev.deltagate.model.value.Value;
import dev.deltagate.plan.WindowFrame;
import dev.deltagate.sql.expression.RangeOffset;
import dev.deltagate.sql.expression.Scalar;
import dev.deltagate.sql.function.TypeRules;
import dev.deltagate.sql.syntax.Refusal;
import dev.deltagate.sql.syntax.Term;
import dev.deltagate.sql.syntax.Term.Frame.Unit;
import dev.deltagate.sql.syntax.Term.FrameBound.Place;
import java.util.List;

/** Binds the frame of a window that has the given order. */
record FrameBinder(QueryLevel level, List<SortExpression> order) {
  /** More rows than any partition has, and few enough that adding a row's place cannot overflow. */
  private static final long FARTHEST = Long.MAX_VALUE / 8;

  WindowFrame bind(int at, Term.Frame frame) {
    if (frame.unit() == Unit.GROUPS && order.isEmpty()) {
      throw new Refusal(at, "GROUPS mode requires an ORDER BY clause");
    }
    return new WindowFrame(
        bound(frame.unit(), frame.start()),
        bound(frame.unit(), frame.end()),
        WindowFrame.Exclusion.valueOf(frame.exclusion().name()));
  }

  private WindowFrame.Bound bound(Unit unit, Term.FrameBound bound) {
    if (bound.place() == Place.UNBOUNDED_PRECEDING || bound.place() == Place.UNBOUNDED_FOLLOWING) {
      return new WindowFrame.Unbounded();
    } else if (bound.place() == Place.CURRENT_ROW) {
      // Without an order, all rows are peers.
      return unit == Unit.ROWS
          ? new WindowFrame.Rows(0)
          : order.isEmpty() ? new WindowFrame.Unbounded() : new WindowFrame.Groups(0);
    }
    Term offset = requireNonNull(bound.offset());
    boolean preceding = bound.place() == Place.PRECEDING;
    if (unit == Unit.RANGE) {
      return range(offset, preceding);
    }
    long count = preceding ? -count(offset) : count(offset);
    return unit == Unit.ROWS ? new WindowFrame.Rows(count) : new WindowFrame.Groups(count);
  }

  private long count(Term offset) {
    int at = offset.at();
    Scalar given = level.bind(offset);
    long count =
        constant(
                at,
                TypeRules.isNumber(given.type())
                    ? Coercion.convert(at, given, SqlType.INT8)
                    : Coercion.require(at, given, SqlType.INT8))
            .asLong();
    if (count < 0) {
      throw negative(at);
    }
    return Math.min(count, FARTHEST);
  }

  private WindowFrame.Bound range(Term offset, boolean preceding) {
    int at = offset.at();
    if (order.size() != 1) {
      throw new Refusal(
          at, "RANGE with offset PRECEDING/FOLLOWING requires exactly one ORDER BY column");
    }
    SqlType key = order.get(0).value().type();
    SqlType type = RangeOffset.offsetType(key);
    if (type == null) {
      throw new Refusal(
          at,
          "RANGE with an offset is not supported for a sort key of type " + key.displayName(),
          "order by a number, date, time or interval, or use GROUPS");
    }
    Value distance = constant(at, Coercion.require(at, level.bind(offset), type));
    if (!RangeOffset.isFinite(distance)) {
      throw new Refusal(at, "a frame's offset must be finite", "write UNBOUNDED");
    } else if (RangeOffset.isNegative(key, distance)) {
      throw negative(at);
    }
    return new RangeOffset(key, distance, preceding, order.get(0).descending());
  }

  private static Value constant(int at, Scalar offset) {
    if (offset instanceof Scalar.Literal literal && literal.value() != Value.NULL) {
      return literal.value();
    }
    throw new Refusal(
        at,
        "a frame's offset must be a constant that is not NULL",
        "write the value, or a subquery over the range");
  }

  private static Refusal negative(int at) {
    return new Refusal(
        at, "a frame's offset must not be negative", "swap PRECEDING and FOLLOWING instead");
  }
}
