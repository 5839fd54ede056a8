package dev.deltagate.model.catalog;

import dev.deltagate.model.value.Row;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Computes SQL expressions in a source's database. One thread may use it. */
public interface FunctionServer extends AutoCloseable {
  /**
   * What the server made of one row of arguments.
   *
   * @param text the value as the server prints it; null for NULL, and after an error
   * @param error the server's message, or null if there was none
   */
  record Answer(@Nullable String text, @Nullable String error) {}

  /** How an expression refers to the text of an argument, counted from 0. */
  static String argument(int index) {
    return "given.a" + index;
  }

  /**
   * Gives an answer for each row, in order. A row holds each argument as text or NULL.
   *
   * @throws java.io.UncheckedIOException if the server cannot answer now, and may later
   */
  List<Answer> compute(String expression, int arguments, List<Row> rows);

  @Override
  default void close() {}
}
