package dev.deltagate.sql.bind;

import dev.deltagate.model.value.DataException;
import dev.deltagate.model.value.SqlType;
import dev.deltagate.model.value.SqlType.Kind;
import dev.deltagate.model.value.Value;
import dev.deltagate.sql.expression.Scalar;
import dev.deltagate.sql.expression.Scalars;
import dev.deltagate.sql.function.Casts;
import dev.deltagate.sql.function.TypeRules;
import dev.deltagate.sql.syntax.Refusal;
import dev.deltagate.sql.syntax.TypeName;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Converts expressions to the types that their context or a cast asks for. */
final class Coercion {
  private static final Pattern BARE_NUMBER = Pattern.compile("\\s*[-+]?\\d+(\\.\\d+)?\\s*");

  private Coercion() {}

  static Scalar unknownToText(Scalar scalar) {
    return scalar.type().equals(TypeRules.UNKNOWN)
        ? convert(Refusal.NOWHERE, scalar, SqlType.TEXT)
        : scalar;
  }

  /** Applies an implicit cast, or refuses if PostgreSQL has none. */
  static Scalar require(int at, Scalar scalar, SqlType type) {
    if (!TypeRules.convertsImplicitly(scalar.type(), type)) {
      throw new Refusal(
          at,
          "this must be of type " + type.displayName() + ", not " + scalar.type().displayName(),
          "add a cast");
    }
    return convert(at, scalar, type);
  }

  static SqlType commonType(int at, String construct, List<Scalar> scalars) {
    SqlType common = TypeRules.common(scalars.stream().map(Scalar::type).toList());
    if (common == null) {
      throw new Refusal(
          at,
          construct
              + " types "
              + typeNames(
                  scalars.stream()
                      .filter(scalar -> !scalar.type().equals(TypeRules.UNKNOWN))
                      .toList())
              + " cannot be matched",
          "add a cast");
    }
    return common;
  }

  static List<Scalar> unify(int at, String construct, List<Scalar> scalars) {
    SqlType common = commonType(at, construct, scalars);
    return scalars.stream().map(scalar -> convert(at, scalar, common)).toList();
  }

  static List<Scalar> convertEach(int at, List<Scalar> scalars, List<SqlType> types) {
    return IntStream.range(0, scalars.size())
        .mapToObj(i -> convert(at, scalars.get(i), types.get(i)))
        .toList();
  }

  static String typeNames(List<Scalar> scalars) {
    return scalars.stream()
        .map(scalar -> scalar.type().displayName())
        .collect(Collectors.joining(", "));
  }

  static Scalar convert(int at, Scalar scalar, SqlType type) {
    Optional<Scalar> moment =
        scalar instanceof Scalar.Literal word && word.value() instanceof Value.Text text
            ? ClockFunctions.ofWord(text.value(), type)
            : Optional.empty();
    if (moment.isPresent()) {
      return moment.get();
    } else if (scalar.type().equals(type)) {
      return scalar;
    } else if (scalar instanceof Scalar.Literal literal
        && literal.type().equals(TypeRules.UNKNOWN)) {
      return literal.value() == Value.NULL
          ? Scalars.nullOf(type)
          : read(at, literal.value().asString(), type);
    } else if (!Casts.exists(scalar.type(), type)) {
      throw new Refusal(
          at,
          "a cast from "
              + scalar.type().displayName()
              + " to "
              + type.displayName()
              + " is not supported");
    }
    return Scalars.cast(scalar, type);
  }

  private static Scalar read(int at, String text, SqlType type) {
    if (!Casts.isReadable(type)) {
      throw new Refusal(
          at,
          "a literal of type " + type.displayName() + " is not supported",
          "cast the other side to text");
    }
    try {
      return new Scalar.Literal(Casts.parse(type, text), type);
    } catch (DataException invalid) {
      throw new Refusal(at, Objects.toString(invalid.getMessage()));
    }
  }

