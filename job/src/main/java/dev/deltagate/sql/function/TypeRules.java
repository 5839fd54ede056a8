package dev.deltagate.sql.function;

import dev.deltagate.model.value.SqlType;
import dev.deltagate.model.value.SqlType.Kind;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** PostgreSQL's rules for mixing types. */
public final class TypeRules {
  /** The type of a string or NULL literal until its context settles it. */
  public static final SqlType UNKNOWN = SqlType.named("unknown");

  public static final SqlType TEXT_ARRAY = SqlType.arrayOf(SqlType.TEXT);

  /** A parameter that takes any type as it is. */
  static final SqlType ANY = SqlType.named("any");

  static final SqlType NON_ARRAY = SqlType.named("anynonarray");

  /** A parameter of the one type that a call's elements and {@link #ARRAY}s' elements can share. */
  static final SqlType ELEMENT = SqlType.named("anycompatible");

  static final SqlType ARRAY = SqlType.arrayOf(ELEMENT);

  private static final List<Kind> NUMBERS =
      List.of(Kind.INT2, Kind.INT4, Kind.INT8, Kind.NUMERIC, Kind.FLOAT4, Kind.FLOAT8);
  private static final List<Kind> DATE_AND_TIMESTAMPS =
      List.of(Kind.DATE, Kind.TIMESTAMP, Kind.TIMESTAMPTZ);

  private TypeRules() {}

  /** The types that are left when arrays and rows are taken apart, to any depth. */
  public static List<SqlType> leafTypes(SqlType type) {
    if (type.element() != null) {
      return leafTypes(type.elementType());
    }
    return type.kind() == Kind.COMPOSITE
        ? type.fields().stream().flatMap(field -> leafTypes(field).stream()).toList()
        : List.of(type);
  }

  public static boolean isString(SqlType type) {
    return type.kind() == Kind.TEXT || type.kind() == Kind.BPCHAR || type.kind() == Kind.CITEXT;
  }

  public static boolean isNumber(SqlType type) {
    return NUMBERS.contains(type.kind());
  }

  public static boolean isFloat(SqlType type) {
    return type.kind() == Kind.FLOAT4 || type.kind() == Kind.FLOAT8;
  }

  public static boolean isDateOrTimestamp(SqlType type) {
    return DATE_AND_TIMESTAMPS.contains(type.kind());
  }

  /** PostgreSQL's type category, which overload resolution uses to find a preferred type. */
  static String category(SqlType type) {
    if (isPolymorphic(type)) {
      return "polymorphic";
    }
    return isString(type)
        ? "string"
        : isNumber(type)
            ? "number"
            : isDateOrTimestamp(type) || type.kind() == Kind.TIME ? "moment" : type.kind().name();
  }

  static boolean isPolymorphic(SqlType type) {
    return type.equals(ANY) || type.equals(NON_ARRAY) || type.equals(ELEMENT) || type.equals(ARRAY);
  }

  static boolean isPreferred(SqlType type) {
    return switch (type.kind()) {
      case FLOAT8, TIMESTAMPTZ, INTERVAL, BOOL -> true;
      default -> type.equals(SqlType.TEXT);
    };
  }

  public static boolean convertsImplicitly(SqlType from, SqlType to) {
    if (from.equals(to) || from.equals(UNKNOWN)) {
      return true;
    } else if (from.element() != null && to.element() != null) {
      return convertsImplicitly(from.elementType(), to.elementType());
    } else if (isString(from)) {
      return to.kind() == Kind.TEXT || (to.kind() == Kind.BPCHAR && from.kind() == Kind.TEXT);
    }
    List<Kind> ladder =
        isNumber(from)
            ? NUMBERS
            : isDateOrTimestamp(from) ? DATE_AND_TIMESTAMPS : List.of(Kind.TIME, Kind.INTERVAL);
    return ladder.contains(from.kind()) && ladder.indexOf(from.kind()) < ladder.indexOf(to.kind());
  }

  /** The type of a CASE, UNION or array with members of these types, or null if there is none. */
  public static @Nullable SqlType common(List<SqlType> types) {
    SqlType best = UNKNOWN;
    for (SqlType type : types) {
      if (convertsImplicitly(best, type) && !convertsImplicitly(type, best)) {
        best = type;
      }
    }
    SqlType chosen = best.equals(UNKNOWN) ? SqlType.TEXT : best;
    return types.stream().allMatch(type -> convertsImplicitly(type, chosen)) ? chosen : null;
  }

  /** The type in which two values are compared, or null if they cannot be. */
  public static @Nullable SqlType comparedAs(SqlType left, SqlType right) {
    SqlType common = common(List.of(left, right));
    if (common == null || left.equals(right) || left.equals(UNKNOWN) || right.equals(UNKNOWN)) {
      return common;
    } else if (isString(common)) {
      boolean padded = left.kind() == Kind.BPCHAR || right.kind() == Kind.BPCHAR;
      boolean varying = left.equals(SqlType.VARCHAR) || right.equals(SqlType.VARCHAR);
      return padded && varying ? SqlType.BPCHAR : SqlType.TEXT;
    }
    return isFloat(common) ? SqlType.FLOAT8 : common;
  }

  /** Whether converting leaves the value, its order and its keys as they are. */
  public static boolean isRelabelling(SqlType from, SqlType to) {
    return (from.kind() == Kind.TEXT && to.kind() == Kind.TEXT && !to.equals(SqlType.NAME))
        || (from.isInteger() && to.isInteger() && convertsImplicitly(from, to));
  }
}
