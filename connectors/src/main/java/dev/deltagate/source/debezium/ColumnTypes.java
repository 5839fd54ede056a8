package dev.deltagate.source.debezium;

import com.fasterxml.jackson.databind.JsonNode;
import dev.deltagate.model.catalog.Column;
import dev.deltagate.model.change.TableLayout;
import dev.deltagate.model.value.SqlType;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** Finds a column's type: from its SQL name in the pipeline file, or from Debezium's schema. */
final class ColumnTypes {
  private static final Pattern DECLARATION =
      Pattern.compile(
          "([a-z][a-z0-9 ]*?) *(?:\\( *(\\d{1,4}) *(?:, *(\\d{1,3}) *)?\\))?( with(?:out)? time zone)? *(\\[])?");

  private static final Map<String, String> ALIASES =
      pairs(
          """
          boolean=bool smallint=int2 int=int4 integer=int4 serial=int4 bigint=int8 bigserial=int8 decimal=numeric
          real=float4 double_precision=float8 char=bpchar character=bpchar character_varying=varchar
          """);

  /** Types that pass through as text. */
  private static final Set<String> OPAQUE =
      Set.of(
          "inet",
          "cidr",
          "macaddr",
          "xml",
          "ltree",
          "int4range",
          "int8range",
          "numrange",
          "daterange",
          "macaddr8",
          "tsvector",
          "hstore",
          "oid",
          "bit");

  private static final Pattern ENUM = Pattern.compile("(?is)enum *\\((.*)\\) *(\\[])?");
  private static final Pattern LABEL = Pattern.compile("\\G\\s*'((?:[^']|'')*)'\\s*(?:,|$)");

  /** Where {@code column.propagate.source.type} puts what it adds to a field's schema. */
  private static final String SOURCE_COLUMN = "__debezium.source.column.";

  /** Kafka Connect's primitive types, then the last word of Debezium's logical ones. */
  private static final Map<String, String> ENCODED =
      pairs(
          """
          boolean=bool int8=int2 int16=int2 int32=int4 int64=int8 float=float4 double=float8 string=text bytes=bytea
          Decimal=numeric VariableScaleDecimal=numeric Uuid=uuid Json=jsonb Date=date IsoDate=date
          Time=time MicroTime=time NanoTime=time IsoTime=time ZonedTimestamp=timestamptz
          Timestamp=timestamp MicroTimestamp=timestamp NanoTimestamp=timestamp IsoTimestamp=timestamp
          Interval=interval MicroDuration=interval
          """);

  private ColumnTypes() {}

  /** A column of a type written as in {@code CREATE TABLE}; empty if that is not understood. */
  static Optional<Column> declared(String name, String declaration) {
    Matcher labelled = ENUM.matcher(declaration.strip());
    if (labelled.matches()) {
      return enumOf(labelled.group(1))
          .map(type -> column(name, labelled.group(2) == null ? type : SqlType.arrayOf(type), -1));
    }
    Matcher parts = DECLARATION.matcher(declaration.strip().toLowerCase(Locale.ROOT));
    if (!parts.matches()) {
      return Optional.empty();
    }
    String word =
        parts.group(1).replace(' ', '_') + (" with time zone".equals(parts.group(4)) ? "tz" : "");
    SqlType type = SqlType.named(ALIASES.getOrDefault(word, word));
    if (type.kind() == SqlType.Kind.OTHER && !OPAQUE.contains(word)) {
      return Optional.empty();
    }
    int modifier = -1;
    if (parts.group(2) != null) {
      int size = Integer.parseInt(parts.group(2));
      modifier =
          switch (type.kind()) {
            case NUMERIC ->
                numericModifier(
                    size, parts.group(3) == null ? 0 : Integer.parseInt(parts.group(3)));
            case TEXT, BPCHAR -> size + 4;
            default -> size;
          };
    }
    return Optional.of(
        column(name, parts.group(5) == null ? type : SqlType.arrayOf(type), modifier));
  }

