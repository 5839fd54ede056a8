package dev.deltagate.sql.function;

import static dev.deltagate.sql.function.TypeRules.ANY;

import dev.deltagate.model.value.Json;
import dev.deltagate.model.value.SqlType;
import dev.deltagate.model.value.Value;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Turns JSON objects into rows with the columns that a query declares for them. */
public final class JsonRecords {
  /** The function that gives an array of rows from an array of objects. */
  public static final String FROM_ARRAY = "(records)";

  /** The function that gives an array of one row from an object. */
  public static final String FROM_OBJECT = "(record)";

  private JsonRecords() {}

  /** Whether a column of the type can be filled from JSON. */
  public static boolean canFill(SqlType type) {
    return type.element() == null && Casts.isReadable(type);
  }

  static void declare(String name, Overloads out) {
    if (name.equals(FROM_ARRAY)) {
      out.of(ANY)
          .returns(
              ANY,
              in ->
                  Value.Array.of(
                      JsonFunctions.parts(in.text(0), "array").stream()
                          .map(item -> row(in, item.text()))
                          .toList()))
          .mayRaise();
    } else if (name.equals(FROM_OBJECT)) {
      out.of(ANY)
          .returns(ANY, in -> Value.Array.of(List.of(row(in, in.isNull(0) ? "{}" : in.text(0)))))
          .with(Routine.Trait.MAY_RAISE, Routine.Trait.CALLED_ON_NULL);
    }
  }

  private static Value row(Arguments in, String object) {
    SqlType type = in.result().elementType();
    Map<String, String> members = new HashMap<>();
    JsonFunctions.parts(object, "object")
        .forEach(member -> members.put(member.key(), member.text()));
    List<Value> fields = new ArrayList<>();
    for (SqlType field : type.fields()) {
      String member = members.getOrDefault(type.labels().get(fields.size()), "null");
      Value text = JsonOperators.found(member, true);
      // PostgreSQL decodes a string and quotes it again, so even json loses needless escapes.
      String json = member.startsWith("\"") ? new Json.Text(text.asString()).toString() : member;
      fields.add(
          text == Value.NULL ? text : Casts.parse(field, field.isJson() ? json : text.asString()));
    }
    return new Value.Composite(fields);
  }
}
