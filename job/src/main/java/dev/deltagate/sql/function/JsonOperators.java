package dev.deltagate.sql.function;

import static dev.deltagate.model.value.SqlType.BOOL;
import static dev.deltagate.model.value.SqlType.INT4;
import static dev.deltagate.model.value.SqlType.JSON;
import static dev.deltagate.model.value.SqlType.JSONB;
import static dev.deltagate.model.value.SqlType.TEXT;
import static dev.deltagate.sql.function.TypeRules.TEXT_ARRAY;

import dev.deltagate.model.value.DataException;
import dev.deltagate.model.value.Json;
import dev.deltagate.model.value.JsonReader;
import dev.deltagate.model.value.SqlType;
import dev.deltagate.model.value.Value;
import dev.deltagate.model.value.ValueText;
import dev.deltagate.sql.function.Routine.Trait;
import java.util.ArrayList;
import java.util.List;
import java.util.OptionalLong;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The operators of json and jsonb. Extraction returns a substring rather than building a tree. That
 * works for jsonb too, because any part of its normalized text is itself normalized.
 */
final class JsonOperators {
  static final List<SqlType> BOTH = List.of(JSON, JSONB);

  private JsonOperators() {}

  static void declare(String name, Overloads out) {
    switch (name) {
      case "->", "->>" -> {
        boolean text = name.equals("->>");
        for (SqlType type : BOTH) {
          out.of(type, TEXT)
              .returns(text ? TEXT : type, in -> found(member(in.text(0), in.text(1)), text));
          out.of(type, INT4)
              .returns(
                  text ? TEXT : type,
                  in ->
                      found(
                          item(
                              type.equals(JSONB) ? asArray(in.text(0)) : in.text(0), in.integer(1)),
                          text));
        }
      }
      case "#>", "#>>" ->
          BOTH.forEach(
              type ->
                  out.of(type, TEXT_ARRAY)
                      .returns(
                          name.equals("#>") ? type : TEXT,
                          in ->
                              found(
                                  follow(in.text(0), in.array(1).elements()), name.equals("#>>"))));
      case "json_extract_path",
          "json_extract_path_text",
          "jsonb_extract_path",
          "jsonb_extract_path_text" -> {
        SqlType type = JsonFunctions.typeOfFunction(name);
        boolean text = name.endsWith("text");
        out.of(type, TEXT)
            .returns(
                text ? TEXT : type,
                in -> found(follow(in.text(0), in.all().subList(1, in.count())), text))
            .with(Trait.VARIADIC);
      }
      case "@>" ->
          out.of(JSONB, JSONB).returns(BOOL, in -> Value.of(containsAtTop(in.json(0), in.json(1))));
      case "<@" ->
          out.of(JSONB, JSONB).returns(BOOL, in -> Value.of(containsAtTop(in.json(1), in.json(0))));
      case "?", "jsonb_exists" ->
          out.of(JSONB, TEXT).returns(BOOL, in -> Value.of(has(in.json(0), in.text(1))));
      case "?|", "?&" ->
          out.of(JSONB, TEXT_ARRAY)
              .returns(
                  BOOL,
                  in -> {
                    Json json = in.json(0);
                    Predicate<String> present = key -> has(json, key);
                    return Value.of(
                        name.equals("?|")
                            ? keys(in.array(1)).stream().anyMatch(present)
                            : keys(in.array(1)).stream().allMatch(present));
                  });
      case "||" ->
          out.of(JSONB, JSONB)
              .returns(JSONB, in -> JsonFunctions.value(concat(in.json(0), in.json(1))));
      case "-" -> {
        out.of(JSONB, TEXT)
            .returns(JSONB, in -> without(in.json(0), List.of(in.text(1))))
            .mayRaise();
        out.of(JSONB, TEXT_ARRAY)
            .returns(JSONB, in -> without(in.json(0), keys(in.array(1))))
            .mayRaise();
        out.of(JSONB, INT4).returns(JSONB, JsonOperators::withoutItem).mayRaise();
      }
      case "#-" -> out.of(JSONB, TEXT_ARRAY).returns(JSONB, in -> edit(in, null, false)).mayRaise();
      case "jsonb_set" ->
          out.of(JSONB, TEXT_ARRAY, JSONB, BOOL)
              .returns(
                  JSONB, in -> edit(in, in.json(2), in.isNull(3) || in.get(3) == Value.Bool.TRUE))
              .optional(1)
              .mayRaise();
      default -> {}
    }
  }

  /** A part as json, or as text: a string without its quotes, and JSON's null as NULL. */
  static Value found(@Nullable String part, boolean asText) {
    if (part == null || (asText && part.strip().equals("null"))) {
      return Value.NULL;
    }
    return Value.of(
        asText && JsonReader.opening(part) == '"'
            ? ((Json.Text) JsonReader.parse(part)).value()
            : part);
  }

  private static @Nullable String member(String json, String key) {
    String found = null;
    if (JsonReader.opening(json) == '{') {
      for (JsonReader.Part part : JsonReader.parts(json)) {
        found = part.key().equals(key) ? part.text() : found;
      }
    }
    return found;
  }

  private static @Nullable String item(String json, long index) {
    List<JsonReader.Part> parts =
        JsonReader.opening(json) == '[' ? JsonReader.parts(json) : List.of();
    long position = index < 0 ? parts.size() + index : index;
    return position >= 0 && position < parts.size() ? parts.get((int) position).text() : null;
  }

  /** PostgreSQL stores a jsonb scalar as an array of one, so {@code '7'::jsonb -> 0} is 7. */
  private static String asArray(String jsonb) {
    return jsonb.startsWith("[") || jsonb.startsWith("{") ? jsonb : "[" + jsonb + "]";
  }

