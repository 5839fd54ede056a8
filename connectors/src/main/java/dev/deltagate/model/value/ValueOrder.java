package dev.deltagate.model.value;

import dev.deltagate.model.codec.ByteWriter;
import java.util.Arrays;
import java.util.Comparator;
import java.util.UUID;

/** SQL order and equality. Text goes by code point, as under the "C" collation. */
public final class ValueOrder {
  private ValueOrder() {}

  /** Compares values of a type that are not NULL, exactly as their {@link ValueKeys} do. */
  public static Comparator<Value> of(SqlType type) {
    return switch (type.kind()) {
      case INT2, INT4, INT8, DATE, TIME, TIMESTAMP, TIMESTAMPTZ ->
          (left, right) -> Long.compare(left.asLong(), right.asLong());
      case TEXT, UUID, OTHER -> (left, right) -> compareText(left.asString(), right.asString());
      case NUMERIC ->
          (left, right) ->
              left instanceof Value.Numeric first && right instanceof Value.Numeric second
                  ? first.value().compareTo(second.value())
                  : Arrays.compareUnsigned(key(type, left), key(type, right));
      case FLOAT4, FLOAT8 ->
          (left, right) -> Double.compare(left.asDouble() + 0.0, right.asDouble() + 0.0);
      default -> (left, right) -> Arrays.compareUnsigned(key(type, left), key(type, right));
    };
  }

  private static byte[] key(SqlType type, Value value) {
    ByteWriter out = new ByteWriter();
    ValueKeys.writeOrdered(type, value, false, false, out);
    return out.toArray();
  }

  /** Compares by code point, where {@link String#compareTo} would compare UTF-16 units. */
  public static int compareText(String left, String right) {
    int shared = Math.min(left.length(), right.length());
    for (int i = 0; i < shared; i++) {
      char first = left.charAt(i);
      char second = right.charAt(i);
      if (first != second) {
        boolean beyond = Character.isSurrogate(first);
        return beyond == Character.isSurrogate(second) ? first - second : beyond ? 1 : -1;
      }
    }
    return left.length() - right.length();
  }

  /** The text without the trailing spaces that a {@code char(n)} ignores. */
  public static String withoutPadding(String text) {
    int end = text.length();
    while (end > 0 && text.charAt(end - 1) == ' ') {
      end--;
    }
    return text.substring(0, end);
  }

  /** Lowers each code point on its own, which is how citext compares. */
  public static String foldCase(String text) {
    StringBuilder out = new StringBuilder(text.length());
    for (int i = 0; i < text.length(); i += Character.charCount(text.codePointAt(i))) {
      out.appendCodePoint(Character.toLowerCase(text.codePointAt(i)));
    }
    return out.toString();
  }
}
