package dev.deltagate.sql.bind;

import dev.deltagate.model.catalog.Column;
import dev.deltagate.model.catalog.FunctionDefinition;
import dev.deltagate.model.catalog.FunctionDefinition.Parameter;
import dev.deltagate.model.value.SqlType;
import dev.deltagate.plan.Relation;
import dev.deltagate.sql.algebra.Dependencies;
import dev.deltagate.sql.algebra.Lists;
import dev.deltagate.sql.algebra.LogicalNode;
import dev.deltagate.sql.algebra.LogicalNodes;
import dev.deltagate.sql.expression.Predicates;
import dev.deltagate.sql.expression.Scalar;
import dev.deltagate.sql.expression.Scalars;
import dev.deltagate.sql.function.InternalFunctions;
import dev.deltagate.sql.function.TypeRules;
import dev.deltagate.sql.syntax.ParsedSql;
import dev.deltagate.sql.syntax.Refusal;
import dev.deltagate.sql.syntax.SelectStatement;
import dev.deltagate.sql.syntax.Term;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * Binds a SQL function's body in place of one call. The parameters are the columns of an enclosing
 * query, so a body that reads tables is a correlated subquery.
 */
final class FunctionInliner {
  private final QueryLevel level;
  private final int at;
  private final FunctionDefinition function;
  private final SqlType type;
  private final List<Scalar> arguments = new ArrayList<>();
  private final String source;

  FunctionInliner(QueryLevel level, CatalogCalls.Invocation call) {
    this.level = level;
    this.at = call.found().at();
    this.function = call.function();
    this.type = call.found().type();
    this.source = call.found().source();
    for (Parameter parameter : function.parameters()) {
      Scalar given =
          call.argument(arguments.size()).orElseGet(() -> fallback(level, call, parameter));
      if (parameter.isPolymorphic()
          && (given.type().equals(TypeRules.UNKNOWN)
              || parameter.type().name().contains("compatible"))) {
        throw new Refusal(
            at, "this call of a polymorphic function is not supported", "cast the arguments");
      }
      Scalar argument =
          parameter.isPolymorphic() ? given : new Conversions(level).assign(at, given, parameter);
      arguments.add(new ResultCollations(level).ofParameter(call, argument));
    }
  }

  static Scalar fallback(QueryLevel level, CatalogCalls.Invocation call, Parameter parameter) {
    try {
      return level
          .within(Scope.root(call.found().source()), level.builder())
          .bind(ParsedSql.parseTerm(parameter.fallback()));
    } catch (Refusal inside) {
      throw inside.within("the default of " + call.function().name(), call.found().at());
    }
  }

  List<Scalar> arguments() {
    return arguments;
  }

  /**
   * A parameter is {@code $1}, {@code name} or {@code function.name}. One that is a row also
   * qualifies its fields.
   */
  Scope scope(List<Scalar> values, List<NamedColumn> variables) {
    List<NamedColumn> columns = new ArrayList<>();
    for (int i = 0; i < values.size(); i++) {
      columns.add(new NamedColumn("$" + (i + 1), values.get(i)));
      columns.add(new NamedColumn(function.parameters().get(i).name(), values.get(i)));
    }
    List<Namespace.RangeVariable> ranges =
        new ArrayList<>(
            Namespace.of(function.name(), null, columns, Namespace.ANONYMOUS_ROW).ranges());
    for (NamedColumn column : columns) {
      SqlType row = column.value().type();
      if (row.kind() == SqlType.Kind.COMPOSITE) {
        ranges.addAll(
            Namespace.of(column.name(), null, ArrayAndRowBinder.fields(column.value()), row.name())
                .ranges());
      }
    }
    return Scope.root(source).with(new Namespace(ranges, Lists.concat(columns, variables)));
  }

  /** The function's value. For a set, that is an array of its rows. */
  Scalar value(SelectStatement body) {
    if (function.is(FunctionDefinition.Trait.RETURNS_SET)) {
      BoundQuery rows = query(body);
      return new SubqueryBinder(level).array(at, withValue(rows));
    }
    return ifCalled(
        plainValues(body, scope(arguments, List.of()))
            .map(values -> result(values, LogicalNode.ONE_EMPTY_ROW))
            .orElseGet(
                () -> new SubqueryBinder(level).value(at, withValue(firstRow(query(body))))));
  }

  /** The value of a PL/pgSQL expression, which fails if it has several rows. */
  Scalar expression(SelectStatement select, Scope scope) {
    return plainValues(select, scope)
        .filter(values -> values.size() == 1)
        .map(values -> values.get(0))
        .orElseGet(() -> new SubqueryBinder(level).value(at, oneColumn(select, scope)));
  }

  /** The value in a query's first row, or NULL if it has none. */
  Scalar firstValue(SelectStatement select, Scope scope) {
    return new SubqueryBinder(level).value(at, firstRow(oneColumn(select, scope)));
  }

  private BoundQuery oneColumn(SelectStatement select, Scope scope) {
    BoundQuery rows = new QueryBinder(level.context()).bind(select, scope);
    if (rows.fields().size() != 1) {
      throw new Refusal(at, "several columns for one value are not supported");
    }
    return rows.fromOutside(level.context().sources());
  }

