package dev.deltagate.source.debezium;

import com.fasterxml.jackson.databind.JsonNode;
import dev.deltagate.model.catalog.Column;
import dev.deltagate.model.value.SqlType;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.source.debezium.input.DebeziumHints;
import dev.deltagate.source.debezium.input.DebeziumInput;
import dev.deltagate.source.debezium.input.Envelope;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import java.util.regex.Pattern;

/**
 * Refuses an undeclared column whose values suggest another type than the one that was assumed.
 *
 * <p>Debezium gives several PostgreSQL types the same schema. A plain string is assumed to be text,
 * but it may be a {@code char(n)}, or a numeric under {@code decimal.handling.mode=string}, and
 * those compare differently. So a string column that holds only numbers is refused, while a single
 * value such as {@code "abc"} proves that it is text.
 */
final class AmbiguousTypes {
  private static final Pattern DECIMAL =
      Pattern.compile("-?(0|[1-9]\\d*)(\\.\\d+)?|NAN|(POSI|NEGA)TIVE_INFINITY");

  private static final Set<String> RESPELLED = Set.of("varbit", "tstzrange", "tsrange", "timetz");
  private static final Set<String> CERTAIN = Set.of("text", "varchar", "name", "float4", "float8");

  private final DebeziumInput input;
  private final String collection;
  private final String decimals;

  /**
   * Pairs of a column and a suspicion, "padded" or "decimal", that one of its values has disproved.
   */
  private final Set<List<String>> cleared = new HashSet<>();

  AmbiguousTypes(DebeziumInput input, String collection, Encodings encodings) {
    this.input = input;
    this.collection = collection;
    this.decimals = encodings.decimals();
  }

  /** Checks one value of an undeclared column. */
  void require(Envelope event, Column column, JsonNode field, JsonNode value) throws IOException {
    if (value.isNull() || value.isBoolean() || value.isIntegralNumber()) {
      return;
    }
    String name = column.name();
    String propagated = ColumnTypes.sourceType(field);
    String source = propagated.startsWith("_") ? propagated.substring(1) : propagated;
    if (ColumnTypes.logical(field).endsWith("Vector")) {
      throw refusal(
          event,
          name,
          "is a vector, which PostgreSQL writes as text",
          "\"real[]\"",
          "to read it as an array");
    }
    JsonNode schema = value.isArray() ? field.path("items") : field;
    String primitive = schema.path("type").asText();
    String logical = ColumnTypes.logical(schema);
    if (source.equals("money")
        || (logical.equals("Decimal")
            && event.source().has("version")
            && !schema.path("parameters").has("connect.decimal.precision"))) {
      throw refusal(
          event,
          name,
          "is money, whose spelling Debezium drops",
          "\"numeric(19,2)\"",
          "to read it as a number");
    }
    if (RESPELLED.contains(source) && logical.isEmpty()) {
      throw refusal(
          event,
          name,
          "is a " + source + ", which Debezium may spell otherwise",
          "text",
          "to take Debezium's spelling");
    }
    if (!logical.isEmpty()) {
      return;
    }
    if (primitive.equals("bytes") && !source.isEmpty() && !source.equals("bytea")) {
      throw refusal(
          event,
          name,
          "is of the type " + source + ", which came as bytes",
          "bytea",
          "to read those bytes");
    }
    if (CERTAIN.contains(source)
        || (!source.isEmpty() && SqlType.named(source).equals(element(column.type())))) {
      return;
    }
    if (primitive.equals("double") && decimals.equals("double")) {
      throw refusal(
          event,
          name,
          "may be a numeric that has lost digits",
          "float8",
          "if it is a double precision");
    }
    if (primitive.equals("string")) {
      for (JsonNode item : items(value)) {
        if (item.isTextual()) {
          requireText(event, name, item.textValue());
        }
      }
    }
  }

  private void requireText(Envelope event, String column, String text) throws IOException {
    if (text.endsWith(" ")
        && !isCleared(column, "padded", other -> length(other) != length(text))) {
      throw refusal(
          event,
          column,
          "may be a char(n), whose padding does not count",
          "text",
          "or \"char(" + length(text) + ")\" if it is one");
    }
    if (decimals.equals("precise")
        || cleared.contains(List.of(column, "decimal"))
        || !DECIMAL.matcher(text).matches()) {
      return;
    }
    // Where the mode is not given, digits alone are far more often a code than a numeric.
    if (decimals.isEmpty() && (hasExactDecimal(event) || (isDigits(text) && !hasFraction(event)))) {
      return;
    }
    if (!isCleared(column, "decimal", other -> !DECIMAL.matcher(other).matches())) {
      throw refusal(
          event,
          column,
          "holds only numbers, and may be a numeric that came as a string",
          "numeric",
          "or text if it is text");
    }
  }

  private boolean isCleared(String column, String doubt, Predicate<String> onlyText)
      throws IOException {
    if (cleared.contains(List.of(column, doubt))) {
      return true;
    }
    boolean found =
        input.search(
            Set.of(collection),
            event ->
                event.operation() != 'u'
                    && items(event.payload().path("after").path(column)).stream()
                        .anyMatch(item -> item.isTextual() && onlyText.test(item.textValue())));
    if (found) {
      cleared.add(List.of(column, doubt));
    }
    return found;
  }

  private static boolean hasExactDecimal(Envelope event) {
    return TableDecoder.fields(event).values().stream()
        .anyMatch(field -> ColumnTypes.logical(field).endsWith("Decimal"));
  }

  private static boolean hasFraction(Envelope event) {
    return TableDecoder.image(event).properties().stream()
        .map(Map.Entry::getValue)
        .anyMatch(
            value ->
                value.isTextual()
                    && DECIMAL.matcher(value.textValue()).matches()
                    && !isDigits(value.textValue()));
  }

  private static boolean isDigits(String text) {
    return text.chars().allMatch(Character::isDigit);
  }

  private static int length(String text) {
    return text.codePointCount(0, text.length());
  }

  private static SqlType element(SqlType type) {
    return type.element() == null ? type : type.elementType();
  }

  private static List<JsonNode> items(JsonNode value) {
    List<JsonNode> items = new ArrayList<>();
    (value.isArray() ? value : List.of(value)).forEach(items::add);
    return items;
  }

  private DeltagateException refusal(
      Envelope event, String column, String what, String type, String when) {
    boolean array = !type.contains("[") && TableDecoder.image(event).path(column).isArray();
    return DeltagateException.failed(
        "column %s of the event at %s %s".formatted(column, event.where(), what),
        DebeziumHints.declare(
                collection, column, array ? '"' + type.replace("\"", "") + "[]\"" : type)
            + ", "
            + when);
  }
}
