package dev.deltagate.sql.bind;

import dev.deltagate.model.value.SqlType;
import dev.deltagate.plan.Relation;
import dev.deltagate.sql.algebra.Lists;
import dev.deltagate.sql.algebra.LogicalNode;
import dev.deltagate.sql.algebra.LogicalNodes;
import dev.deltagate.sql.expression.Scalar;
import dev.deltagate.sql.expression.Scalar.Variable;
import dev.deltagate.sql.expression.ScalarOperator;
import dev.deltagate.sql.expression.Scalars;
import dev.deltagate.sql.syntax.Refusal;
import dev.deltagate.sql.syntax.SelectStatement;
import java.util.List;
import java.util.stream.IntStream;

/**
 * Binds one query of WITH RECURSIVE.
 *
 * <p>PostgreSQL runs the recursive term once for each depth, over the rows of the depth before.
 * Here it runs over all rows, each of which carries its depth. Whatever groups or ranks them does
 * so within a depth, which gives the same result.
 */
final class RecursionBinder {
  private final StatementContext context;
  private final SelectStatement.Definition definition;
  private final int number;
  private final int at;

  /** A node of the recursive term, and its variables for the columns that are carried through. */
  private record Carrying(LogicalNode node, List<Variable> columns) {}

  RecursionBinder(StatementContext context, SelectStatement.Definition definition) {
    this.context = context;
    this.definition = definition;
    this.number = context.variables().recursionNumber();
    this.at = definition.query().at();
  }

  BoundQuery bind(Scope outer) {
    QueryBinder queries = new QueryBinder(context);
    SelectStatement query = definition.query();
    Scope scope = outer.with(new Scope.Cte(definition.name(), this::refuseReference));
    if (query instanceof SelectStatement.With with) {
      scope = queries.define(with, scope);
      query = with.body();
    }
    if (!(query instanceof SelectStatement.SetOperation union)
        || union.kind() != SelectStatement.SetOperation.Kind.UNION) {
      return queries.bind(query, scope).renamed(at, definition.columns());
    }
    BoundQuery written = queries.bind(union.left(), scope).renamed(at, definition.columns());
    BoundQuery base = written.fromOutside(context.sources());
    RecursionClauses clauses =
        new RecursionClauses(
            QueryLevel.of(context, scope, LogicalNode.ONE_EMPTY_ROW),
            definition,
            NamedColumn.names(base.fields()));
    List<NamedColumn> first = Lists.concat(base.fields(), clauses.first(base.values()));
    int width = base.fields().size();
    BoundQuery step =
        queries.bind(
            union.right(),
            scope.with(new Scope.Cte(definition.name(), use -> iteration(first, width))));
    if (!reads(step.node())) {
      return queries.combine(union, written, step);
    }
    Carrying carrying = carry(step.node(), width);
    List<Variable> earlier = carrying.columns;
    if (step.fields().size() != width) {
      throw new Refusal(union.at(), "each part of UNION must have the same number of columns");
    }
    List<Scalar> values =
        Coercion.convertEach(
            union.at(), step.values(), base.values().stream().map(Scalar::type).toList());
    Scalar depth =
        Scalars.builtin("+", earlier.get(earlier.size() - 1), Scalars.integer(1, SqlType.INT8));
    BoundQuery all =
        queries.union(
            union.at(),
            "UNION",
            List.of(
                withDepth(base.node(), first, Scalars.integer(0, SqlType.INT8)),
                withDepth(
                    LogicalNodes.filter(carrying.node, clauses.goesOn(earlier)),
                    Lists.concat(values, clauses.next(values, earlier, depth)).stream()
                        .map(value -> new NamedColumn("", value))
                        .toList(),
                    depth)));
    List<Variable> columns = all.node().outputs().subList(0, first.size());
    Variable reached = all.node().outputs().get(first.size());
    if (!union.all()) {
      columns.forEach(column -> context.comparisons().checkEquality(union.at(), List.of(column)));
    }
    return new BoundQuery(
        new LogicalNode.Recursion(
            number, all.node(), columns, reached, !union.all(), context.options().recursionLimit()),
        all.fields().subList(0, first.size()),
        List.of(SortExpression.ascending(reached)));
  }

  private static BoundQuery withDepth(LogicalNode node, List<NamedColumn> fields, Scalar depth) {
    return new BoundQuery(
        node, Lists.concat(fields, List.of(new NamedColumn("", depth))), List.of());
  }

