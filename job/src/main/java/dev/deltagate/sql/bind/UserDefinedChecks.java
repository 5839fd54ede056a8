package dev.deltagate.sql.bind;

import dev.deltagate.model.catalog.UserDefined;
import dev.deltagate.model.catalog.UserDefined.Kind;
import dev.deltagate.model.value.SqlType;
import dev.deltagate.sql.expression.Scalar;
import dev.deltagate.sql.function.TypeRules;
import dev.deltagate.sql.syntax.Refusal;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Refuses a query for which PostgreSQL would use a user-defined function, operator, cast or
 * operator class, since we would compute the built-in one.
 *
 * <p>With one source, the server has already reported what the query's text resolves to. That
 * leaves what it looks up only at run time: the operator classes of array elements and row fields,
 * and the casts inside {@code ||} and {@code to_json}. With several sources no server can resolve
 * the query, so any definition whose name and types fit is refused.
 */
public final class UserDefinedChecks {
  private static final String MAKES_JSON =
      "to_jsonb?|(row|array)_to_json|jsonb?_(build_(array|object)|agg|object_agg)";

  private final SourceCatalogs sources;
  private boolean resolved;

  UserDefinedChecks(SourceCatalogs sources, boolean resolved) {
    this.sources = sources;
    this.resolved = resolved;
  }

  /**
   * Refuses the query if the list, which describes user-defined objects that it uses, is not empty.
   */
  public static void refuse(int at, List<String> used) {
    if (!used.isEmpty()) {
      throw new Refusal(
          at,
          "the user-defined " + used.get(0) + " is not supported",
          "write out what it computes with built-ins, or keep the value in an ordinary column; for a built-in function of the same name, write pg_catalog.name(…)");
    }
  }

  /** Binds SQL that the server has resolved to built-ins, such as a view's. */
  <T> T resolved(Supplier<T> binding) {
    boolean before = resolved;
    resolved = true;
    try {
      return binding.get();
    } finally {
      resolved = before;
    }
  }

  /** Checks a call of a function, an aggregate or an operator. */
  void checkCall(int at, String name, List<Scalar> arguments) {
    List<SqlType> types = arguments.stream().map(Scalar::type).toList();
    if (!resolved) {
      refuseAny(at, definition -> definition.name().equals(name) && accepts(definition, types));
    }
    if (name.matches(MAKES_JSON)) {
      types.forEach(type -> refuse(at, castToJson(type).stream().toList()));
    } else if (name.equals("||") && types.stream().allMatch(type -> type.element() == null)) {
      types.forEach(type -> refuseAny(at, definition -> isCast(definition, type, SqlType.TEXT)));
    }
  }

  void checkCast(int at, SqlType from, SqlType to) {
    if (!resolved) {
      refuseAny(at, definition -> isCast(definition, from, to));
      if (from.element() != null && to.element() != null) {
        checkCast(at, from.elementType(), to.elementType());
      }
    }
  }

  /** Checks that values of the type are compared, grouped and sorted in the built-in way. */
  void checkComparison(int at, SqlType type) {
    (resolved ? members(type) : Stream.of(type)).forEach(each -> checkOperatorClass(at, each));
  }

  /** Checks the default operator classes of a type and of all that is inside it. */
  void checkOperatorClass(int at, SqlType type) {
    refuseAny(
        at,
        definition ->
            definition.kind() == Kind.OPERATOR_CLASS && definition.types().contains(type));
    members(type).forEach(member -> checkOperatorClass(at, member));
  }

  /** Describes the user's cast that {@code to_json} would follow for a value of this type. */
  Optional<String> castToJson(SqlType type) {
    List<SqlType> parts = TypeRules.leafTypes(type);
    return sources
        .userDefined()
        .filter(
            definition -> parts.stream().anyMatch(part -> isCast(definition, part, SqlType.JSON)))
        .map(UserDefined::description)
        .findFirst();
  }

  private void refuseAny(int at, Predicate<UserDefined> applies) {
    refuse(at, sources.userDefined().filter(applies).map(UserDefined::description).toList());
  }

  private static Stream<SqlType> members(SqlType type) {
    return type.element() == null ? type.fields().stream() : Stream.of(type.elementType());
  }

  private static boolean isCast(UserDefined definition, SqlType from, SqlType to) {
    return definition.kind() == Kind.CAST && definition.types().equals(List.of(from, to));
  }

  private static boolean accepts(UserDefined definition, List<SqlType> given) {
    return given.size() >= definition.required()
        && given.size() <= definition.types().size()
        && IntStream.range(0, given.size())
            .allMatch(i -> accepts(definition.types().get(i), given.get(i)));
  }

  private static boolean accepts(SqlType parameter, SqlType given) {
    return switch (parameter.name()) {
      case "any", "anyelement", "anycompatible" -> true;
      case "anynonarray", "anycompatiblenonarray" -> given.element() == null;
      case "anyarray", "anycompatiblearray" -> given.element() != null;
      case "anyenum" -> given.kind() == SqlType.Kind.ENUM;
      case "anyrange", "anycompatiblerange" -> given.name().endsWith("range");
      case "record" -> given.kind() == SqlType.Kind.COMPOSITE;
      default ->
          TypeRules.convertsImplicitly(given, parameter)
              || (given.name().equals("record") && parameter.kind() == SqlType.Kind.COMPOSITE);
    };
  }
}
