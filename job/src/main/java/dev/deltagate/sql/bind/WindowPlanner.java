package dev.deltagate.sql.bind;

import dev.deltagate.model.value.SqlType;
import dev.deltagate.plan.Relation.Join.Kind;
import dev.deltagate.plan.Relation.TopK.Ranking;
import dev.deltagate.sql.aggregate.Aggregates;
import dev.deltagate.sql.algebra.Dependencies;
import dev.deltagate.sql.algebra.Lists;
import dev.deltagate.sql.algebra.LogicalNode;
import dev.deltagate.sql.algebra.LogicalNodes;
import dev.deltagate.sql.algebra.Variables;
import dev.deltagate.sql.expression.Scalar;
import dev.deltagate.sql.expression.Scalar.Variable;
import dev.deltagate.sql.expression.ScalarOperator.SpecialForm;
import dev.deltagate.sql.expression.Scalars;
import dev.deltagate.sql.function.InternalFunctions;
import dev.deltagate.sql.syntax.Refusal;
import dev.deltagate.sql.syntax.Term;
import java.util.List;
import java.util.Locale;
import java.util.function.Function;
import java.util.function.UnaryOperator;

/**
 * Plans one window function out of joins, aggregates and top-k, since the engine has no window
 * operator.
 *
 * <p>A rank is a top-k without a limit, which {@code WHERE rank <= 3} may later give one. Every
 * other function joins each row to a copy of the input: to the aggregate of its frame, to its
 * partition's first row, or to the row whose number is one less.
 */
final class WindowPlanner {
  private final StatementContext context;
  private final PlanBuilder builder;
  private final BoundWindowFunction function;
  private final List<Variable> partition;
  private final List<LogicalNode.SortKey> written;
  private final List<Variable> value;
  private final List<LogicalNode.Call> calls;

  /** Adds to the plan the columns that the function reads. */
  WindowPlanner(
      StatementContext context,
      PlanBuilder builder,
      BoundWindowFunction function,
      List<SortExpression> inputOrder) {
    this.context = context;
    this.builder = builder;
    this.function = function;
    List<SortExpression> order =
        function.order().isEmpty() && !function.name().endsWith("rank")
            ? inputOrder
            : function.order();
    BoundAggregate aggregate = function.aggregate();
    partition = builder.materialize(function.partition()).stream().distinct().toList();
    written =
        aggregate != null && function.frame().equals(Term.Frame.WHOLE)
            ? List.of()
            : builder.order(order);
    value = builder.materialize(function.arguments().stream().limit(1).toList());
    calls =
        aggregate == null
            ? List.of()
            : List.of(
                aggregate.materialize(builder, aggregate.newResult(context.variables()), order));
  }

  /** Adds the function to the plan, and returns its value. */
  Scalar add(LogicalNode input) {
    List<LogicalNode.SortKey> order =
        function.keepsTies()
            ? written
            : Dependencies.of(input).withTieBreakers(partition, written, input.outputs());
    if (!calls.isEmpty()) {
      return function.frame().equals(Term.Frame.WHOLE)
          ? total(input, calls.get(0))
          : function.frame().isRunning() ? running(input, order) : moving(input, order);
    }
    return switch (function.name()) {
      case "first_value" -> first(input, order);
      case "last_value" ->
          first(
              input,
              order.stream()
                  .map(
                      key ->
                          new LogicalNode.SortKey(
                              key.column(), !key.descending(), !key.nullsFirst()))
                  .toList());
      case "lag", "lead" -> neighbour(input, order);
      case "ntile" ->
          Scalars.internal(
              InternalFunctions.TILE,
              List.of(rank(order, Ranking.ROW_NUMBER), size(input), function.arguments().get(0)),
              SqlType.INT4);
      case "percent_rank" ->
          Scalars.internal(
              InternalFunctions.RELATIVE_RANK,
              List.of(rank(order, Ranking.RANK), size(input)),
              SqlType.FLOAT8);
      default -> rank(order, Ranking.valueOf(function.name().toUpperCase(Locale.ROOT)));
    };
  }

  private Variable rank(List<LogicalNode.SortKey> order, Ranking ranking) {
    LogicalNode.TopK ranked = ranked(builder.node(), order, ranking, Long.MAX_VALUE);
    builder.replace(ranked);
    return ranked.rank();
  }

  private Scalar size(LogicalNode input) {
    return total(
        input,
        new LogicalNode.Call(
            context.variables().of(SqlType.INT8), Aggregates.COUNT_ROWS, List.of()));
  }

  private Scalar total(LogicalNode input, LogicalNode.Call call) {
    return join(
            Kind.INNER,
            new LogicalNode.Aggregate(input, partition, List.of(), List.of(call), false),
            copy -> Scalars.TRUE)
        .of(call.result());
  }

  private Scalar first(LogicalNode input, List<LogicalNode.SortKey> order) {
    return join(Kind.INNER, ranked(input, order, Ranking.ROW_NUMBER, 1), copy -> Scalars.TRUE)
        .of(value.get(0));
  }

