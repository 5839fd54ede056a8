package dev.deltagate.plan;

import dev.deltagate.model.value.DataException;
import dev.deltagate.model.value.Row;
import dev.deltagate.model.value.SqlType;
import dev.deltagate.model.value.Value;
import java.io.Serializable;
import java.util.List;

/**
 * An aggregate function, of one of the three kinds that the engine can maintain. Each is given its
 * arguments as a row. It may throw {@link DataException} only when asked for its result, since the
 * bad row may be removed before then.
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

  /** Needs all rows of its group to compute a result: string_agg, jsonb_agg. */
  non-sealed interface Collecting extends AggregateFunction {
    /** The result for these rows, in order and one for each copy; there may be none. */
    Value result(List<Row> arguments);
  }

  /** A collecting function whose result is a piece of text for each row, and then an ending. */
  interface Concatenating extends Collecting {
    String piece(Row arguments, boolean first);

    String ending();

    @Override
    default Value result(List<Row> arguments) {
      StringBuilder text = new StringBuilder();
      for (int i = 0; i < arguments.size(); i++) {
        text.append(piece(arguments.get(i), i == 0));
      }
      return arguments.isEmpty() ? Value.NULL : Value.of(text + ending());
    }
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
