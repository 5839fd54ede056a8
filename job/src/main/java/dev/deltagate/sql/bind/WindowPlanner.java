package dev.deltagate.sql.bind;

import dev.deltagate.model.value.SqlType;
import dev.deltagate.model.value.Value;
import dev.deltagate.plan.Relation.TopK.Ranking;
import dev.deltagate.plan.WindowFrame;
import dev.deltagate.plan.WindowFunction;
import dev.deltagate.sql.aggregate.Aggregates;
import dev.deltagate.sql.algebra.LogicalNode;
import dev.deltagate.sql.expression.Scalar;
import dev.deltagate.sql.expression.Scalar.Variable;
import dev.deltagate.sql.expression.ScalarOperator.SpecialForm;
import dev.deltagate.sql.expression.Scalars;
import dev.deltagate.sql.function.InternalFunctions;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/**
 * Expresses one window function by what {@link WindowNodes} offers: ranks, aggregates of a whole
 * partition, and functions of a frame. It adds the columns that the function reads to the plan.
 */
final class WindowPlanner {
  private final StatementContext context;
  private final PlanBuilder builder;
  private final WindowNodes nodes;
  private final BoundWindowFunction function;
  private final List<Variable> partition;

  /** The written order, or without one that of the subquery that the rows come from. */
  private final List<SortExpression> order;

  WindowPlanner(
      StatementContext context,
      PlanBuilder builder,
      WindowNodes nodes,
      BoundWindowFunction function,
      List<SortExpression> inputOrder) {
    this.context = context;
    this.builder = builder;
    this.nodes = nodes;
    this.function = function;
    this.partition = builder.materialize(function.partition()).stream().distinct().toList();
    this.order = function.order().isEmpty() ? inputOrder : function.order();
  }

  /** The function's value, once the nodes are added to the plan. */
  Scalar plan() {
    if (function.aggregate() != null) {
      return function.aggregate().keying().remove(aggregate(function.aggregate()));
    }
    return switch (function.name()) {
      case "first_value" -> pick(1, function.frame());
      case "last_value" -> pick(WindowFunction.Pick.LAST, function.frame());
      case "nth_value" -> pick(function.count(), function.frame());
      case "lag" -> neighbour(-function.count());
      case "lead" -> neighbour(function.count());
      case "ntile" ->
          Scalars.internal(
              InternalFunctions.TILE,
              List.of(rank(Ranking.ROW_NUMBER), size(), function.arguments().get(0)),
              SqlType.INT4);
      case "percent_rank" ->
          Scalars.internal(
              InternalFunctions.RELATIVE_RANK, List.of(rank(Ranking.RANK), size()), SqlType.FLOAT8);
      case "cume_dist" ->
          Scalars.internal(
              InternalFunctions.SHARE, List.of(count(WindowFrame.RUNNING), size()), SqlType.FLOAT8);
      default -> rank(Ranking.valueOf(function.name().toUpperCase(Locale.ROOT)));
    };
  }

  private Scalar aggregate(BoundAggregate aggregate) {
    boolean whole = function.frame().equals(WindowFrame.WHOLE);
    LogicalNode.Call call =
        aggregate.materialize(
            builder, aggregate.newResult(context.variables()), whole ? order : List.of());
    return whole
        ? nodes.total(partition, call)
        : overFrame(
            call.result(),
            new WindowFunction.Aggregate(call.function(), function.frame()),
            call.arguments(),
            call.filter());
  }

  /** The default is computed only for rows without such a neighbour, as in PostgreSQL. */
  private Scalar neighbour(long offset) {
    WindowFrame.Bound row = new WindowFrame.Rows(offset);
    WindowFrame frame = new WindowFrame(row, row, WindowFrame.Exclusion.NO_OTHERS);
    Scalar found = pick(1, frame);
    Scalar otherwise = function.arguments().get(2);
    if (otherwise instanceof Scalar.Literal literal && literal.value() == Value.NULL) {
      return found;
    }
    return Scalars.choose(
        Scalars.compare(SpecialForm.EQUAL, count(frame), Scalars.integer(0, SqlType.INT8)),
        builder.resolve(otherwise),
        found);
  }

  private Variable pick(long place, WindowFrame frame) {
    Variable value = builder.materialize(function.arguments().get(0));
    return overFrame(
        context.variables().like(value),
        new WindowFunction.Pick(value.type(), place, frame),
        List.of(value),
        null);
  }

  private Variable count(WindowFrame frame) {
    return overFrame(
        context.variables().of(SqlType.INT8),
        new WindowFunction.Aggregate(Aggregates.COUNT_ROWS, frame),
        List.of(),
        null);
  }

  private Variable overFrame(
      Variable result,
      WindowFunction computed,
      List<Variable> arguments,
      @Nullable Variable filter) {
    return nodes.overFrame(
        ordering(computed.dependsOnTies()),
        new LogicalNode.WindowCall(result, computed, arguments, filter));
  }

  private Variable rank(Ranking ranking) {
    return nodes.rank(ordering(ranking == Ranking.ROW_NUMBER), ranking);
  }

  private Variable size() {
    return nodes.total(
        partition,
        new LogicalNode.Call(
            context.variables().of(SqlType.INT8), Aggregates.COUNT_ROWS, List.of()));
  }

  private WindowNodes.Ordering ordering(boolean dependsOnTies) {
    return new WindowNodes.Ordering(
        partition,
        builder.order(dependsOnTies ? order : function.order()),
        function.order().size());
  }
}
