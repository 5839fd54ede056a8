package dev.deltagate.sql.bind;

import dev.deltagate.model.catalog.FunctionDefinition;
import dev.deltagate.model.catalog.UserDefined;
import dev.deltagate.model.catalog.UserDefined.Kind;
import dev.deltagate.model.value.SqlType;
import dev.deltagate.sql.expression.Scalar;
import dev.deltagate.sql.function.TypeRules;
import dev.deltagate.sql.syntax.Refusal;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Makes sure that no built-in is computed where PostgreSQL would use something user-defined.
 *
 * <p>The binder has the server resolve each call that a definition's name and types fit. It does
 * not see everything, such as the domain that a column has. So where the server has reported what a
 * whole query or view resolves to, the binder must have arrived at all of that too. Operator
 * classes, and the casts inside {@code ||} and {@code to_json}, are refused.
 */
final class UserDefinedChecks {
  private static final String MAKES_JSON =
      "to_jsonb?|(row|array)_to_json|jsonb?_(build_(array|object)|agg|object_agg)";

  private final SourceCatalogs sources;
  private final Set<String> accepted = new HashSet<>();
  private boolean resolved;

  UserDefinedChecks(SourceCatalogs sources, boolean resolved) {
    this.sources = sources;
    this.resolved = resolved;
  }

  /**
   * Refuses the query if the list, which describes user-defined objects that it uses, is not empty.
   */
  private static void refuse(int at, List<String> used) {
    if (!used.isEmpty()) {
      throw new Refusal(
          at,
          "the user-defined " + used.get(0) + " is not supported here",
          "call its function by name, with each argument cast to the parameter's type; for a built-in function of the same name, write pg_catalog.name(…)");
    }
  }

  /** Notes a call that the binder has had resolved. */
  void accept(ServerCalls.Found found) {
    if (!resolved && found.is(FunctionDefinition.Trait.OVERLOADED_ON_DOMAIN)) {
      throw new Refusal(
          found.at(),
          found.name() + " has an overload for a domain, which is not supported here",
          "put this part of the query in a view, or rename the overload");
    }
    accepted.addAll(found.resolved().userDefined());
  }

  /** Refuses if the server uses something that the binder has not arrived at. */
  void requireAccepted(List<String> used) {
    refuse(Refusal.NOWHERE, used.stream().filter(each -> !accepted.contains(each)).toList());
  }

  /** Binds SQL that the server has resolved to these definitions, such as a view's. */
  <T> T resolved(List<String> used, Supplier<T> binding) {
    T bound = binding(true, binding);
    requireAccepted(used);
    return bound;
  }

  <T> T unresolved(Supplier<T> binding) {
    return binding(false, binding);
  }

  private <T> T binding(boolean byServer, Supplier<T> binding) {
    boolean before = resolved;
    resolved = byServer;
    try {
      return binding.get();
    } finally {
      resolved = before;
    }
  }

  /** Whether a call might resolve to something user-defined, or go through a user's cast. */
  boolean mayReplace(String name, List<Scalar> arguments) {
    List<SqlType> types = arguments.stream().map(Scalar::type).toList();
    return sources
        .userDefined()
        .anyMatch(
            definition ->
                definition.kind() == Kind.CAST
                    ? types.contains(definition.types().get(0))
                    : definition.name().equals(name) && accepts(definition, types));
  }

  /** Checks a call that we compute ourselves. */
  void checkCall(int at, String name, List<Scalar> arguments) {
    List<SqlType> types = arguments.stream().map(Scalar::type).toList();
    if (name.matches(MAKES_JSON)) {
      types.forEach(type -> refuse(at, castToJson(type).stream().toList()));
    } else if (name.equals("||") && types.stream().allMatch(type -> type.element() == null)) {
      types.forEach(type -> refuseAny(at, definition -> isCast(definition, type, SqlType.TEXT)));
    }
  }

  boolean hasCast(SqlType from, SqlType to) {
    return sources.userDefined().anyMatch(definition -> isCast(definition, from, to))
        || (from.element() != null
            && to.element() != null
            && hasCast(from.elementType(), to.elementType()));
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
