package dev.deltagate.source.debezium;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import dev.deltagate.model.value.DataException;
import dev.deltagate.model.value.Decimals;
import dev.deltagate.model.value.SqlType;
import dev.deltagate.model.value.Times;
import dev.deltagate.model.value.Value;
import dev.deltagate.model.value.ValueText;
import java.io.Serializable;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.math.RoundingMode;
import java.nio.charset.StandardCharsets;
import java.time.DateTimeException;
import java.time.Instant;
import java.time.OffsetDateTime;
import java.util.ArrayList;
import java.util.Base64;
import java.util.BitSet;
import java.util.HexFormat;
import java.util.List;
import java.util.Set;
import java.util.UUID;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

/**
 * Reads Debezium's spellings of values. A field's schema says which one is used; without a schema
 * it is Debezium's default for the column's type.
 *
 * <p>Each mode is the connector's, or empty if the pipeline file does not give it.
 *
 * @param decimals {@code decimal.handling.mode}
 * @param binary {@code binary.handling.mode}
 * @param times {@code time.precision.mode}
 * @param placeholder what stands for a TOAST value that an update left alone
 */
record Encodings(String decimals, String binary, String times, String placeholder)
    implements Serializable {
  /** The microseconds from 1970 to the year 10000. */
  private static final long YEAR_10000 = 253_402_300_800_000_000L;

  /** What Debezium makes of the rows of a text array with several dimensions. */
  private static final Pattern JAVA_ARRAY = Pattern.compile("\\[+L[\\w.]+;@\\p{XDigit}+");

  /** The infinite timestamps: as the JDBC driver has them, and as later versions of Debezium do. */
  private static final Set<Long> INFINITE =
      Set.of(
          9_223_372_036_825_200_000L, -9_223_372_036_832_400_000L, Long.MAX_VALUE, Long.MIN_VALUE);

  private static final Pattern PERIOD =
      Pattern.compile(
          "P(-?\\d+)Y(-?\\d+)M(-?\\d+)DT(-?\\d+)H(-?\\d+)M(-?\\d+(?:\\.\\d+)?(?:E-\\d)?)S");

  /** A value that no declaration can rescue, since the connector's mode has spoiled it. */
  static final class Unreadable extends RuntimeException {
    private static final long serialVersionUID = 1L;

    /** The connector's setting under which the value can be read. */
    final String setting;

    Unreadable(String message, String setting) {
      super(message);
      this.setting = setting;
    }
  }

  boolean isPlaceholder(SqlType type, JsonNode node) {
    byte[] bytes = placeholder.getBytes(StandardCharsets.UTF_8);
    if (node.isArray()) {
      return node.size() == 1
          ? isPlaceholder(type.element() == null ? type : type.elementType(), node.get(0))
              || node.get(0).asText().equals(UUID.nameUUIDFromBytes(bytes).toString())
          : node.size() == bytes.length
              && IntStream.range(0, bytes.length)
                  .allMatch(
                      i -> node.get(i).isIntegralNumber() && node.get(i).asLong() == bytes[i]);
    }
    if (node.isObject()) {
      return node.size() == 1 && node.path(placeholder).asText().equals(placeholder);
    }
    if (!node.isTextual()) {
      return false;
    }
    String text = node.textValue();
    if (type.kind() == SqlType.Kind.BYTEA) {
      return text.equals(placeholder)
          || text.equals(Base64.getEncoder().encodeToString(bytes))
          || text.equals(Base64.getUrlEncoder().encodeToString(bytes));
    }
    // An hstore that is written as JSON has the placeholder as its one key and value.
    return text.equals(placeholder)
        || (text.length() == 2 * placeholder.length() + 7
            && text.equals(
                JsonNodeFactory.instance.objectNode().put(placeholder, placeholder).toString()));
  }

  /** Throws {@link DataException} if the node is no value of the type. */
  Value decode(SqlType type, int modifier, JsonNode schema, JsonNode node) {
    if (node.isNull()) {
      return Value.NULL;
    }
    if (type.kind() != SqlType.Kind.ARRAY && !ColumnTypes.fits(type, schema)) {
      throw new DataException("its schema is not one of " + type.displayName());
    }
    if (ColumnTypes.logical(schema).startsWith("Structured")) {
      throw new Unreadable(
          "time.precision.mode=structured is not supported", "time.precision.mode=adaptive");
    }
    try {
      return switch (type.kind()) {
        case NUMERIC -> numeric(modifier, schema, node);
        case BYTEA -> bytes(schema, scalar(node));
        case DATE ->
            node.isIntegralNumber()
                ? Value.of(Times.checkedDate(node.asLong()))
                : ValueText.parse(type, local(node));
        case TIME ->
            node.isIntegralNumber()
                ? time(micros(type, modifier, schema, node))
                : ValueText.parse(type, local(node));
        case TIMESTAMP, TIMESTAMPTZ -> timestamp(type, modifier, schema, node);
        case INTERVAL -> interval(node);
        case ARRAY -> array(type, modifier, schema, node);
        case ENUM -> label(type, scalar(node));
        case OTHER -> other(type, modifier, schema, node);
        default -> ValueText.parse(type, scalar(node));
      };
    } catch (IllegalArgumentException | ArithmeticException | DateTimeException e) {
      throw new DataException("it is not in Debezium's encoding of " + type.displayName());
    }
  }

  private Value numeric(int modifier, JsonNode schema, JsonNode node) {
    if (node.isObject()) {
      return unscaled(scalar(node.path("value")), Integer.parseInt(scalar(node.path("scale"))));
    }
    // Without a schema, a number is exact only if JsonConverter wrote it with the column's scale.
    if (schema.isMissingNode()
        ? node.isNumber()
            && (decimals.equals("double")
                || node.decimalValue().scale() != (modifier < 0 ? 0 : ColumnTypes.scale(modifier)))
        : schema.path("type").asText().equals("double")) {
      throw new Unreadable(
          "decimal.handling.mode=double loses digits", "decimal.handling.mode=string");
    }
    if (node.isNumber()
        || (schema.isMissingNode()
            ? decimals.equals("string")
            : schema.path("type").asText().equals("string"))) {
      return ValueText.parse(
          SqlType.NUMERIC, scalar(node).replace("POSITIVE_", "").replace("NEGATIVE_", "-"));
    }
    if (schema.isMissingNode() && modifier < 0) {
      throw new DataException(
          "its scale is unknown; declare it as numeric(precision, scale), or set decimals: string");
    }
    if (schema.isMissingNode()
        && decimals.isEmpty()
        && ColumnTypes.scale(modifier) == 0
        && scalar(node).matches("\\d+")) {
      throw new DataException(
          "it may be digits or base64; set the source's decimals to the connector's decimal.handling.mode");
    }
    return unscaled(
        scalar(node), schema.path("parameters").path("scale").asInt(ColumnTypes.scale(modifier)));
  }

  private static Value unscaled(String base64, int scale) {
    return new Value.Numeric(
        Decimals.checked(
            new BigDecimal(new BigInteger(Base64.getDecoder().decode(base64)), scale)));
  }

  private Value timestamp(SqlType type, int modifier, JsonNode schema, JsonNode node) {
    if (node.isIntegralNumber()) {
      if (INFINITE.contains(node.asLong())) {
        return Value.of(node.asLong() > 0 ? Times.INFINITY : Times.NEGATIVE_INFINITY);
      }
      long micros = micros(type, modifier, schema, node);
      if (schema.isMissingNode() && times.isEmpty() && micros >= YEAR_10000) {
        throw new DataException(
            "its unit is in doubt; set the source's times to the connector's time.precision.mode");
      }
      return Value.of(Times.timestamp(0, micros));
    }
    if (scalar(node).endsWith("infinity")) {
      return ValueText.parse(type, scalar(node));
    }
    Instant instant = OffsetDateTime.parse(scalar(node)).toInstant();
    long seconds = instant.getEpochSecond();
    if (INFINITE.contains(seconds * 1000)) {
      return Value.of(seconds > 0 ? Times.INFINITY : Times.NEGATIVE_INFINITY);
    }
    return Value.of(
        Times.timestamp(
            Math.floorDiv(seconds, 86_400),
            Math.floorMod(seconds, 86_400) * Times.SECOND + instant.getNano() / 1000));
  }

  private static Value time(long micros) {
    if (micros < 0 || micros > 24 * Times.HOUR) {
      throw new DataException(
          "it is no time of day; set the source's times to the connector's time.precision.mode");
    }
    return Value.of(micros);
  }

  /** By default Debezium counts milliseconds where the column's precision allows no more. */
  private long micros(SqlType type, int modifier, JsonNode schema, JsonNode node) {
    String name = schema.path("name").asText();
    long count = Long.parseLong(node.asText());
    int precision = modifier >= 0 ? modifier : ColumnTypes.sourceFact(schema, "scale").asInt(6);
    boolean bare = schema.isMissingNode();
    if (bare ? times.equals("nanoseconds") : name.contains(".Nano")) {
      return Math.floorDiv(count, 1000);
    }
    if (precision > 3 && (bare ? times.equals("connect") : name.startsWith("org.apache.kafka"))) {
      throw new Unreadable(
          "time.precision.mode=connect loses microseconds, unless the column is declared as "
              + type.name()
              + "(3) or coarser",
          "time.precision.mode=adaptive");
    }
    boolean alwaysMicros =
        times.equals("microseconds")
            || (times.equals("adaptive_time_microseconds") && type.kind() == SqlType.Kind.TIME);
    boolean millis = bare ? precision <= 3 && !alwaysMicros : !name.contains(".Micro");
    return millis ? Math.multiplyExact(count, 1000) : count;
  }

  private Value bytes(JsonNode schema, String text) {
    boolean asBytes = schema.path("type").asText().equals("bytes");
    if (!asBytes
        && binary.isEmpty()
        && text.matches("([0-9a-f]{2})++")
        && (!schema.isMissingNode() || text.length() > 4)) {
      throw new DataException(
          "it may be hex or base64; set the source's binary to the connector's binary.handling.mode");
    }
    return new Value.Bytes(
        !asBytes && binary.equals("hex")
            ? HexFormat.of().parseHex(text)
            : Base64.getDecoder().decode(text.replace('-', '+').replace('_', '/')));
  }

  /** The types that pass through as the text that PostgreSQL prints. */
  private static Value other(SqlType type, int modifier, JsonNode schema, JsonNode node) {
    return switch (type.name()) {
      case "hstore" -> Value.of(Hstores.text(node));
      case "bit" ->
          bits(modifier >= 0 ? modifier : schema.path("parameters").path("length").asInt(1), node);
      case "Bits" ->
          throw new DataException(
              "Debezium drops the length of a bit string; only a column declared as bit(n) can be read");
      case "ZonedTime" ->
          throw new DataException(
              "Debezium moves a timetz to UTC; only a column declared as text takes that spelling");
      default -> Value.of(scalar(node));
    };
  }

  /** One bit is a boolean. More are the bytes of a number, the lowest first. */
  private static Value bits(int length, JsonNode node) {
    BitSet bits =
        BitSet.valueOf(
            node.isBoolean()
                ? new byte[] {(byte) (node.asBoolean() ? 1 : 0)}
                : Base64.getDecoder().decode(scalar(node)));
    if (bits.length() > length) {
      throw new IllegalArgumentException();
    }
    StringBuilder text = new StringBuilder();
    for (int bit = length - 1; bit >= 0; bit--) {
      text.append(bits.get(bit) ? '1' : '0');
    }
    return Value.of(text.toString());
  }

  private static Value interval(JsonNode node) {
    Matcher parts = PERIOD.matcher(scalar(node));
    if (!parts.matches()) {
      throw new Unreadable(
          "interval.handling.mode=numeric loses its months and days",
          "interval.handling.mode=string");
    }
    return new Value.Interval(
        Math.toIntExact(12 * Long.parseLong(parts.group(1)) + Long.parseLong(parts.group(2))),
        Integer.parseInt(parts.group(3)),
        Long.parseLong(parts.group(4)) * Times.HOUR
            + Long.parseLong(parts.group(5)) * Times.MINUTE
            + new BigDecimal(parts.group(6))
                .movePointRight(6)
                .setScale(0, RoundingMode.HALF_EVEN)
                .longValueExact());
  }

  private Value array(SqlType type, int modifier, JsonNode schema, JsonNode node) {
    if (!node.isArray()) {
      throw new IllegalArgumentException();
    }
    List<Value> elements = new ArrayList<>();
    int precision =
        modifier < 0 && type.elementType().kind() != SqlType.Kind.NUMERIC
            ? ColumnTypes.sourceFact(schema, "scale").asInt(-1)
            : modifier;
    for (JsonNode item : node) {
      if (item.isTextual() && JAVA_ARRAY.matcher(item.textValue()).matches()) {
        throw new DataException("Debezium cannot write an array of several dimensions");
      }
      elements.add(decode(type.elementType(), precision, schema.path("items"), item));
    }
    return Value.Array.of(elements);
  }

  private static Value label(SqlType type, String label) {
    if (!type.labels().contains(label)) {
      throw new DataException(
          "\""
              + label
              + "\" is a new label; declare the column as \"enum('first', 'second')\", with all its labels in order");
    }
    return Value.of(label);
  }

  private static String local(JsonNode node) {
    return scalar(node).replaceFirst("Z$", "");
  }

  private static String scalar(JsonNode node) {
    if (!node.isValueNode()) {
      throw new IllegalArgumentException();
    }
    return node.asText();
  }
}