  /** An explicit cast, with what its modifiers do to the value. */
  static Scalar cast(int at, Scalar operand, TypeName name, SqlType type) {
    if (!name.unit().isEmpty()) {
      return toInterval(at, operand, name);
    }
    Scalar converted = convert(at, operand, type);
    if (name.modifiers().isEmpty()) {
      return converted;
    }
    List<Integer> modifiers = name.modifiers();
    if (!Set.of("numeric", "varchar", "bpchar", "time", "timestamp", "timestamptz", "interval")
            .contains(name.name())
        || modifiers.size() > 2
        || modifiers.get(0) < 0) {
      throw new Refusal(at, "these modifiers of type " + name.name() + " are not supported");
    }
    return Scalars.internal(
        Casts.FIT,
        List.of(
            converted,
            Scalars.integer(modifiers.get(0), SqlType.INT4),
            Scalars.integer(modifiers.size() > 1 ? modifiers.get(1) : 0, SqlType.INT4)),
        type);
  }

  /**
   * A cast to an interval with a field. The field is the unit of a bare number, as in {@code
   * interval '90' day}, and anything smaller is dropped: {@code interval '1 day 3 hours' day} is
   * one day.
   */
  private static Scalar toInterval(int at, Scalar operand, TypeName name) {
    Scalar source = operand;
    if (operand instanceof Scalar.Literal literal && literal.value() instanceof Value.Text text) {
      if (operand.type().equals(TypeRules.UNKNOWN) && BARE_NUMBER.matcher(text.value()).matches()) {
        source = new Scalar.Literal(Value.of(text.value() + " " + name.unit()), operand.type());
      } else if (text.value().matches("(?s).*[\\s@][-+]?[\\d.]+\\s*")) {
        throw new Refusal(
            at, "this interval's last number has no unit", "name the unit in the text");
      }
    } else if (operand.type().kind() != Kind.INTERVAL || name.array()) {
      throw new Refusal(
          at, "this cast to an interval with fields is not supported", "leave out the fields");
    }
    Scalar span =
        cast(
            at,
            source,
            new TypeName(null, "interval", name.modifiers(), "", false),
            SqlType.INTERVAL);

    return name.unit().equals("second")
        ? span
        : Scalars.builtin(
            "date_trunc", new Scalar.Literal(Value.of(name.unit()), SqlType.TEXT), span);
  }

  static SqlType type(int at, TypeName name, SourceCatalogs sources) {
    SqlType type = SqlType.named(name.name());
    if ((type.kind() == Kind.OTHER && !type.equals(TypeRules.UNKNOWN))
        || (name.schema() != null && !name.schema().equals("pg_catalog"))) {
      type =
          sources
              .findType(name.schema(), name.name())
              .orElseThrow(() -> new Refusal(at, "type \"" + name.name() + "\" does not exist"));
    }
    return name.array() ? SqlType.arrayOf(type) : type;
  }

  /** Whether the name is a domain's, for which {@link #type} gives the base type. */
  static boolean isDomain(TypeName name, SourceCatalogs sources) {
    TypeName element = new TypeName(name.schema(), name.name(), List.of(), "", false);
    return !type(Refusal.NOWHERE, element, sources).name().equals(name.name());
  }

  /** The modifiers that an {@code atttypmod} stands for. */
  static List<Integer> modifiers(SqlType declared, int modifier) {
    SqlType type = declared.element() == null ? declared : declared.elementType();
    if (modifier < 0 || type.kind() == Kind.OTHER) {
      return List.of();
    } else if (type.kind() == Kind.INTERVAL) {
      throw new Refusal(Refusal.NOWHERE, "an interval with fields or a precision is not supported");
    } else if (type.kind() == Kind.NUMERIC) {
      // The scale is a signed number of eleven bits.
      return List.of((modifier - 4) >> 16, (modifier - 4) << 21 >> 21);
    }
    return List.of(TypeRules.isString(type) ? modifier - 4 : modifier);
  }
}
