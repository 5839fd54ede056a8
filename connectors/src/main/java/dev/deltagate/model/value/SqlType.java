package dev.deltagate.model.value;

import static java.util.Objects.requireNonNull;

import java.io.Serializable;
import java.util.List;
import java.util.UUID;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * A PostgreSQL type. A domain is its base type.
 *
 * @param name the name in {@code pg_type}, such as {@code int4}, {@code _text} or {@code mood}
 * @param element an array's element type
 * @param labels an enum's labels in order, or a composite's field names
 * @param fields a composite's field types
 */
public record SqlType(
    Kind kind, String name, @Nullable SqlType element, List<String> labels, List<SqlType> fields)
    implements Serializable {

  /** The families of types, each with the {@link Value} that holds it. */
  public enum Kind {
    /** {@link Value.Bool}. */
    BOOL,
    /** {@link Value.Int}, as are the next two. */
    INT2,
    INT4,
    INT8,
    /** {@link Value.Numeric} or {@link Value.NonFinite}. */
    NUMERIC,
    /** {@link Value.Real}, as is the next. */
    FLOAT4,
    FLOAT8,
    /** {@link Value.Text}: text, varchar and name. */
    TEXT,
    /** {@link Value.Text} with its padding. */
    BPCHAR,
    /** {@link Value.Text}, compared without case. */
    CITEXT,
    /** {@link Value.Bytes}. */
    BYTEA,
    /** {@link Value.Text} in PostgreSQL's spelling. */
    UUID,
    /** {@link Value.Int}: days since 1970; the extreme longs are the infinities. */
    DATE,
    /** {@link Value.Int}: microseconds since midnight. */
    TIME,
    /** {@link Value.Int}: microseconds since 2000; the extreme longs are the infinities. */
    TIMESTAMP,
    /** As {@link #TIMESTAMP}, in UTC. */
    TIMESTAMPTZ,
    /** {@link Value.Interval}. */
    INTERVAL,
    /** {@link Value.Text} as it was written. */
    JSON,
    /** {@link Value.Text} as PostgreSQL prints it. */
    JSONB,
    /** {@link Value.Text}: the label. */
    ENUM,
    /** {@link Value.Array}. */
    ARRAY,
    /** {@link Value.Composite}. */
    COMPOSITE,
    /** {@link Value.Text} as PostgreSQL prints it: any other type, passed through. */
    OTHER
  }

  public static final SqlType BOOL = of(Kind.BOOL, "bool");
  public static final SqlType INT2 = of(Kind.INT2, "int2");
  public static final SqlType INT4 = of(Kind.INT4, "int4");
  public static final SqlType INT8 = of(Kind.INT8, "int8");
  public static final SqlType NUMERIC = of(Kind.NUMERIC, "numeric");
  public static final SqlType FLOAT4 = of(Kind.FLOAT4, "float4");
  public static final SqlType FLOAT8 = of(Kind.FLOAT8, "float8");
  public static final SqlType TEXT = of(Kind.TEXT, "text");
  public static final SqlType VARCHAR = of(Kind.TEXT, "varchar");
  public static final SqlType NAME = of(Kind.TEXT, "name");
  public static final SqlType BPCHAR = of(Kind.BPCHAR, "bpchar");
  public static final SqlType CITEXT = of(Kind.CITEXT, "citext");
  public static final SqlType BYTEA = of(Kind.BYTEA, "bytea");
  public static final SqlType UUID = of(Kind.UUID, "uuid");
  public static final SqlType DATE = of(Kind.DATE, "date");
  public static final SqlType TIME = of(Kind.TIME, "time");
  public static final SqlType TIMESTAMP = of(Kind.TIMESTAMP, "timestamp");
  public static final SqlType TIMESTAMPTZ = of(Kind.TIMESTAMPTZ, "timestamptz");
  public static final SqlType INTERVAL = of(Kind.INTERVAL, "interval");
  public static final SqlType JSON = of(Kind.JSON, "json");
  public static final SqlType JSONB = of(Kind.JSONB, "jsonb");

  private static final List<SqlType> KNOWN =
      List.of(
          BOOL,
          INT2,
          INT4,
          INT8,
          NUMERIC,
          FLOAT4,
          FLOAT8,
          TEXT,
          VARCHAR,
          NAME,
          BPCHAR,
          CITEXT,
          BYTEA,
          UUID,
          DATE,
          TIME,
          TIMESTAMP,
          TIMESTAMPTZ,
          INTERVAL,
          JSON,
          JSONB);

  public SqlType {
    labels = List.copyOf(labels);
    fields = List.copyOf(fields);
  }

  /** The base type of that {@code pg_type} name; an unknown one passes through as text. */
  public static SqlType named(String name) {
    return KNOWN.stream().filter(t -> t.name.equals(name)).findAny().orElse(of(Kind.OTHER, name));
  }

  public static SqlType arrayOf(SqlType element) {
    return new SqlType(Kind.ARRAY, "_" + element.name, element, List.of(), List.of());
  }

  public static SqlType enumOf(String name, List<String> labels) {
    return new SqlType(Kind.ENUM, name, null, labels, List.of());
  }

  public static SqlType compositeOf(String name, List<String> names, List<SqlType> fields) {
    return new SqlType(Kind.COMPOSITE, name, null, names, fields);
  }

  private static SqlType of(Kind kind, String name) {
    return new SqlType(kind, name, null, List.of(), List.of());
  }

  /** Whether equal values always have the same bytes in a {@link Row}, unlike 1.0 and 1.00. */
  public boolean hasOneSpelling() {
    return switch (kind) {
      case NUMERIC, FLOAT4, FLOAT8, BPCHAR, CITEXT, INTERVAL, JSON, JSONB, OTHER -> false;
      case ARRAY -> requireNonNull(element).hasOneSpelling();
      case COMPOSITE -> fields.stream().allMatch(SqlType::hasOneSpelling);
      default -> true;
    };
  }

  public boolean isInteger() {
    return kind == Kind.INT2 || kind == Kind.INT4 || kind == Kind.INT8;
  }

  /** Whether both are of one kind, or both are integers, or are arrays of such types. */
  public boolean isLike(SqlType other) {
    if (element != null && other.element != null) {
      return element.isLike(other.element);
    }
    return kind == other.kind || (isInteger() && other.isInteger());
  }

  public boolean isJson() {
    return kind == Kind.JSON || kind == Kind.JSONB;
  }

  /** Whether an integer type's range has the value. */
  public boolean holds(long value) {
    return kind == Kind.INT2 ? value == (short) value : kind != Kind.INT4 || value == (int) value;
  }

  /** The element type of what must be an array. */
  public SqlType elementType() {
    return requireNonNull(element, name);
  }

  /** The name that PostgreSQL's messages use. */
  public String displayName() {
    return switch (kind) {
      case BOOL -> "boolean";
      case INT2 -> "smallint";
      case INT4 -> "integer";
      case INT8 -> "bigint";
      case FLOAT4 -> "real";
      case FLOAT8 -> "double precision";
      case BPCHAR -> "character";
      case ARRAY -> elementType().displayName() + "[]";
      default -> name;
    };
  }

  /**
   * Whether this type has every value of the one whose {@link #toString} is {@code earlier}, and
   * stores it alike. That is the same type, perhaps from before labels were added to an enum in it,
   * a smaller integer, or {@code varchar} for {@code text}.
   */
  public boolean includes(String earlier) {
    return earlier.equals(toString())
        || narrower().stream().anyMatch(type -> type.name.equals(earlier))
        || earlier.matches(withOptionalLabels());
  }

  private List<SqlType> narrower() {
    return switch (kind) {
      case INT8 -> List.of(INT2, INT4);
      case INT4 -> List.of(INT2);
      case TEXT -> equals(TEXT) ? List.of(VARCHAR) : List.of();
      default -> List.of();
    };
  }

  private String withOptionalLabels() {
    return switch (kind) {
      case ARRAY -> elementType().withOptionalLabels() + "\\[]";
      case COMPOSITE ->
          fields.stream()
              .map(SqlType::withOptionalLabels)
              .collect(Collectors.joining(", ", Pattern.quote(name + labels) + "\\[", "]"));
      case ENUM ->
          labels.stream()
              .map(label -> "(?:" + Pattern.quote(label) + "(?:, |(?=])))?")
              .collect(Collectors.joining("", Pattern.quote(name) + "\\[", "]"));
      default -> Pattern.quote(name);
    };
  }

  /**
   * The type without its enums' labels. In a record an enum is just text, so a new label changes
   * nothing.
   */
  public SqlType withoutLabels() {
    return new SqlType(
        kind,
        name,
        element == null ? null : element.withoutLabels(),
        kind == Kind.ENUM ? List.of() : labels,
        fields.stream().map(SqlType::withoutLabels).toList());
  }

  /** Tells types apart completely; an enum's labels count, since its keys follow their order. */
  @Override
  public String toString() {
    return switch (kind) {
      case ARRAY -> element + "[]";
      case COMPOSITE -> name + labels + fields;
      case ENUM -> name + labels;
      default -> name;
    };
  }
}
