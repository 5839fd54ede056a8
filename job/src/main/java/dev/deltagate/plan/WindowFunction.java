package dev.deltagate.plan;

import dev.deltagate.model.value.SqlType;
import java.io.Serializable;

/** What a window computes from each row's frame. */
public sealed interface WindowFunction extends Serializable {
  SqlType type();

  WindowFrame frame();

  /** Whether the result can depend on the order among rows that tie in the window's order. */
  boolean dependsOnTies();

  /** An aggregate of the frame's rows, which a collecting function gets in the window's order. */
  record Aggregate(AggregateFunction function, WindowFrame frame) implements WindowFunction {
    @Override
    public SqlType type() {
      return function.type();
    }

    @Override
    public boolean dependsOnTies() {
      return function instanceof AggregateFunction.Collecting || !frame.isSharedByPeers();
    }
  }

  /**
   * The argument in one row of the frame, or NULL if there is no such row.
   *
   * @param place counted from 1, or {@link #LAST}
   */
  record Pick(SqlType type, long place, WindowFrame frame) implements WindowFunction {
    public static final long LAST = -1;

    @Override
    public boolean dependsOnTies() {
      return true;
    }
  }
}