  private BoundQuery refuseReference(int use) {
    throw new Refusal(
        use,
        "a recursive reference to " + definition.name() + " is not supported here",
        "write the query as: first rows UNION [ALL] rows that follow from " + definition.name());
  }

  /** The recursive term does not see the columns that SEARCH and CYCLE add. */
  private BoundQuery iteration(List<NamedColumn> shape, int visible) {
    List<Variable> columns =
        shape.stream().map(column -> context.variables().like(column.value())).toList();
    return new BoundQuery(
        new LogicalNode.Iteration(number, columns, context.variables().of(SqlType.INT8)),
        IntStream.range(0, visible)
            .mapToObj(i -> new NamedColumn(shape.get(i).name(), columns.get(i)))
            .toList(),
        List.of());
  }

  private boolean reads(LogicalNode node) {
    return LogicalNodes.openRecursions(node).contains(number);
  }

  /**
   * Brings the columns after the first {@code visible}, which end with the depth, to the node's
   * output.
   */
  private Carrying carry(LogicalNode node, int visible) {
    if (node instanceof LogicalNode.Iteration rows) {
      return new Carrying(node, rows.outputs().subList(visible, rows.outputs().size()));
    } else if (node instanceof LogicalNode.Union union) {
      return carryThroughUnion(union, visible);
    } else if (node instanceof LogicalNode.Apply apply) {
      Carrying joined = carry(apply.join(), visible);
      return new Carrying(
          new LogicalNode.Apply((LogicalNode.Join) joined.node, apply.guard()), joined.columns);
    } else if (node instanceof LogicalNode.Join join) {
      return carryThroughJoin(join, visible);
    }
    require(
        !(node instanceof LogicalNode.Recursion)
            && !(node instanceof LogicalNode.Aggregate total && total.total()));
    Carrying input = carry(node.inputs().get(0), visible);
    if (node instanceof LogicalNode.Aggregate aggregate) {
      return new Carrying(
          new LogicalNode.Aggregate(
              input.node,
              Lists.concat(input.columns, aggregate.groups()),
              aggregate.carried(),
              aggregate.calls(),
              false),
          input.columns);
    }
    return new Carrying(
        node instanceof LogicalNode.Partitioned partitioned
            ? partitioned.within(input.node, input.columns)
            : LogicalNodes.mapInputs(node, old -> input.node),
        input.columns);
  }

  private Carrying carryThroughJoin(LogicalNode.Join join, int visible) {
    boolean left = reads(join.left());
    boolean right = reads(join.right());
    require(
        join.kind() != Relation.Join.Kind.FULL
            && (left || join.kind() == Relation.Join.Kind.INNER));
    Carrying first = left ? carry(join.left(), visible) : new Carrying(join.left(), List.of());
    Carrying second = right ? carry(join.right(), visible) : new Carrying(join.right(), List.of());
    Scalar condition = join.condition();
    if (left && right) {
      require(first.columns.size() == 1);
      condition =
          Scalars.and(
              Scalars.compare(
                  ScalarOperator.SpecialForm.EQUAL, first.columns.get(0), second.columns.get(0)),
              condition);
    }
    return new Carrying(
        new LogicalNode.Join(join.kind(), first.node, second.node, condition, join.mark()),
        left ? first.columns : second.columns);
  }

  private Carrying carryThroughUnion(LogicalNode.Union union, int visible) {
    require(union.inputs().stream().allMatch(this::reads));
    List<Carrying> inputs = union.inputs().stream().map(input -> carry(input, visible)).toList();
    List<Variable> columns = inputs.get(0).columns.stream().map(context.variables()::like).toList();
    return new Carrying(
        new LogicalNode.Union(
            inputs.stream().map(Carrying::node).toList(),
            IntStream.range(0, inputs.size())
                .mapToObj(
                    i -> Lists.<Variable>concat(union.sources().get(i), inputs.get(i).columns))
                .toList(),
            Lists.concat(union.outputs(), columns)),
        columns);
  }

  private void require(boolean followsFromRows) {
    if (!followsFromRows) {
      throw new Refusal(
          at,
          "a recursive term that can give rows where "
              + definition.name()
              + " has none is not supported",
          "join "
              + definition.name()
              + " in FROM, with an inner join or on the left of a LEFT JOIN");
    }
  }
}
