package dev.deltagate.engine.exchange;

import dev.deltagate.model.value.Projection;
import dev.deltagate.model.value.Row;
import dev.deltagate.model.value.RowBuilder;
import dev.deltagate.model.value.Value;
import dev.deltagate.plan.Expression;
import dev.deltagate.plan.Relation;
import java.util.List;
import java.util.function.Function;
import java.util.function.UnaryOperator;

/** Compiles the stateless relations of an edge into one function of weighted rows. */
final class EdgeSteps {
  /** Takes weighted rows, and may throw {@link DataException}. */
  @FunctionalInterface
  interface RowConsumer {
    void accept(Row row, long weight);
  }

  private EdgeSteps() {}

  /** {@code forEachMade} wraps the steps that follow a set-returning function. */
  static RowConsumer compile(
      List<Relation.Unary> steps, RowConsumer end, UnaryOperator<RowConsumer> forEachMade) {
    RowConsumer next = end;
    for (int i = steps.size() - 1; i >= 0; i--) {
      Relation.Unary step = steps.get(i);
      next = compile(step, step instanceof Relation.Expand ? forEachMade.apply(next) : next);
    }
    return next;
  }

  private static RowConsumer compile(Relation.Unary step, RowConsumer next) {
    if (step instanceof Relation.Filter filter) {
      Expression.Evaluator predicate = filter.predicate().compile();
      return (row, weight) -> {
        if (predicate.evaluate(row) == Value.Bool.TRUE) {
          next.accept(row, weight);
        }
      };
    }
    if (step instanceof Relation.Project project) {
      return project(project.columns(), next);
    }
    if (step instanceof Relation.Expand expand) {
      Function<Row, List<Row>> function = expand.function().compile();
      return (row, weight) ->
          function.apply(row).forEach(made -> next.accept(row.concat(made), weight));
    }
    int column = ((Relation.Repeat) step).column();
    return (row, weight) -> {
      if (row.get(column) instanceof Value.Int times && times.value() > 0) {
        next.accept(row, Math.multiplyExact(weight, times.value()));
      }
    };
  }

  private static RowConsumer project(List<Expression> columns, RowConsumer next) {
    List<Integer> copied =
        columns.stream()
            .map(column -> column instanceof Expression.ColumnRef ref ? ref.index() : -1)
            .toList();
    if (!copied.contains(-1)) {
      Projection projection = new Projection(copied);
      return (row, weight) -> next.accept(projection.apply(row), weight);
    }
    int[] sources = copied.stream().mapToInt(Integer::intValue).toArray();
    Expression.Evaluator[] evaluators =
        columns.stream().map(Expression::compile).toArray(Expression.Evaluator[]::new);
    RowBuilder builder = new RowBuilder();
    return (row, weight) -> {
      builder.reset();
      for (int i = 0; i < sources.length; i++) {
        if (sources[i] >= 0) {
          builder.addColumn(row, sources[i]);
        } else {
          builder.add(evaluators[i].evaluate(row));
        }
      }
      next.accept(builder.build(), weight);
    };
  }
}
