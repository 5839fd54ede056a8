package dev.deltagate.sql.function;

import static dev.deltagate.model.value.SqlType.TEXT;
import static dev.deltagate.sql.function.TypeRules.ANY;

import dev.deltagate.model.value.SqlType;
import dev.deltagate.model.value.Value;
import dev.deltagate.model.value.ValueOrder;
import dev.deltagate.sql.collation.SortKeys;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.UnaryOperator;

/**
 * The compiler's functions for ordering under a collation. Each returns its first argument's type,
 * and treats every element of an array alike. Their names are part of plan fingerprints.
 *
 * <p>The second argument is a path to the string within a row, such as {@code 2.0} for the first
 * field of the third. It is empty for a value that is not a row.
 */
public final class SortKeyFunctions {
  /**
   * Given a value, a path and an order's description, puts a {@link SortKeys key} before the
   * string. Two results are equal exactly where the values are. A fourth argument, the version of
   * the server's collation, is there only to be in the fingerprint.
   */
  public static final String ADD = "(with sort key)";

  /** Given a value and a path, takes the key off again. */
  public static final String REMOVE = "(without sort key)";

  private SortKeyFunctions() {}

  static void declare(String name, Overloads out) {
    switch (name) {
      case ADD -> {
        LastCompiled<List<Integer>> paths = new LastCompiled<>();
        LastCompiled<SortKeys> keys = new LastCompiled<>();
        out.of(ANY, TEXT, TEXT, TEXT)
            .returns(
                ANY,
                in ->
                    add(
                        keys.get(in.text(2), SortKeys::new),
                        in.type(0),
                        in.get(0),
                        paths.get(in.text(1), SortKeyFunctions::path)));
      }
      case REMOVE -> {
        LastCompiled<List<Integer>> paths = new LastCompiled<>();
        out.of(ANY, TEXT)
            .returns(
                ANY,
                in ->
                    map(
                        in.get(0),
                        paths.get(in.text(1), SortKeyFunctions::path),
                        SortKeys::withoutKey));
      }
      default -> {}
    }
  }

  private static List<Integer> path(String text) {
    return text.isEmpty()
        ? List.of()
        : Arrays.stream(text.split("\\.")).map(Integer::valueOf).toList();
  }

  private static Value add(SortKeys keys, SqlType whole, Value value, List<Integer> path) {
    SqlType type = element(whole);
    for (int field : path) {
      type = element(type.fields().get(field));
    }
    SqlType.Kind kind = type.kind();
    return map(value, path, text -> keys.of(compared(kind, text)) + text);
  }

  private static SqlType element(SqlType type) {
    return type.element() == null ? type : type.elementType();
  }

  private static String compared(SqlType.Kind kind, String text) {
    return switch (kind) {
      case BPCHAR -> ValueOrder.withoutPadding(text);
      case CITEXT -> ValueOrder.foldCase(text);
      default -> text;
    };
  }

  private static Value map(Value value, List<Integer> path, UnaryOperator<String> change) {
    if (value instanceof Value.Array array) {
      return new Value.Array(
          array.lengths(),
          array.lowerBounds(),
          array.elements().stream().map(element -> map(element, path, change)).toList());
    } else if (value instanceof Value.Composite row) {
      List<Value> fields = new ArrayList<>(row.fields());
      int field = path.get(0);
      fields.set(field, map(fields.get(field), path.subList(1, path.size()), change));
      return new Value.Composite(fields);
    }
    return value == Value.NULL ? value : Value.of(change.apply(value.asString()));
  }
}