  /** The value, or NULL where a STRICT function is not called. */
  Scalar ifCalled(Scalar value) {
    List<Scalar> needed =
        arguments.stream()
            .filter(
                argument ->
                    !(argument instanceof Scalar.Variable column
                        && !value.mayRaise()
                        && Predicates.isNullWith(value, List.of(column))))
            .toList();
    return Scalars.onlyIf(called(needed), value);
  }

  /** The rows of a set-returning function, with a field for each column. */
  BoundQuery rows(SelectStatement body) {
    BoundQuery rows = query(body);
    Scalar only = rows.values().get(0);
    List<NamedColumn> fields =
        function.columns().isEmpty()
            ? List.of(
                new NamedColumn(
                    function.result().name().isEmpty() ? function.name() : function.result().name(),
                    result(rows.values(), rows.node())))
            : isWholeRow(rows.values())
                ? ArrayAndRowBinder.fields(only)
                : columns(rows.values(), rows.node());
    return new BoundQuery(rows.node(), fields, rows.order());
  }

  /** Whether the function is called at all, which a STRICT one is not if an argument is NULL. */
  private Scalar called(List<Scalar> values) {
    return function.is(FunctionDefinition.Trait.STRICT)
        ? Scalars.and(values.stream().map(value -> Scalars.not(Scalars.isNull(value))).toList())
        : Scalars.TRUE;
  }

  /** The values of a SELECT that has only expressions, with no aggregate, window or set in them. */
  private Optional<List<Scalar>> plainValues(SelectStatement body, Scope scope) {
    if (!(body instanceof SelectStatement.Select select)
        || !select.from().isEmpty()
        || select.where() != null
        || select.having() != null
        || select.items().stream().anyMatch(item -> item.term() instanceof Term.Star)) {
      return Optional.empty();
    }
    PlanBuilder clauses = new PlanBuilder(level.context(), LogicalNode.ONE_EMPTY_ROW);
    List<Scalar> values =
        level
            .within(scope, clauses)
            .bind(select.items().stream().map(SelectStatement.Item::term).toList());
    return clauses.hasReserved() ? Optional.empty() : Optional.of(values);
  }

  private BoundQuery query(SelectStatement body) {
    BoundQuery bound = new QueryBinder(level.context()).bind(body, scope(arguments, List.of()));
    return function.is(FunctionDefinition.Trait.RETURNS_SET)
        ? new BoundQuery(
            LogicalNodes.filter(bound.node(), Predicates.conjuncts(called(arguments))),
            bound.fields(),
            bound.order())
        : bound;
  }

  private BoundQuery withValue(BoundQuery rows) {
    return new BoundQuery(
        rows.node(),
        List.of(new NamedColumn("", result(rows.values(), rows.node()))),
        rows.order());
  }

  /** Unlike a scalar subquery, a function takes the first of several rows. */
  private BoundQuery firstRow(BoundQuery rows) {
    if (Dependencies.of(rows.node()).isKey(List.of())) {
      return rows;
    }
    PlanBuilder builder = new PlanBuilder(level.context(), rows.node());
    builder.limit(List.of(), rows.order(), Relation.TopK.Ranking.ROW_NUMBER, 0, 1);
    return new BoundQuery(builder.node(), rows.fields(), rows.order());
  }

  private Scalar result(List<Scalar> values, LogicalNode node) {
    if (!function.columns().isEmpty() && !isWholeRow(values)) {
      return Scalars.internal(
          InternalFunctions.ROW,
          columns(values, node).stream().map(NamedColumn::value).toList(),
          type);
    }
    requireWidth(values, 1);
    Parameter declared = function.result();
    return new Conversions(level)
        .assign(at, values.get(0), new Parameter("", type, -1, declared.domain(), ""));
  }

  private boolean isWholeRow(List<Scalar> values) {
    return values.size() == 1
        && values.get(0).type().kind() == SqlType.Kind.COMPOSITE
        && !function.columns().get(0).type().equals(values.get(0).type());
  }

  private List<NamedColumn> columns(List<Scalar> values, LogicalNode node) {
    requireWidth(values, function.columns().size());
    List<NamedColumn> fields = new ArrayList<>();
    for (Parameter column : function.columns()) {
      Scalar value = values.get(fields.size());
      fields.add(
          new NamedColumn(
              type.labels().get(fields.size()),
              isStoredAs(value, column, node)
                  ? value
                  : new Conversions(level).assign(at, value, column)));
    }
    return fields;
  }

  /** Whether the value is a table's column that already has this name, type and precision. */
  private static boolean isStoredAs(Scalar value, Parameter wanted, LogicalNode node) {
    if (node instanceof LogicalNode.Scan scan && scan.outputs().contains(value)) {
      Column column = scan.columns().get(scan.outputs().indexOf(value));
      return column.name().equals(wanted.name())
          && column.type().equals(wanted.type())
          && (column.modifier() == wanted.modifier() || !wanted.domain().isEmpty());
    }
    return node.inputs().stream().anyMatch(input -> isStoredAs(value, wanted, input));
  }

  private void requireWidth(List<Scalar> values, int declared) {
    if (values.size() != declared) {
      throw new Refusal(
          at,
          "the body gives "
              + values.size()
              + " columns, and the function is declared with "
              + declared);
    }
  }
}
