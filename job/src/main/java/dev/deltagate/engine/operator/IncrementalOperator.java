package dev.deltagate.engine.operator;

import dev.deltagate.model.value.Row;

/** One stateful step of a query, for the keys that one worker owns. */
public interface IncrementalOperator {
  /** How many spaces an operator may use, from the one that it is given. */
  int SPACES = 8;

  void apply(int port, int bucket, byte[] key, Row row, long weight);

  /** Emits whatever it has put off. Called at each tick's end and before each checkpoint. */
  default void flush() {}

  /**
   * Does the work that it has put off in its stored state, which a checkpoint need not wait for.
   * Called after {@link #flush} at the end of each tick that gave it rows. It is also called at the
   * end of the first tick after a start, since that tick may have begun before the checkpoint.
   */
  default void endTick() {}
}
