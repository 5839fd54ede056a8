package dev.deltagate.plan;

import dev.deltagate.model.value.Row;
import dev.deltagate.model.value.SqlType;
import dev.deltagate.model.value.Value;
import java.io.Serializable;
import java.util.List;

/**
 * An aggregate, in one of the three shapes that the engine can keep. Each is given the row of its
 * arguments, and may throw {@link DataException} only when asked for its result.
 */
public sealed interface AggregateFunction extends Serializable {
  SqlType type();

  /** Whether rows whose first argument is NULL are left out. */
  boolean skipsNulls();

  /** Keeps a small summary from which a row can be taken out again: count, sum, avg. */
  non-sealed interface Running extends AggregateFunction {
    /** The summary of no rows. */
    Row empty();

    /** The summary after {@code weight} more copies, or fewer if it is negative. */
    Row add(Row summary, Row arguments, long weight);

    Value result(Row summary);
  }

  /** Is as large as its group, and is computed from all of it: string_agg, jsonb_agg. */
  non-sealed interface Collecting extends AggregateFunction {
    /** The result for these rows, in order and one for each copy; there may be none. */
    Value result(List<Row> arguments);
  }

  /** The least or greatest argument, or NULL if there is none. */
  record Extreme(SqlType type, boolean greatest) implements AggregateFunction {
    @Override
    public boolean skipsNulls() {
      return true;
    }

    @Override
    public String toString() {
      return greatest ? "max" : "min";
    }
  }
}
