package dev.deltagate.sql.function;

import static dev.deltagate.model.value.SqlType.TEXT;
import static dev.deltagate.sql.function.TypeRules.ANY;

import dev.deltagate.model.value.SqlType;
import dev.deltagate.model.value.Value;
import dev.deltagate.model.value.ValueOrder;
import dev.deltagate.sql.collation.SortKeys;
import java.util.function.UnaryOperator;

/**
 * The compiler's functions for ordering under a collation. Both take a string or an array of
 * strings, and return the same type. Their names are part of plan fingerprints.
 */
public final class SortKeyFunctions {
  /**
   * Given a value and an order's description, puts a {@link SortKeys key} before each string. Two
   * results are equal exactly where the values are.
   */
  public static final String ADD = "(with sort key)";

  /** Takes the keys off again. */
  public static final String REMOVE = "(without sort key)";

  private SortKeyFunctions() {}

  static void declare(String name, Overloads out) {
    switch (name) {
      case ADD -> {
        LastCompiled<SortKeys> keys = new LastCompiled<>();
        out.of(ANY, TEXT)
            .returns(ANY, in -> add(keys.get(in.text(1), SortKeys::new), in.type(0), in.get(0)));
      }
      case REMOVE -> out.of(ANY).returns(ANY, in -> map(in.get(0), SortKeys::withoutKey));
      default -> {}
    }
  }

  private static Value add(SortKeys keys, SqlType type, Value value) {
    SqlType.Kind kind = (type.element() == null ? type : type.elementType()).kind();
    return map(value, text -> keys.of(compared(kind, text)) + text);
  }

  private static String compared(SqlType.Kind kind, String text) {
    return switch (kind) {
      case BPCHAR -> ValueOrder.withoutPadding(text);
      case CITEXT -> ValueOrder.foldCase(text);
      default -> text;
    };
  }

  private static Value map(Value value, UnaryOperator<String> change) {
    if (value instanceof Value.Array array) {
      return new Value.Array(
          array.lengths(),
          array.lowerBounds(),
          array.elements().stream().map(element -> map(element, change)).toList());
    }
    return value == Value.NULL ? value : Value.of(change.apply(value.asString()));
  }
}
