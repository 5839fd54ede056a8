package dev.deltagate.sink;

import dev.deltagate.model.delta.ResultSchema;
import dev.deltagate.model.value.Json;
import dev.deltagate.model.value.Row;
import dev.deltagate.model.value.ValueJson;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Spells a row's key so that two spellings are equal exactly when the keys are. That takes dropping
 * trailing zeros, since {@code 1.0} and {@code 1.00} are one key.
 */
public final class KeyJson {
  private KeyJson() {}

  /** The key's values, as a JSON array. */
  public static String of(ResultSchema schema, Row row) {
    List<Json> values = new ArrayList<>(schema.key().size());
    for (int column : schema.key()) {
      values.add(value(schema, row, column));
    }
    return new Json.Items(values).toString();
  }

  /**
   * One column as plain text, or null for NULL. A string has no quotes, unless the column is JSON,
   * where they tell {@code "1"} from {@code 1}.
   */
  public static @Nullable String text(ResultSchema schema, Row row, int column) {
    Json value = value(schema, row, column);
    if (value == Json.Literal.NULL) {
      return null;
    }
    return value instanceof Json.Text text && !schema.types().get(column).isJson()
        ? text.value()
        : value.toString();
  }

  private static Json value(ResultSchema schema, Row row, int column) {
    return normal(ValueJson.toJsonb(schema.types().get(column), row.get(column)));
  }

  private static Json normal(Json value) {
    if (value instanceof Json.Numeric number && number.value().scale() > 0) {
      return new Json.Numeric(number.value().stripTrailingZeros());
    }
    if (value instanceof Json.Items array) {
      return new Json.Items(array.items().stream().map(KeyJson::normal).toList());
    }
    if (value instanceof Json.Members object) {
      Json.Members copy = Json.Members.empty();
      object.members().forEach((name, member) -> copy.members().put(name, normal(member)));
      return copy;
    }
    return value;
  }
}
