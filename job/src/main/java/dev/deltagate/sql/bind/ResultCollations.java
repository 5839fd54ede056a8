package dev.deltagate.sql.bind;

import dev.deltagate.model.catalog.FunctionDefinition;
import dev.deltagate.model.value.SqlType;
import dev.deltagate.sql.expression.Collation;
import dev.deltagate.sql.expression.Scalar;
import dev.deltagate.sql.function.TypeRules;
import dev.deltagate.sql.syntax.TypeName;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Gives casts and calls of the catalog's functions the collation that PostgreSQL gives them, where
 * it is not that of the expression which computes them. For example, the text that a SQL function
 * returns has its arguments' collation, whatever column its body reads.
 */
record ResultCollations(QueryLevel level) {
  /** Unlike other text, a name has the collation "C" by default. */
  private static final Collation OF_NAMES =
      new Collation("a name", "C", "", true, Collation.Strength.COLUMN);

  Scalar ofCast(Scalar operand, TypeName written, Scalar result) {
    SqlType type = element(result.type());
    if (!SourceCollations.holdsText(type)) {
      return operand.type().equals(result.type()) ? result : asDeclaredRow(result);
    }
    boolean isDomain = Coercion.isDomain(written, level.context().sources());
    Optional<Collation> own = isDomain ? ofType(ServerSql.written(written)) : Optional.empty();
    if (own.isPresent()) {
      return SourceCollations.under(own.get(), result);
    }
    boolean inherits =
        SourceCollations.holdsText(operand.type()) && !(result instanceof Scalar.Literal);
    return type.equals(SqlType.NAME) && !inherits
        ? SourceCollations.under(OF_NAMES, result)
        : result;
  }

  /** An argument as the body sees it. All have one collation, and it is not explicit. */
  Scalar ofParameter(CatalogCalls.Invocation call, Scalar argument) {
    Collation input = input(call);
    return input == null || !SourceCollations.holdsText(argument.type())
        ? argument
        : SourceCollations.under(
            input.implicit(level.context().sources().defaultCollation()), argument);
  }

  /** The value of a PL/pgSQL variable, which has the arguments' collation or else the default. */
  Scalar ofVariable(CatalogCalls.Invocation call, Scalar value) {
    return SourceCollations.holdsText(value.type()) && input(call) == null
        ? asDefault(value)
        : ofParameter(call, value);
  }

  /** A call's value, or an array of its rows. */
  Scalar ofValue(CatalogCalls.Invocation call, Scalar value) {
    if (!SourceCollations.holdsText(value.type())) {
      return asDeclaredRow(value);
    }
    Collation input = input(call);
    return SourceCollations.under(input == null ? ofResultType(call, value.type()) : input, value);
  }

  BoundQuery ofRows(CatalogCalls.Invocation call, BoundQuery rows) {
    boolean oneValue = call.function().columns().isEmpty();
    List<String> collated = oneValue ? List.of() : collatedFields(call.found().type());
    List<NamedColumn> fields =
        rows.fields().stream()
            .map(
                field ->
                    oneValue
                        ? field.map(value -> ofValue(call, value))
                        : collated.contains(field.name()) ? field : field.map(this::asDefault))
            .toList();
    for (int i = 0; i < fields.size(); i++) {
      warnIfChanged(call, rows.fields().get(i), fields.get(i));
    }
    return new BoundQuery(rows.node(), fields, rows.order());
  }

  /** Where PostgreSQL's planner inlines a set-returning function, it sorts as the body would. */
  private void warnIfChanged(CatalogCalls.Invocation call, NamedColumn body, NamedColumn declared) {
    ComparisonChecks comparisons = level.context().comparisons();
    Collation inside = comparisons.collation(List.of(body.value()));
    if (!inside.behavesLike(comparisons.collation(List.of(declared.value())))) {
      level
          .context()
          .warnings()
          .add(
              "function "
                  + call.found().name()
                  + " returns "
                  + inside.subject()
                  + " under another collation, and PostgreSQL may sort it by either",
              "write a COLLATE clause where the query orders by " + declared.name());
    }
  }

  /** The collation of a call's arguments; null if none of them is text. */
  private @Nullable Collation input(CatalogCalls.Invocation call) {
    List<Scalar> texts =
        call.arguments().stream().filter(argument -> takesText(call, argument)).toList();
    Collation found = Collation.among(texts);
    return found != null || texts.isEmpty() ? found : level.context().sources().defaultCollation();
  }

  /** Whether the argument is text, or a quoted constant for a parameter that is. */
  private static boolean takesText(CatalogCalls.Invocation call, Scalar argument) {
    if (!argument.type().equals(TypeRules.UNKNOWN)) {
      return SourceCollations.holdsText(argument.type());
    }
    List<FunctionDefinition.Parameter> parameters =
        call.found().resolved().function().map(FunctionDefinition::parameters).orElse(List.of());
    return IntStream.range(0, parameters.size())
        .anyMatch(
            i ->
                SourceCollations.holdsText(parameters.get(i).type())
                    && call.argument(i).filter(argument::equals).isPresent());
  }

  private Collation ofResultType(CatalogCalls.Invocation call, SqlType type) {
    return call.found()
        .resolved()
        .function()
        .map(function -> function.result().domain())
        .filter(domain -> !domain.isEmpty())
        .flatMap(this::ofType)
        .orElseGet(
            () ->
                element(type).equals(SqlType.NAME)
                    ? OF_NAMES
                    : level.context().sources().defaultCollation());
  }

  private Optional<Collation> ofType(String sqlName) {
    SourceCatalogs sources = level.context().sources();
    return sources.collations().ofType(sqlName, sources.searchOrder(level.scope().source()));
  }

  /** The fields of a declared row type have the type's collations, not those of their values. */
  private Scalar asDeclaredRow(Scalar value) {
    SqlType type = element(value.type());
    Collation found = Collation.of(value);
    return type.kind() == SqlType.Kind.COMPOSITE
            && found != null
            && found.strength() != Collation.Strength.DEFAULT
            && collatedFields(type).isEmpty()
        ? asDefault(value)
        : value;
  }

  private Scalar asDefault(Scalar value) {
    return SourceCollations.under(level.context().sources().defaultCollation(), value);
  }

  private List<String> collatedFields(SqlType row) {
    return level.context().sources().collatedFields(row).toList();
  }

  private static SqlType element(SqlType type) {
    return type.element() == null ? type : type.elementType();
  }
}
