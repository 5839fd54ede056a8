package dev.deltagate.sql.function;

import static dev.deltagate.model.value.SqlType.INT4;
import static dev.deltagate.model.value.SqlType.JSON;
import static dev.deltagate.model.value.SqlType.JSONB;
import static dev.deltagate.model.value.SqlType.TEXT;
import static dev.deltagate.sql.function.TypeRules.ANY;

import dev.deltagate.model.value.DataException;
import dev.deltagate.model.value.Json;
import dev.deltagate.model.value.JsonReader;
import dev.deltagate.model.value.SqlType;
import dev.deltagate.model.value.Value;
import dev.deltagate.model.value.ValueJson;
import dev.deltagate.model.value.ValueText;
import dev.deltagate.sql.function.Routine.Trait;
import java.util.Iterator;
import java.util.List;
import java.util.StringJoiner;

/**
 * Functions that make and inspect json and jsonb. A json value is its text, so the builders must
 * put spaces exactly where PostgreSQL does.
 */
public final class JsonFunctions {
  private JsonFunctions() {}

  static void declare(String name, Overloads out) {
    SqlType type = typeOfFunction(name);
    switch (name) {
      case "to_jsonb" ->
          out.of(ANY).returns(JSONB, in -> value(ValueJson.toJsonb(in.type(0), in.get(0))));
      case "to_json", "row_to_json", "array_to_json" ->
          out.of(ANY).returns(JSON, in -> Value.of(toJson(in.type(0), in.get(0))));
      case "json_build_array", "jsonb_build_array" ->
          out.of(ANY)
              .returns(type, JsonFunctions::buildArray)
              .with(Trait.VARIADIC, Trait.CALLED_ON_NULL)
              .optional(1);
      case "json_build_object", "jsonb_build_object" ->
          out.of(ANY)
              .returns(type, JsonFunctions::buildObject)
              .with(Trait.VARIADIC, Trait.CALLED_ON_NULL)
              .optional(1);
      case "json_typeof", "jsonb_typeof" ->
          out.of(type).returns(TEXT, in -> Value.of(typeOf(in.text(0))));
      case "json_array_length", "jsonb_array_length" ->
          out.of(type).returns(INT4, in -> Value.of(parts(in.text(0), "array").size())).mayRaise();
      case "jsonb_strip_nulls" -> out.of(JSONB).returns(JSONB, in -> value(stripNulls(in.json(0))));
      default -> {}
    }
  }

  static SqlType typeOfFunction(String name) {
    return name.startsWith("jsonb") ? JSONB : JSON;
  }

  static Value value(Json json) {
    return Value.of(json.toString());
  }

  static String typeOf(String json) {
    return switch (JsonReader.opening(json)) {
      case '{' -> "object";
      case '[' -> "array";
      case '"' -> "string";
      case 't', 'f' -> "boolean";
      case 'n' -> "null";
      default -> "number";
    };
  }

  /** The parts of what must be an array or an object. */
  static List<JsonReader.Part> parts(String json, String expected) {
    if (!typeOf(json).equals(expected)) {
      throw new DataException("expected a JSON " + expected + ", but found a JSON " + typeOf(json));
    }
    return JsonReader.parts(json);
  }

  /** What {@code to_json} gives, except that NULL becomes JSON's null. */
  public static String toJson(SqlType type, Value value) {
    if (value instanceof Value.Text text && type.isJson()) {
      return text.value();
    } else if (value instanceof Value.Real real && Double.isFinite(real.value())) {
      return ValueText.format(type, value);
    } else if (value instanceof Value.Array array) {
      return level(type.elementType(), array.lengths(), array.elements().iterator());
    } else if (value instanceof Value.Composite row) {
      StringJoiner out = new StringJoiner(",", "{", "}");
      for (int i = 0; i < row.fields().size(); i++) {
        out.add(
            new Json.Text(type.labels().get(i))
                + ":"
                + toJson(type.fields().get(i), row.fields().get(i)));
      }
      return out.toString();
    }
    return ValueJson.toJsonb(type, value).toString();
  }

  private static String level(SqlType element, List<Integer> lengths, Iterator<Value> values) {
    StringJoiner out = new StringJoiner(",", "[", "]");
    for (int i = 0; !lengths.isEmpty() && i < lengths.get(0); i++) {
      out.add(
          lengths.size() > 1
              ? level(element, lengths.subList(1, lengths.size()), values)
              : toJson(element, values.next()));
    }
    return out.toString();
  }

  /** One member of a json object, as the builders space it. */
  public static String member(SqlType keyType, Value key, SqlType type, Value value) {
    boolean container =
        key instanceof Value.Array || key instanceof Value.Composite || keyType.isJson();
    if (key == Value.NULL || container) {
      throw new DataException("the key of a JSON object must be a scalar that is not null");
    }
    String spelled = toJson(keyType, key);
    return (spelled.startsWith("\"") ? spelled : '"' + spelled + '"') + " : " + toJson(type, value);
  }

  /** The json itself, or the jsonb that it spells. */
  public static Value as(SqlType type, String json) {
    return type.equals(JSONB) ? value(JsonReader.parse(json)) : Value.of(json);
  }

  private static Value buildArray(Arguments in) {
    StringJoiner out = new StringJoiner(", ", "[", "]");
    for (int i = 0; i < in.count(); i++) {
      out.add(toJson(in.type(i), in.get(i)));
    }
    return as(in.result(), out.toString());
  }

  private static Value buildObject(Arguments in) {
    if (in.count() % 2 != 0) {
      throw new DataException("argument list must have even number of elements");
    }
    StringJoiner out = new StringJoiner(", ", "{", "}");
    for (int i = 0; i < in.count(); i += 2) {
      out.add(member(in.type(i), in.get(i), in.type(i + 1), in.get(i + 1)));
    }
    return as(in.result(), out.toString());
  }

  private static Json stripNulls(Json json) {
    if (json instanceof Json.Members object) {
      object.members().values().removeIf(member -> stripNulls(member) == Json.Literal.NULL);
    } else if (json instanceof Json.Items array) {
      array.items().forEach(JsonFunctions::stripNulls);
    }
    return json;
  }
}
