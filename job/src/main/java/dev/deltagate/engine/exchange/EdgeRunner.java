package dev.deltagate.engine.exchange;

import dev.deltagate.engine.dataflow.RowLabels;
import dev.deltagate.model.value.DataException;
import dev.deltagate.model.value.Row;
import dev.deltagate.plan.Expression;
import dev.deltagate.plan.Relation;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Runs rows through the filters and projections of one edge. The last output row is held back until
 * {@link #flush}, so that an update to a column which the edge drops cancels out here.
 */
final class EdgeRunner {
  private static final String OVERSIZED =
      "a value took more than a 32nd of the heap when it was read; shorten it, set on-error: skip,"
          + " or give the job a larger heap and a new snapshot";

  private final EdgeSteps.RowConsumer steps;
  private final EdgeSteps.RowConsumer end;
  private final ErrorPorts errors;
  private final RowLabels labels;
  private final Relation.@Nullable Unary firstStep;
  private @Nullable Row held;
  private long heldWeight;

  /** The row that is being run, with its key columns. */
  private Row origin = Row.EMPTY;

  /**
   * If one of a set-returning function's rows fails, the later ones are run only under {@code
   * skipsErrors}. Otherwise the result is held anyway, and stored state has gone without them.
   */
  EdgeRunner(
      List<Relation.Unary> steps,
      EdgeSteps.RowConsumer end,
      ErrorPorts errors,
      RowLabels labels,
      boolean skipsErrors) {
    this.steps =
        EdgeSteps.compile(
            steps,
            this::hold,
            next -> skipsErrors ? (row, weight) -> attempt(next, row, weight) : next);
    this.end = end;
    this.errors = errors;
    this.labels = labels;
    this.firstStep = steps.isEmpty() ? null : steps.get(0);
  }

  /** A test that a row must pass for this edge to do anything with it. */
  Optional<Expression.ColumnTest> firstTest() {
    return firstStep instanceof Relation.Filter filter
        ? filter.predicate().firstTest()
        : Optional.empty();
  }

  /** {@code whole} is the row with its key columns, by which an error names it. */
  void run(Row whole, Row row, long weight) {
    origin = whole;
    attempt(steps, row, weight);
    origin = Row.EMPTY;
  }

  /** Makes an error of a row with an oversized value, unless the first test leaves it out. */
  void failOversized(Row whole, Row row, long weight) {
    boolean mayPass =
        firstTest()
            .filter(test -> !row.isOversized(test.column()))
            .map(test -> test.values().contains(row.get(test.column())))
            .orElse(true);
    if (mayPass) {
      errors.add(OVERSIZED, labels.describe(whole), weight);
    }
  }

  private void attempt(EdgeSteps.RowConsumer next, Row row, long weight) {
    try {
      next.accept(row, weight);
    } catch (DataException e) {
      errors.add(String.valueOf(e.getMessage()), labels.describe(origin), weight);
    }
  }

  private void hold(Row row, long weight) {
    if (weight == -heldWeight && row.equals(held)) {
      held = null;
    } else {
      flush();
      held = row;
      heldWeight = weight;
    }
  }

  void flush() {
    Row row = held;
    held = null;
    if (row != null) {
      try {
        end.accept(row, heldWeight);
      } catch (DataException e) {
        errors.add(String.valueOf(e.getMessage()), "", heldWeight);
      }
    }
  }

  /** What the steps make of one row, without sending it. Null if they drop it or fail on it. */
  @Nullable Row preview(Row row) {
    try {
      steps.accept(row, 1);
      return held;
    } catch (DataException e) {
      return null;
    } finally {
      held = null;
    }
  }
}
