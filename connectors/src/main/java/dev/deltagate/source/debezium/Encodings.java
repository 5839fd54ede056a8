package dev.deltagate.source.debezium;

import com.fasterxml.jackson.databind.JsonNode;
import dev.deltagate.value.DataException;
import dev.deltagate.value.Decimals;
import dev.deltagate.value.SqlType;
import dev.deltagate.value.Times;
import dev.deltagate.value.Value;
import dev.deltagate.value.ValueText;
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
 * @param textDecimals whether a numeric without a schema is plain digits, rather than base64
 * @param placeholder what stands for a TOAST value that an update left alone
 */
record Encodings(boolean textDecimals, String placeholder) implements Serializable {
  /** The infinite timestamps: as the JDBC driver has them, and as later versions of Debezium do. */
  private static final Set<Long> INFINITE =
      Set.of(
          9_223_372_036_825_200_000L, -9_223_372_036_832_400_000L, Long.MAX_VALUE, Long.MIN_VALUE);

  private static final Pattern PERIOD =
      Pattern.compile(
          "P(-?\\d+)Y(-?\\d+)M(-?\\d+)DT(-?\\d+)H(-?\\d+)M(-?\\d+(?:\\.\\d+)?(?:E-\\d)?)S");

  boolean isPlaceholder(SqlType type, JsonNode node) {
    byte[] bytes = placeholder.getBytes(StandardCharsets.UTF_8);
    if (node.isArray()) {
      return node.size() == 1
          ? isPlaceholder(type.elementType(), node.get(0))
              || node.get(0).asText().equals(UUID.nameUUIDFromBytes(bytes).toString())
          : node.size() == bytes.length
              && IntStream.range(0, bytes.length)
                  .allMatch(
                      i -> node.get(i).isIntegralNumber() && node.get(i).asLong() == bytes[i]);
    }
    return node.isTextual()
        && node.textValue()
            .equals(
                type.kind() == SqlType.Kind.BYTEA
                    ? Base64.getEncoder().encodeToString(bytes)
                    : placeholder);
  }

  /** Throws {@link DataException} if the node is no value of the type. */
  Value decode(SqlType type, int modifier, JsonNode schema, JsonNode node) {
    if (node.isNull()) {
      return Value.NULL;
    }
    try {
      return switch (type.kind()) {
        case NUMERIC -> numeric(modifier, schema, node);
        case BYTEA -> new Value.Bytes(Base64.getDecoder().decode(scalar(node)));
        case DATE ->
            node.isIntegralNumber()
                ? Value.of(Times.checkedDate(node.asLong()))
                : ValueText.parse(type, local(node));
        case TIME ->
            node.isIntegralNumber()
                ? Value.of(micros(modifier, schema, node))
                : ValueText.parse(type, local(node));
        case TIMESTAMP, TIMESTAMPTZ -> timestamp(type, modifier, schema, node);
        case INTERVAL -> interval(node);
        case ARRAY -> array(type, modifier, schema, node);
        case ENUM -> label(type, scalar(node));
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
    if (schema.path("type").asText().equals("double")) {
      throw new DataException("it has lost digits; set decimal.handling.mode to precise or string");
    }
    if (node.isNumber()
        || (schema.isMissingNode()
            ? textDecimals
            : schema.path("type").asText().equals("string"))) {
      return ValueText.parse(
          SqlType.NUMERIC, scalar(node).replace("POSITIVE_", "").replace("NEGATIVE_", "-"));
    }
    if (schema.isMissingNode() && modifier < 0) {
      throw new DataException(
          "its scale is unknown; declare it as numeric(precision, scale), or set decimals: string");
    }
    return unscaled(
        scalar(node), schema.path("parameters").path("scale").asInt(ColumnTypes.scale(modifier)));
  }

  private static Value unscaled(String base64, int scale) {
    return new Value.Numeric(
        Decimals.checked(
            new BigDecimal(new BigInteger(Base64.getDecoder().decode(base64)), scale)));
  }

  private static Value timestamp(SqlType type, int modifier, JsonNode schema, JsonNode node) {
    if (node.isIntegralNumber()) {
      if (INFINITE.contains(node.asLong())) {
        return Value.of(node.asLong() > 0 ? Times.INFINITY : Times.NEGATIVE_INFINITY);
      }
      return Value.of(Times.timestamp(0, micros(modifier, schema, node)));
    }
    if (scalar(node).endsWith("infinity")) {
      return ValueText.parse(type, scalar(node));
    }
    Instant instant = OffsetDateTime.parse(scalar(node)).toInstant();
    long seconds = instant.getEpochSecond();
    return Value.of(
        Times.timestamp(
            Math.floorDiv(seconds, 86_400),
            Math.floorMod(seconds, 86_400) * Times.SECOND + instant.getNano() / 1000));
  }

  /** By default Debezium counts milliseconds where the column's precision allows no more. */
  private static long micros(int precision, JsonNode schema, JsonNode node) {
    String name = schema.path("name").asText();
    long count = Long.parseLong(node.asText());
    if (name.contains(".Nano")) {
      return Math.floorDiv(count, 1000);
    }
    boolean millis =
        schema.isMissingNode() ? precision >= 0 && precision <= 3 : !name.contains(".Micro");
    return millis ? Math.multiplyExact(count, 1000) : count;
  }

  private static Value interval(JsonNode node) {
    Matcher parts = PERIOD.matcher(scalar(node));
    if (!parts.matches()) {
      throw new DataException("its months and days are lost; set interval.handling.mode=string");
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
    node.forEach(
        item -> elements.add(decode(type.elementType(), modifier, schema.path("items"), item)));
    return Value.Array.of(elements);
  }

  private static Value label(SqlType type, String label) {
    if (!type.labels().contains(label)) {
      throw new DataException("\"" + label + "\" is a new label; declare the column as text");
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