  private Scalar neighbour(LogicalNode input, List<LogicalNode.SortKey> order) {
    Scalar wanted =
        Scalars.builtin(
            function.name().equals("lag") ? "-" : "+",
            rank(order, Ranking.ROW_NUMBER),
            function.arguments().get(1));
    LogicalNode.TopK others = ranked(input, order, Ranking.ROW_NUMBER, Long.MAX_VALUE);
    Variables.Copy found =
        join(
            Kind.LEFT,
            others,
            copy -> Scalars.compare(SpecialForm.EQUAL, wanted, copy.of(others.rank())));
    return Scalars.choose(
        Scalars.isNull(found.of(others.rank())),
        builder.resolve(function.arguments().get(2)),
        found.of(value.get(0)));
  }

  /**
   * A running aggregate. Joins each distinct sort key to all rows up to it, aggregates by that key,
   * and joins the totals back to the rows.
   */
  private Scalar running(LogicalNode input, List<LogicalNode.SortKey> order) {
    List<Variable> keys =
        Lists.concat(partition, order.stream().map(LogicalNode.SortKey::column).toList()).stream()
            .distinct()
            .toList();
    if (function.frame().rows() && !Dependencies.of(input).isKey(keys)) {
      throw new Refusal(
          function.at(),
          "a running " + function.name() + "() by ROWS needs rows that have a key",
          "leave out the frame, so that rows that tie share a result");
    }
    context
        .warnings()
        .add(
            "the first result of a running "
                + function.name()
                + "() takes time in the square of a partition's size",
            "group the rows first, as by day");
    Variables.Copy sortKeys = context.variables().copy(LogicalNode.Aggregate.distinct(input, keys));
    Scalar upTo = Scalars.TRUE;
    for (int i = order.size() - 1; i >= 0; i--) {
      Variable column = order.get(i).column();
      upTo =
          Scalars.or(
              before(order.get(i), sortKeys.of(column)),
              Scalars.and(
                  Scalars.compare(SpecialForm.NOT_DISTINCT, column, sortKeys.of(column)), upTo));
    }
    LogicalNode pairs =
        new LogicalNode.Join(
            Kind.INNER, sortKeys.node(), input, Scalars.and(same(partition, sortKeys::of), upTo));
    Variables.Copy totals =
        context
            .variables()
            .copy(
                new LogicalNode.Aggregate(
                    pairs, keys.stream().map(sortKeys::of).toList(), List.of(), calls, false));
    builder.replace(
        new LogicalNode.Join(
            Kind.INNER,
            builder.node(),
            totals.node(),
            same(keys, key -> totals.of(sortKeys.of(key)))));
    return totals.of(calls.get(0).result());
  }

  private static Scalar before(LogicalNode.SortKey key, Variable other) {
    Scalar onlyOneNull =
        Scalars.and(
            Scalars.isNull(key.nullsFirst() ? key.column() : other),
            Scalars.not(Scalars.isNull(key.nullsFirst() ? other : key.column())));
    return Scalars.or(
        Scalars.compare(
            key.descending() ? SpecialForm.GREATER : SpecialForm.LESS, key.column(), other),
        onlyOneNull);
  }

  /**
   * A moving aggregate. Each row is repeated for every row number whose frame contains it, and the
   * copies are aggregated by that number. Under {@code ROWS 2 PRECEDING}, row 5 counts for 5, 6 and
   * 7.
   */
  private Scalar moving(LogicalNode input, List<LogicalNode.SortKey> order) {
    Variable own = rank(order, Ranking.ROW_NUMBER);
    LogicalNode.TopK numbered = ranked(input, order, Ranking.ROW_NUMBER, Long.MAX_VALUE);
    Scalar owners =
        Scalars.builtin(
            "generate_series",
            Scalars.builtin(
                "-", numbered.rank(), Scalars.integer(function.frame().end(), SqlType.INT8)),
            Scalars.builtin(
                "-", numbered.rank(), Scalars.integer(function.frame().start(), SqlType.INT8)));
    Variable owner = context.variables().of(SqlType.INT8);
    LogicalNode repeated =
        new LogicalNode.Expand(
            numbered, owners, false, List.of(owner), context.variables().of(SqlType.INT8));
    LogicalNode frames =
        new LogicalNode.Aggregate(
            repeated, Lists.concat(partition, List.of(owner)), List.of(), calls, false);
    Scalar result =
        join(Kind.LEFT, frames, copy -> Scalars.compare(SpecialForm.EQUAL, own, copy.of(owner)))
            .of(calls.get(0).result());
    return Aggregates.isCount(calls.get(0).function())
        ? Scalars.coalesce(result, Scalars.integer(0, SqlType.INT8))
        : result;
  }

  private LogicalNode.TopK ranked(
      LogicalNode input, List<LogicalNode.SortKey> order, Ranking ranking, long limit) {
    return new LogicalNode.TopK(
        input, partition, order, ranking, 0, limit, context.variables().of(SqlType.INT8));
  }

  /** Joins a copy of a node within each partition. */
  private Variables.Copy join(
      Kind kind, LogicalNode node, Function<Variables.Copy, Scalar> condition) {
    Variables.Copy copy = context.variables().copy(node);
    builder.replace(
        LogicalNodes.bounded(
            new LogicalNode.Join(
                kind,
                builder.node(),
                copy.node(),
                Scalars.and(same(partition, copy::of), condition.apply(copy)))));
    return copy;
  }

  private static Scalar same(List<Variable> columns, UnaryOperator<Variable> twin) {
    return Scalars.and(
        columns.stream()
            .map(column -> Scalars.compare(SpecialForm.NOT_DISTINCT, column, twin.apply(column)))
            .toList());
  }
}
