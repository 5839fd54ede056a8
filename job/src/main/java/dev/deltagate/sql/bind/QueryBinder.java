package dev.deltagate.sql.bind;

import dev.deltagate.model.value.SqlType;
import dev.deltagate.plan.AggregateFunction;
import dev.deltagate.sql.aggregate.Aggregates;
import dev.deltagate.sql.algebra.Lists;
import dev.deltagate.sql.algebra.LogicalNode;
import dev.deltagate.sql.algebra.LogicalNodes;
import dev.deltagate.sql.expression.Collation;
import dev.deltagate.sql.expression.Scalar;
import dev.deltagate.sql.expression.Scalar.Variable;
import dev.deltagate.sql.expression.ScalarOperator.SpecialForm;
import dev.deltagate.sql.expression.Scalars;
import dev.deltagate.sql.syntax.From;
import dev.deltagate.sql.syntax.Refusal;
import dev.deltagate.sql.syntax.SelectStatement;
import dev.deltagate.sql.syntax.SelectStatement.SetOperation;
import dev.deltagate.sql.syntax.Term;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;

/**
 * Binds queries: WITH, VALUES and the set operations here, and SELECT by a {@link SelectBinder}.
 */
record QueryBinder(StatementContext context) {
  BoundQuery bind(SelectStatement query, Scope scope) {
    return context.nested(query.at(), () -> dispatch(query, scope));
  }

  private BoundQuery dispatch(SelectStatement query, Scope scope) {
    int at = query.at();
    if (query instanceof SelectStatement.With with) {
      return bind(with.body(), define(with, scope));
    } else if (query instanceof SelectStatement.Values values) {
      return values(values, scope);
    } else if (query instanceof SetOperation setOperation) {
      return combine(
          setOperation, bind(setOperation.left(), scope), bind(setOperation.right(), scope));
    }
    SelectStatement.Ordered clauses =
        query instanceof SelectStatement.Ordered ordered
            ? ordered
            : new SelectStatement.Ordered(at, query, List.of(), null, null, false);
    SelectStatement.Select select =
        clauses.body() instanceof SelectStatement.Select plain
            ? plain
            : SelectStatement.Select.all(at, new From.Derived(at, clauses.body(), false));
    return new SelectBinder(context, select, scope).bind(clauses);
  }

  /** Adds the CTEs to the scope. Each sees the earlier ones, or under RECURSIVE all of them. */
  Scope define(SelectStatement.With with, Scope outer) {
    List<Scope> scopes = new ArrayList<>(List.of(outer));
    for (SelectStatement.Definition definition : with.definitions()) {
      Scope before = scopes.get(scopes.size() - 1);
      NamedQuery query = new NamedQuery(context.variables());
      Supplier<BoundQuery> binding =
          () ->
              with.recursive()
                  ? new RecursionBinder(context, definition).bind(scopes.get(scopes.size() - 1))
                  : bind(definition.query(), before).renamed(with.at(), definition.columns());
      scopes.add(before.with(new Scope.Cte(definition.name(), at -> query.use(binding))));
    }
    return scopes.get(scopes.size() - 1);
  }

  /**
   * Binds VALUES. A hidden last column numbers the rows, so that {@code array_agg} sees them in
   * order.
   */
  private BoundQuery values(SelectStatement.Values values, Scope scope) {
    List<BoundQuery> rows = new ArrayList<>();
    for (List<Term> terms : values.rows()) {
      QueryLevel level =
          QueryLevel.of(context, scope.with(Namespace.NONE), LogicalNode.ONE_EMPTY_ROW);
      List<NamedColumn> fields = new ArrayList<>();
      level
          .bindExpandingStars(terms)
          .forEach(
              value ->
                  fields.add(
                      new NamedColumn(
                          "column" + (fields.size() + 1), level.builder().resolve(value))));
      fields.add(new NamedColumn("", Scalars.integer(rows.size(), SqlType.INT4)));
      rows.add(new BoundQuery(level.builder().node(), fields, List.of()));
    }
    BoundQuery all = union(values.at(), "VALUES", rows);
    int width = all.fields().size() - 1;
    return new BoundQuery(
        all.node(),
        all.fields().subList(0, width),
        List.of(SortExpression.ascending(all.values().get(width))));
  }

  BoundQuery combine(SetOperation setOperation, BoundQuery left, BoundQuery right) {
    int at = setOperation.at();
    boolean counted = setOperation.kind() != SetOperation.Kind.UNION;
    BoundQuery all =
        union(
            at,
            setOperation.kind().name(),
            counted
                ? List.of(
                    tagged(left, Scalars.TRUE, Scalars.FALSE),
                    tagged(right, Scalars.FALSE, Scalars.TRUE))
                : List.of(left, right));
    if (!counted && setOperation.all()) {
      return all;
    }
    int width = left.fields().size();
    List<Variable> columns = all.node().outputs().subList(0, width);
    columns.forEach(column -> context.comparisons().checkEquality(at, List.of(column)));
    List<LogicalNode.Call> counts =
        all.node().outputs().stream()
            .skip(width)
            .map(
                side ->
                    new LogicalNode.Call(
                        context.variables().of(SqlType.INT8),
                        Aggregates.COUNT_ROWS,
                        List.of(),
                        false,
                        side,
                        List.of()))
            .toList();
    List<LogicalNode.Call> calls = new ArrayList<>(counts);
    List<NamedColumn> fields = all.fields().subList(0, width);
    if (setOperation.kind() == SetOperation.Kind.EXCEPT && setOperation.all()) {
      Variable isLeft = all.node().outputs().get(width);
      fields =
          fields.stream()
              .map(field -> field.map(column -> spelledAsOnLeft((Variable) column, isLeft, calls)))
              .toList();
    }
    LogicalNode groups = new LogicalNode.Aggregate(all.node(), columns, List.of(), calls, false);
    return new BoundQuery(
        counted
            ? choose(setOperation, groups, counts.get(0).result(), counts.get(1).result())
            : groups,
        fields,
        List.of());
  }