  /**
   * The part at the end of a path. Json can repeat a key, and then the last member under which the
   * whole path exists wins: {@code {a,b}} finds 1 in <code>{"a": {"b": 1}, "a": {}}</code>.
   */
  private static @Nullable String follow(String json, List<Value> path) {
    List<String> reached = List.of(json.strip());
    for (Value step : path) {
      if (step == Value.NULL) {
        return null;
      }
      List<String> next = new ArrayList<>();
      for (String part : reached) {
        if (JsonReader.opening(part) == '{') {
          for (JsonReader.Part member : JsonReader.parts(part)) {
            if (member.key().equals(step.asString())) {
              next.add(member.text());
            }
          }
        } else if (JsonReader.opening(part) == '[') {
          String item = item(part, index(step.asString()).orElse(Long.MAX_VALUE));
          if (item != null) {
            next.add(item);
          }
        }
      }
      reached = next;
    }
    return reached.isEmpty() ? null : reached.get(reached.size() - 1);
  }

  /** A step as an array index. Unlike in a cast to integer, no space may follow the digits. */
  private static OptionalLong index(String step) {
    if (step.isEmpty() || !Character.isDigit(step.charAt(step.length() - 1))) {
      return OptionalLong.empty();
    }
    try {
      return OptionalLong.of(ValueText.parse(INT4, step).asLong());
    } catch (DataException notAnInteger) {
      return OptionalLong.empty();
    }
  }

  private static boolean containsAtTop(Json whole, Json part) {
    return contains(
        whole,
        whole instanceof Json.Items && isScalar(part) ? new Json.Items(List.of(part)) : part);
  }

  private static boolean contains(@Nullable Json whole, Json part) {
    if (whole instanceof Json.Members object && part instanceof Json.Members wanted) {
      return wanted.members().entrySet().stream()
          .allMatch(member -> contains(object.members().get(member.getKey()), member.getValue()));
    } else if (whole instanceof Json.Items array && part instanceof Json.Items wanted) {
      return wanted.items().stream()
          .allMatch(
              item -> array.items().stream().anyMatch(candidate -> contains(candidate, item)));
    }
    return (whole instanceof Json.Numeric left && part instanceof Json.Numeric right)
        ? left.value().compareTo(right.value()) == 0
        : part.equals(whole);
  }

  private static boolean has(Json json, String key) {
    return json instanceof Json.Members object
        ? object.members().containsKey(key)
        : items(json).contains(new Json.Text(key));
  }

  private static Json concat(Json left, Json right) {
    if (left instanceof Json.Members object && right instanceof Json.Members added) {
      object.members().putAll(added.members());
      return object;
    }
    return new Json.Items(Stream.concat(items(left).stream(), items(right).stream()).toList());
  }

  private static Value without(Json json, List<String> keys) {
    if (json instanceof Json.Members object) {
      keys.forEach(object.members()::remove);
    } else {
      items(container(json))
          .removeIf(item -> item instanceof Json.Text text && keys.contains(text.value()));
    }
    return JsonFunctions.value(json);
  }

  private static Value withoutItem(Arguments in) {
    if (!(in.json(0) instanceof Json.Items array)) {
      throw new DataException("cannot delete by index from jsonb that is not an array");
    }
    editItem(array.items(), in.integer(1), null, false);
    return JsonFunctions.value(array);
  }

  /** Replaces what a path leads to, or removes it if there is no replacement. */
  private static Value edit(Arguments in, @Nullable Json replacement, boolean create) {
    Json root = container(in.json(0));
    List<Value> path = in.array(1).elements();
    Json at = !create && items(root).isEmpty() ? null : root;
    for (int i = 0; i < path.size() && at != null; i++) {
      if (path.get(i) == Value.NULL) {
        throw new DataException("path element at position " + (i + 1) + " is null");
      }
      String step = path.get(i).asString();
      boolean last = i == path.size() - 1;
      if (at instanceof Json.Members object) {
        at = object.members().get(step);
        if (last && (create || at != null)) {
          object.members().compute(step, (key, old) -> replacement);
        }
      } else if (at instanceof Json.Items array) {
        long index =
            index(step)
                .orElseThrow(
                    () -> new DataException("path element is not an integer: \"" + step + '"'));
        long position = index < 0 ? index + array.items().size() : index;
        at =
            position >= 0 && position < array.items().size()
                ? array.items().get((int) position)
                : null;
        if (last) {
          editItem(array.items(), index, replacement, create);
        }
      } else {
        at = null;
      }
    }
    return JsonFunctions.value(root);
  }

  private static void editItem(
      List<Json> items, long index, @Nullable Json replacement, boolean create) {
    long position = index < 0 ? index + items.size() : index;
    boolean exists = position >= 0 && position < items.size();
    if (exists) {
      items.remove((int) position);
    }
    if (replacement != null && (exists || create)) {
      items.add((int) Math.max(0, Math.min(items.size(), position)), replacement);
    }
  }

  private static Json container(Json json) {
    if (isScalar(json)) {
      throw new DataException("cannot change a part of a jsonb scalar");
    }
    return json;
  }

  private static boolean isScalar(Json json) {
    return !(json instanceof Json.Items || json instanceof Json.Members);
  }

  private static List<Json> items(Json json) {
    return json instanceof Json.Items array ? array.items() : List.of(json);
  }

  private static List<String> keys(Value.Array array) {
    return array.elements().stream().filter(key -> key != Value.NULL).map(Value::asString).toList();
  }
}
