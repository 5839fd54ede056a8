package dev.deltagate.sql.syntax;

import java.util.List;
import org.jspecify.annotations.Nullable;

/** An entry of FROM as it is written. */
public sealed interface From {
  int at();

  /** A table, view or CTE. {@code secondAt} is the offset of a qualified name's second part. */
  record Named(int at, List<String> parts, int secondAt, boolean only) implements From {}

  /** A subquery. */
  record Derived(int at, SelectStatement query, boolean lateral) implements From {}

  /** A function. */
  record FunctionCall(int at, Term.Call call, boolean ordinality, List<Declared> declared)
      implements From {}

  /** A column that the query declares for a function's rows. */
  record Declared(String name, TypeName type) {}

  /** An entry under a new name, perhaps with new names for its first columns. */
  record Aliased(int at, From input, String name, List<String> columns) implements From {}

  /** A join: on a condition, on like-named columns, or on nothing. */
  record Joined(
      int at,
      Kind kind,
      From left,
      From right,
      @Nullable Term on,
      List<String> using,
      boolean natural)
      implements From {
    /** Which sides keep their unmatched rows. */
    public enum Kind {
      INNER,
      LEFT,
      RIGHT,
      FULL
    }
  }
}
