package dev.deltagate.sql.expression;

import dev.deltagate.model.value.Row;
import dev.deltagate.model.value.SqlType;
import dev.deltagate.model.value.Value;
import dev.deltagate.plan.JvmTable;
import dev.deltagate.plan.TimedExpression;
import java.util.Set;

/**
 * An expression of the final plan that reads the clock.
 *
 * <p>Its next change is found by bisection: {@link ClockTerm} says whether the value is sure to
 * stay the same from now until some time.
 *
 * @param width how many columns the input row has
 */
public record ClockExpression(RowExpression expression, int width) implements TimedExpression {
  /** The year 6566. */
  private static final long HORIZON = 1L << 57;

  @Override
  public SqlType type() {
    return expression.type();
  }

  @Override
  public Set<JvmTable> tables() {
    return expression.tables();
  }

  /** Whether the value may differ each time that the clock moves. */
  public boolean isContinuous() {
    return !ClockTrend.changesInSteps(expression.scalar());
  }

  @Override
  public Timer compile() {
    ClockTerm root = new ClockTerm(expression.scalar(), width);
    return new Timer() {
      @Override
      public Value evaluate(Row row, long clock) {
        return root.evaluate(row.concat(Row.of(Value.of(clock))));
      }

      @Override
      public long nextChange(Row row, long clock) {
        root.start(row.concat(Row.of(Value.of(clock))), clock);
        if (clock >= HORIZON || root.isFixedUntil(HORIZON)) {
          return NEVER;
        }
        long fixed = clock;
        long doubtful = root.isFixedUntil(clock + 1) ? HORIZON : clock + 1;
        while (doubtful - fixed > 1) {
          long middle = fixed + (doubtful - fixed) / 2;
          if (root.isFixedUntil(middle)) {
            fixed = middle;
          } else {
            doubtful = middle;
          }
        }
        return doubtful;
      }
    };
  }

  @Override
  public String toString() {
    return expression.toString();
  }
}
