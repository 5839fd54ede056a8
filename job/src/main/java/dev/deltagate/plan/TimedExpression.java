package dev.deltagate.plan;

import dev.deltagate.model.value.Row;
import dev.deltagate.model.value.SqlType;
import dev.deltagate.model.value.Value;
import java.io.Serializable;
import java.util.Set;

/**
 * A pure function of a row and the clock, which is a {@code timestamptz}'s number. Its {@code
 * toString} is hashed as an {@link Expression}'s is.
 */
public interface TimedExpression extends Serializable {
  /** The time of a change that never comes. */
  long NEVER = Long.MAX_VALUE;

  SqlType type();

  /** Prepares the expression for use by one thread. */
  Timer compile();

  Set<JvmTable> tables();

  /** A prepared expression. */
  interface Timer {
    /** Computes the value, or throws {@link dev.deltagate.model.value.DataException}. */
    Value evaluate(Row row, long clock);

    /** A later time, before which the value or error stays as it is. */
    long nextChange(Row row, long clock);
  }
}