  /** The column that a field of an embedded schema describes. */
  static Column embedded(JsonNode field) {
    SqlType type = type(field);
    String source = sourceType(field);
    if (source.matches(
        "_?(numeric|bpchar|citext|bytea|json|hstore|oid|bit|inet|cidr|macaddr8?|(int[48]|num|date)range)")) {
      SqlType element = SqlType.named(source.replaceFirst("^_", ""));
      type = source.startsWith("_") ? SqlType.arrayOf(element) : element;
    }
    return column(field.path("field").asText(), type, -1);
  }

  /** The column that a state describes. */
  static Column stored(TableLayout.Field field) {
    return column(field.name(), stored(field.type()), -1);
  }

  /** Undoes {@link SqlType#toString} for the types that this source has. */
  private static SqlType stored(String type) {
    if (type.endsWith("[]")) {
      return SqlType.arrayOf(stored(type.substring(0, type.length() - 2)));
    }
    return type.startsWith("enum[")
        ? SqlType.enumOf(
            "enum", List.of(type.substring("enum[".length(), type.length() - 1).split(", ", -1)))
        : SqlType.named(type);
  }

  /** The column's {@code pg_type} name, or empty if the connector does not propagate it. */
  static String sourceType(JsonNode field) {
    String name = sourceFact(field, "type").asText();
    return name.substring(name.lastIndexOf('.') + 1).replace("\"", "").toLowerCase(Locale.ROOT);
  }

  /** The column's {@code length} or {@code scale}, if the connector propagates it. */
  static JsonNode sourceFact(JsonNode field, String fact) {
    return field.path("parameters").path(SOURCE_COLUMN + fact);
  }

  /** The last word of the name of a field's logical type, or empty. */
  static String logical(JsonNode field) {
    String name = field.path("name").asText();
    return name.substring(name.lastIndexOf('.') + 1);
  }

  /** Whether a field that is not an array can hold values of the type, in some handling mode. */
  static boolean fits(SqlType type, JsonNode field) {
    String primitive = field.path("type").asText();
    String logical = logical(field);
    SqlType.Kind kind = type.kind();
    if (primitive.equals("bytes") && logical.isEmpty()) {
      return kind
          == (field.path("parameters").has("scale") ? SqlType.Kind.NUMERIC : SqlType.Kind.BYTEA);
    }
    if (logical.equals("Bits")) {
      return type.name().matches("bit|Bits");
    }
    String encoded = ENCODED.get(logical);
    if (encoded == null
        || (primitive.equals("string")
            && kind == SqlType.Kind.TEXT
            && encoded.matches("uuid|jsonb"))) {
      return true;
    }
    return encoded.equals("jsonb")
        ? type.isJson() || type.name().equals("hstore")
        : encoded.equals(type.name());
  }

  private static Optional<SqlType> enumOf(String list) {
    List<String> labels = new ArrayList<>();
    Matcher label = LABEL.matcher(list);
    int end = -1;
    while (label.find()) {
      labels.add(label.group(1).replace("''", "'"));
      end = label.end();
    }
    return end == list.length() && Set.copyOf(labels).size() == labels.size()
        ? Optional.of(SqlType.enumOf("enum", labels))
        : Optional.empty();
  }

  static int scale(int modifier) {
    return (modifier - 4) & 0x7FF;
  }

  private static int numericModifier(int precision, int scale) {
    return (precision << 16 | scale) + 4;
  }

  private static SqlType type(JsonNode field) {
    String primitive = field.path("type").asText();
    String logical = logical(field);
    if (primitive.equals("array")) {
      return SqlType.arrayOf(type(field.path("items")));
    }
    if (primitive.equals("map")) {
      return SqlType.named("hstore");
    }
    if (logical.equals("Enum")) {
      return SqlType.enumOf(
          "enum", List.of(field.path("parameters").path("allowed").asText().split(",", -1)));
    }
    return SqlType.named(
        logical.isEmpty()
            ? ENCODED.getOrDefault(primitive, primitive)
            : ENCODED.getOrDefault(logical, logical));
  }

  private static Column column(String name, SqlType type, int modifier) {
    return new Column(name, 0, type, modifier, true, "", true, "");
  }

  private static Map<String, String> pairs(String text) {
    return Arrays.stream(text.strip().split("\\s+", -1))
        .map(pair -> pair.split("=", -1))
        .collect(Collectors.toUnmodifiableMap(pair -> pair[0], pair -> pair[1]));
  }
}
