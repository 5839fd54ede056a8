package dev.deltagate.api;

import dev.deltagate.model.delta.ResultSchema;
import dev.deltagate.model.value.Json;
import dev.deltagate.model.value.Row;
import dev.deltagate.model.value.SqlType;
import dev.deltagate.model.value.Times;
import dev.deltagate.model.value.Value;
import dev.deltagate.model.value.ValueJson;
import dev.deltagate.model.value.ValueText;
import dev.deltagate.problem.Spelling;
import java.math.BigDecimal;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.ZoneOffset;
import java.util.List;
import java.util.UUID;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * A row of a query's result, or its key. A getter returns null for SQL NULL, and throws {@link
 * IllegalArgumentException} if the column is unknown or its value does not fit the Java type, as
 * with a numeric NaN or an infinite timestamp. {@link #getString} reads every value.
 */
public final class ResultRow {
  private final ResultSchema schema;
  private final List<String> columns;
  private final boolean whole;
  private final Row row;

  ResultRow(ResultSchema schema, Row row) {
    this(schema, schema.names(), true, row);
  }

  private ResultRow(ResultSchema schema, List<String> columns, boolean whole, Row row) {
    this.schema = schema;
    this.columns = columns;
    this.whole = whole;
    this.row = row;
  }

  /** Some of its columns. */
  ResultRow only(List<String> shown) {
    return new ResultRow(schema, shown, false, row);
  }

  /** The column names, in the query's order. */
  public List<String> columns() {
    return columns;
  }

  /** Whether the column is NULL. */
  public boolean isNull(String column) {
    return row.isNull(index(column));
  }

  /** Any value, as PostgreSQL prints it. */
  public @Nullable String getString(String column) {
    int index = index(column);
    Value value = row.get(index);
    return value == Value.NULL ? null : ValueText.format(schema.types().get(index), value);
  }

  /** A boolean. */
  public @Nullable Boolean getBoolean(String column) {
    return get(
        column,
        "boolean",
        (type, value) -> value instanceof Value.Bool ? value == Value.Bool.TRUE : null);
  }

  /** A smallint, integer or bigint. */
  public @Nullable Long getLong(String column) {
    return get(column, "long", (type, value) -> type.isInteger() ? value.asLong() : null);
  }

  /** A numeric with every digit, or an integer. */
  public @Nullable BigDecimal getBigDecimal(String column) {
    return get(
        column,
        "BigDecimal",
        (type, value) ->
            value instanceof Value.Numeric number
                ? number.value()
                : type.isInteger() ? BigDecimal.valueOf(value.asLong()) : null);
  }

  /** A real or double precision. */
  public @Nullable Double getDouble(String column) {
    return get(
        column,
        "double",
        (type, value) -> value instanceof Value.Real number ? number.value() : null);
  }

  /** A timestamptz. */
  public @Nullable Instant getInstant(String column) {
    return get(
        column,
        "Instant",
        (type, value) ->
            isFinite(type, SqlType.Kind.TIMESTAMPTZ, value)
                ? dateTime(value).toInstant(ZoneOffset.UTC)
                : null);
  }

  /** A timestamp without time zone. */
  public @Nullable LocalDateTime getLocalDateTime(String column) {
    return get(
        column,
        "LocalDateTime",
        (type, value) -> isFinite(type, SqlType.Kind.TIMESTAMP, value) ? dateTime(value) : null);
  }

  /** A date. */
  public @Nullable LocalDate getLocalDate(String column) {
    return get(
        column,
        "LocalDate",
        (type, value) ->
            isFinite(type, SqlType.Kind.DATE, value) ? LocalDate.ofEpochDay(value.asLong()) : null);
  }

  /** A uuid. */
  public @Nullable UUID getUuid(String column) {
    return get(
        column,
        "UUID",
        (type, value) ->
            type.kind() == SqlType.Kind.UUID ? UUID.fromString(value.asString()) : null);
  }

  /** A bytea. */
  public byte @Nullable [] getBytes(String column) {
    return get(
        column,
        "byte[]",
        (type, value) -> value instanceof Value.Bytes bytes ? bytes.value() : null);
  }

  /** Any value, such as an array or a jsonb, as the JSON that records hold. */
  public String getJson(String column) {
    int index = index(column);
    return ValueJson.toJsonb(schema.types().get(index), row.get(index)).toString();
  }

  /** The whole row as a JSON object. */
  public String toJson() {
    return columns.stream()
        .map(column -> new Json.Text(column) + ": " + getJson(column))
        .collect(Collectors.joining(", ", "{", "}"));
  }

  private interface Conversion<T> {
    @Nullable T convert(SqlType type, Value value);
  }

  private <T> @Nullable T get(String column, String wanted, Conversion<T> conversion) {
    int index = index(column);
    if (row.isNull(index)) {
      return null;
    }
    SqlType type = schema.types().get(index);
    T converted = conversion.convert(type, row.get(index));
    if (converted == null) {
      throw new IllegalArgumentException(
          "column "
              + column
              + " holds the "
              + type.displayName()
              + " "
              + getString(column)
              + ", which is no "
              + wanted);
    }
    return converted;
  }

  private int index(String column) {
    int index = columns.indexOf(column);
    if (index < 0) {
      throw new IllegalArgumentException(
          "there is no column \"" + column + "\"; " + Spelling.suggest(column, columns));
    }
    return whole ? index : schema.names().indexOf(column);
  }

  private static boolean isFinite(SqlType type, SqlType.Kind kind, Value value) {
    return type.kind() == kind && Times.isFinite(value.asLong());
  }

  static LocalDateTime dateTime(Value value) {
    return LocalDate.ofEpochDay(Times.day(value.asLong()))
        .atTime(LocalTime.ofNanoOfDay(Times.timeOfDay(value.asLong()) * 1000));
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof ResultRow that && toJson().equals(that.toJson());
  }

  @Override
  public int hashCode() {
    return toJson().hashCode();
  }

  @Override
  public String toString() {
    return toJson();
  }
}