  /**
   * EXCEPT ALL returns rows of its left side, so where that has 1.0 and the right has 1, it returns
   * 1.0.
   */
  private Variable spelledAsOnLeft(Variable column, Variable isLeft, List<LogicalNode.Call> calls) {
    if (column.type().hasOneSpelling()) {
      return column;
    }
    Variable result = context.variables().like(column);
    calls.add(
        new LogicalNode.Call(
            result,
            new AggregateFunction.Extreme(column.type(), false),
            List.of(column),
            false,
            isLeft,
            List.of()));
    return result;
  }

  /** Decides each row of INTERSECT or EXCEPT by how often each side has it. */
  private LogicalNode choose(
      SetOperation setOperation, LogicalNode groups, Variable left, Variable right) {
    boolean intersect = setOperation.kind() == SetOperation.Kind.INTERSECT;
    Scalar zero = Scalars.integer(0, SqlType.INT8);
    if (!setOperation.all()) {
      return new LogicalNode.Filter(
          groups,
          Scalars.and(
              Scalars.compare(SpecialForm.GREATER, left, zero),
              Scalars.compare(intersect ? SpecialForm.GREATER : SpecialForm.EQUAL, right, zero)));
    }

    PlanBuilder builder = new PlanBuilder(context, groups);
    Variable copies =
        builder.materialize(
            intersect
                ? Scalars.of(SpecialForm.LEAST, List.of(left, right), SqlType.INT8)
                : Scalars.builtin("-", left, right));
    return new LogicalNode.Repeat(builder.node(), copies);
  }

  private static BoundQuery tagged(BoundQuery side, Scalar isLeft, Scalar isRight) {
    return new BoundQuery(
        side.node(),
        Lists.concat(
            side.fields(), List.of(new NamedColumn("", isLeft), new NamedColumn("", isRight))),
        List.of());
  }

  /** All rows of all parts in their common types. The node's outputs are the fields, in order. */
  BoundQuery union(int at, String construct, List<BoundQuery> parts) {
    List<NamedColumn> first = parts.get(0).fields();
    if (parts.stream().anyMatch(part -> part.fields().size() != first.size())) {
      throw new Refusal(at, "each part of " + construct + " must have the same number of columns");
    }
    List<Variable> outputs = new ArrayList<>();
    List<NamedColumn> fields = new ArrayList<>();
    for (NamedColumn field : first) {
      List<Scalar> column =
          parts.stream().map(part -> part.fields().get(outputs.size()).value()).toList();
      Variable output =
          context
              .variables()
              .of(Coercion.commonType(at, construct, column), Collation.among(column));
      outputs.add(output);
      fields.add(new NamedColumn(field.name(), output));
    }
    List<SqlType> types = outputs.stream().map(Variable::type).toList();
    List<PlanBuilder> builders = new ArrayList<>();
    List<List<Scalar>> rows = new ArrayList<>();
    for (BoundQuery part : parts) {
      QueryLevel level = QueryLevel.of(context, Scope.root(null), part.node());
      builders.add(level.builder());
      rows.add(new Conversions(level).convertEach(at, part.values(), types));
    }
    if (parts.stream().allMatch(part -> part.node().equals(LogicalNode.ONE_EMPTY_ROW))
        && rows.stream().flatMap(List::stream).allMatch(Scalar.Literal.class::isInstance)) {
      return new BoundQuery(
          new LogicalNode.Values(
              outputs,
              rows.stream()
                  .map(row -> row.stream().map(value -> ((Scalar.Literal) value).value()).toList())
                  .toList()),
          fields,
          List.of());
    }
    List<LogicalNode> inputs = new ArrayList<>();
    List<List<Variable>> sources = new ArrayList<>();
    for (int i = 0; i < parts.size(); i++) {
      PlanBuilder builder = builders.get(i);
      List<Variable> columns = builder.materialize(rows.get(i));
      LogicalNode.Union flat =
          builder.node() instanceof LogicalNode.Union inner && inner.outputs().equals(columns)
              ? inner
              : new LogicalNode.Union(List.of(builder.node()), List.of(columns), columns);
      inputs.addAll(flat.inputs());
      sources.addAll(flat.sources());
    }
    return new BoundQuery(
        LogicalNodes.bounded(new LogicalNode.Union(inputs, sources, outputs)), fields, List.of());
  }
}
