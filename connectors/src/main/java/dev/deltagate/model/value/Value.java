package dev.deltagate.model.value;

import java.io.Serializable;
import java.math.BigDecimal;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** One SQL value. {@link SqlType.Kind} says which variant holds each type; test {@code == NULL}. */
public sealed interface Value extends Serializable {
  @SuppressWarnings("ClassInitializationDeadlock") // Only this field names Null.
  Value NULL = Null.INSTANCE;

  static Value of(boolean value) {
    return value ? Bool.TRUE : Bool.FALSE;
  }

  static Value of(long value) {
    return new Int(value);
  }

  static Value of(String value) {
    return new Text(value);
  }

  /** The number in what must be an {@link Int}. */
  default long asLong() {
    return ((Int) this).value();
  }

  /** The number in what must be a {@link Real}. */
  default double asDouble() {
    return ((Real) this).value();
  }

  /** The string in what must be a {@link Text}. */
  default String asString() {
    return ((Text) this).value();
  }

  /** SQL NULL. */
  enum Null implements Value {
    INSTANCE
  }

  /** A boolean. */
  enum Bool implements Value {
    FALSE,
    TRUE
  }

  /** The numerics that are not numbers, in PostgreSQL's order. */
  enum NonFinite implements Value {
    NEGATIVE_INFINITY,
    POSITIVE_INFINITY,
    NAN
  }

  /** An integer, date, time or timestamp. */
  record Int(long value) implements Value {}

  /** A real or a double precision. */
  record Real(double value) implements Value {}

  /** A finite numeric, whose scale is its display scale and never negative. */
  record Numeric(BigDecimal value) implements Value {}

  /** A string, or the text form of a type that has no other. */
  record Text(String value) implements Value {}

  /** An interval, in PostgreSQL's three separate units. */
  record Interval(int months, int days, long micros) implements Value {}

  /** An array: elements in row-major order, and a length and lower bound for each dimension. */
  record Array(List<Integer> lengths, List<Integer> lowerBounds, List<Value> elements)
      implements Value {
    /** A one-dimensional array, or the empty one, which has no dimensions. */
    public static Array of(List<Value> elements) {
      return elements.isEmpty()
          ? new Array(List.of(), List.of(), List.of())
          : new Array(List.of(elements.size()), List.of(1), elements);
    }
  }

  /** A row value. */
  record Composite(List<Value> fields) implements Value {}

  /** A bytea. The array is never changed. */
  @SuppressWarnings("ArrayRecordComponent") // Compared and printed by content, below.
  record Bytes(byte[] value) implements Value {
    @Override
    public boolean equals(@Nullable Object other) {
      return other instanceof Bytes bytes && Arrays.equals(value, bytes.value);
    }

    @Override
    public int hashCode() {
      return Arrays.hashCode(value);
    }

    @Override
    public String toString() {
      return "\\x" + HexFormat.of().formatHex(value);
    }
  }
}
