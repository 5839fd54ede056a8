package dev.deltagate.engine.exchange;

import dev.deltagate.model.value.Row;

/** Where an operator's rows go. */
public interface RowOutput {
  void emit(Row row, long weight);

  /** One copy of {@code before} becomes {@code after}. */
  default void replace(Row before, Row after) {
    emit(after, 1);
    emit(before, -1);
  }

  /** Adds or retracts the fact that something cannot be computed for a row. */
  void fail(String message, Row row, long weight);

  /** Adds or retracts the fact that the whole output is unusable, even if errors are skipped. */
  void abort(String message, long weight);
}
