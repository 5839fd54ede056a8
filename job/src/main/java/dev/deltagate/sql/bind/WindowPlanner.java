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
 * Computes one window function. A rank is a top-k, whose limit a later WHERE may set. The others
 * join each row to a copy of the input: to its frame's aggregate, its first row or its neighbour.
 */
final class WindowPlanner {
  private final StatementContext context;
  private final PlanBuilder builder;
  private final BoundWindowFunction use;
  private final List<Variable> partition;
  private final List<LogicalNode.SortKey> written;
  private final List<Variable> value;
  private final List<LogicalNode.Call> calls;

  /** Adds to the block the columns that the function reads. */
  WindowPlanner(
      StatementContext context,
      PlanBuilder builder,
      BoundWindowFunction use,
      List<SortExpression> inputOrder) {
    this.context = context;
    this.builder = builder;
    this.use = use;
    List<SortExpression> order =
        use.order().isEmpty() && !use.name().endsWith("rank") ? inputOrder : use.order();
    BoundAggregate aggregate = use.aggregate();
    partition = builder.materialize(use.partition()).stream().distinct().toList();
    written =
        aggregate != null && use.frame().equals(Term.Frame.WHOLE)
            ? List.of()
            : builder.order(order);
    value = builder.materialize(use.arguments().stream().limit(1).toList());
    calls =
        aggregate == null
            ? List.of()
            : List.of(
                aggregate.materialize(builder, aggregate.newResult(context.variables()), order));
  }

  /** Adds the function to the block, and returns its value. */
  Scalar add(LogicalNode input) {
    List<LogicalNode.SortKey> order =
        use.keepsTies()
            ? written
            : Dependencies.of(input).withTieBreakers(partition, written, input.outputs());
    if (!calls.isEmpty()) {
      return use.frame().equals(Term.Frame.WHOLE)
          ? total(input, calls.get(0))
          : use.frame().isRunning() ? running(input, order) : moving(input, order);
    }
    return switch (use.name()) {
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
              List.of(rank(order, Ranking.ROW_NUMBER), size(input), use.arguments().get(0)),
              SqlType.INT4);
      case "percent_rank" ->
          Scalars.internal(
              InternalFunctions.RELATIVE_RANK,
              List.of(rank(order, Ranking.RANK), size(input)),
              SqlType.FLOAT8);
      default -> rank(order, Ranking.valueOf(use.name().toUpperCase(Locale.ROOT)));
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
            use.name().equals("lag") ? "-" : "+",
            rank(order, Ranking.ROW_NUMBER),
            use.arguments().get(1));
    LogicalNode.TopK others = ranked(input, order, Ranking.ROW_NUMBER, Long.MAX_VALUE);
    Variables.Copy found =
        join(
            Kind.LEFT,
            others,
            copy -> Scalars.compare(SpecialForm.EQUAL, wanted, copy.of(others.rank())));
    return Scalars.choose(
        Scalars.isNull(found.of(others.rank())),
        builder.resolve(use.arguments().get(2)),
        found.of(value.get(0)));
  }

  /** Aggregates, for each place in the order, the rows up to it. */
  private Scalar running(LogicalNode input, List<LogicalNode.SortKey> order) {
    List<Variable> keys =
        Lists.concat(partition, order.stream().map(LogicalNode.SortKey::column).toList()).stream()
            .distinct()
            .toList();
    if (use.frame().rows() && !Dependencies.of(input).isKey(keys)) {
      throw new Refusal(
          use.at(),
          "a running " + use.name() + "() by ROWS needs rows that have a key",
          "leave out the frame, so that rows that tie share a result");
    }
    context
        .warnings()
        .add(
            "the first result of a running "
                + use.name()
                + "() takes time in the square of a partition's size",
            "group the rows first, as by day");
    Variables.Copy places = context.variables().copy(LogicalNode.Aggregate.distinct(input, keys));
    Scalar upTo = Scalars.TRUE;
    for (int i = order.size() - 1; i >= 0; i--) {
      Variable column = order.get(i).column();
      upTo =
          Scalars.or(
              before(order.get(i), places.of(column)),
              Scalars.and(
                  Scalars.compare(SpecialForm.NOT_DISTINCT, column, places.of(column)), upTo));
    }
    LogicalNode pairs =
        new LogicalNode.Join(
            Kind.INNER, places.node(), input, Scalars.and(same(partition, places::of), upTo));
    Variables.Copy totals =
        context
            .variables()
            .copy(
                new LogicalNode.Aggregate(
                    pairs, keys.stream().map(places::of).toList(), List.of(), calls, false));
    builder.replace(
        new LogicalNode.Join(
            Kind.INNER,
            builder.node(),
            totals.node(),
            same(keys, key -> totals.of(places.of(key)))));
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
   * Hands each row to the numbers of the rows in whose frames it lies, and aggregates by number.
   */
  private Scalar moving(LogicalNode input, List<LogicalNode.SortKey> order) {
    Variable own = rank(order, Ranking.ROW_NUMBER);
    LogicalNode.TopK numbered = ranked(input, order, Ranking.ROW_NUMBER, Long.MAX_VALUE);
    Scalar owners =
        Scalars.builtin(
            "generate_series",
            Scalars.builtin("-", numbered.rank(), Scalars.integer(use.frame().end(), SqlType.INT8)),
            Scalars.builtin(
                "-", numbered.rank(), Scalars.integer(use.frame().start(), SqlType.INT8)));
    Variable owner = context.variables().of(SqlType.INT8);
    LogicalNode handed =
        new LogicalNode.Expand(
            numbered, owners, false, List.of(owner), context.variables().of(SqlType.INT8));
    LogicalNode frames =
        new LogicalNode.Aggregate(
            handed, Lists.concat(partition, List.of(owner)), List.of(), calls, false);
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
