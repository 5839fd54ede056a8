package dev.deltagate.operator;

import dev.deltagate.value.Row;

/** One stateful step of a query, for the keys that one worker owns. */
public interface Operator {
  /** How many spaces an operator may use, from the one that it is given. */
  int SPACES = 6;

  void apply(int port, int bucket, byte[] key, Row row, long weight);

  /** Emits whatever it has put off. Called at each tick's end and before each checkpoint. */
  default void settle() {}

  /** Where an operator's rows go. */
  interface Output {
    void emit(Row row, long weight);

    /** One copy of {@code before} becomes {@code after}. */
    default void replace(Row before, Row after) {
      emit(after, 1);
      emit(before, -1);
    }

    /** Adds or retracts the fact that something cannot be computed for a row. */
    void fail(String message, Row row, long weight);
  }
}
