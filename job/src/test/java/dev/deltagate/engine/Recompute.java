package dev.deltagate.engine;

import dev.deltagate.model.catalog.Column;
import dev.deltagate.model.catalog.TableName;
import dev.deltagate.model.value.Projection;
import dev.deltagate.model.value.Row;
import dev.deltagate.model.value.SqlType;
import dev.deltagate.model.value.Times;
import dev.deltagate.model.value.Value;
import dev.deltagate.model.value.ValueOrder;
import dev.deltagate.plan.AggregateCall;
import dev.deltagate.plan.AggregateFunction;
import dev.deltagate.plan.Expression;
import dev.deltagate.plan.Relation;
import dev.deltagate.plan.SortColumn;
import dev.deltagate.plan.TimedExpression;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.BiPredicate;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/** The operators' naive twin: computes a relation from scratch. */
final class Recompute {
  private final Function<TableName, List<Row>> tables;

  private final long clock;
  private List<Row> iteration = List.of();

  /** The clock is in microseconds since 1970. */
  Recompute(Function<TableName, List<Row>> tables, long clock) {
    this.tables = tables;
    this.clock = clock - Times.EPOCH_DAY * Times.DAY;
  }

  List<Row> rows(Relation relation) {
    if (relation instanceof Relation.Scan scan) {
      Projection columns = new Projection(scan.columns().stream().map(Column::position).toList());
      return tables.apply(scan.table().name()).stream().map(columns::apply).toList();
    } else if (relation instanceof Relation.Constant constant) {
      return constant.rows();
    } else if (relation instanceof Relation.Filter filter) {
      Expression.Evaluator test = filter.predicate().compile();
      return rows(filter.input()).stream()
          .filter(row -> test.evaluate(row) == Value.Bool.TRUE)
          .toList();
    } else if (relation instanceof Relation.Project project) {
      List<Expression.Evaluator> columns =
          project.columns().stream().map(Expression::compile).toList();
      return rows(project.input()).stream()
          .map(row -> Row.of(columns.stream().map(column -> column.evaluate(row)).toList()))
          .toList();
    } else if (relation instanceof Relation.Expand expand) {
      return rows(expand.input()).stream()
          .flatMap(row -> expand.function().compile().apply(row).stream().map(row::concat))
          .toList();
    } else if (relation instanceof Relation.Repeat repeat) {
      return rows(repeat.input()).stream()
          .flatMap(
              row -> LongStream.range(0, row.get(repeat.column()).asLong()).mapToObj(copy -> row))
          .toList();
    } else if (relation instanceof Relation.Timed timed) {
      TimedExpression.Timer timer = timed.expression().compile();
      return rows(timed.input()).stream()
          .map(row -> row.concat(Row.of(timer.evaluate(row, clock), Value.NULL)))
          .toList();
    } else if (relation instanceof Relation.Recursion recursion) {
      return recursion(recursion);
    } else if (relation instanceof Relation.Iteration) {
      return iteration;
    } else if (relation instanceof Relation.Join join) {
      return join(join);
    } else if (relation instanceof Relation.Aggregate aggregate) {
      return aggregate(aggregate);
    } else if (relation instanceof Relation.Window window) {
      return groups(window.input(), window.partition()).values().stream()
          .flatMap(rows -> new RecomputeWindow(window, rows).rows().stream())
          .toList();
    } else if (relation instanceof Relation.TopK top) {
      return groups(top.input(), top.partition()).values().stream()
          .flatMap(rows -> top(top, rows).stream())
          .toList();
    }
    return relation.inputs().stream().flatMap(input -> rows(input).stream()).toList();
  }

  private List<Row> recursion(Relation.Recursion recursion) {
    int depthColumn = recursion.types().size() - 1;
    Projection values = new Projection(IntStream.range(0, depthColumn).boxed().toList());
    List<Row> outer = iteration;
    List<Row> all = new ArrayList<>();
    Set<Row> seen = new HashSet<>();
    iteration = List.of();
    do {
      long done = iteration.isEmpty() ? -1 : iteration.get(0).get(depthColumn).asLong();
      iteration =
          rows(recursion.input()).stream()
              .filter(row -> row.get(depthColumn).asLong() > done)
              .filter(row -> !recursion.distinct() || seen.add(values.apply(row)))
              .toList();
      all.addAll(iteration);
    } while (!iteration.isEmpty());
    iteration = outer;
    return all;
  }

  private List<Row> join(Relation.Join join) {
    List<Row> lefts = rows(join.left());
    List<Row> rights = rows(join.right());
    Expression.Evaluator condition =
        join.condition() == null ? row -> Value.of(true) : join.condition().compile();
    BiPredicate<Row, Row> match =
        (left, right) ->
            join.keys().stream()
                    .allMatch(
                        key ->
                            left.get(key.left()).equals(right.get(key.right()))
                                && (key.nullsMatch() || !left.isNull(key.left())))
                && condition.evaluate(left.concat(right)) == Value.Bool.TRUE;
    List<Row> result = new ArrayList<>();
    for (Row left : lefts) {
      List<Row> pairs =
          rights.stream().filter(right -> match.test(left, right)).map(left::concat).toList();
      result.addAll(
          switch (join.kind()) {
            case INNER -> pairs;
            case LEFT, FULL ->
                pairs.isEmpty()
                    ? List.of(left.concat(Row.nulls(join.right().types().size())))
                    : pairs;
            case SEMI -> pairs.isEmpty() ? List.of() : List.of(left);
            case ANTI -> pairs.isEmpty() ? List.of(left) : List.of();
            case MARK -> List.of(left.concat(Row.of(Value.of(!pairs.isEmpty()))));
          });
    }
    if (join.kind() == Relation.Join.Kind.FULL) {
      rights.stream()
          .filter(right -> lefts.stream().noneMatch(left -> match.test(left, right)))
          .forEach(right -> result.add(Row.nulls(join.left().types().size()).concat(right)));
    }
    return result;
  }

  private Map<Row, List<Row>> groups(Relation input, List<Integer> columns) {
    return rows(input).stream()
        .collect(
            Collectors.groupingBy(
                new Projection(columns)::apply, HashMap::new, Collectors.toList()));
  }

  private List<Row> aggregate(Relation.Aggregate aggregate) {
    Map<Row, List<Row>> groups = groups(aggregate.input(), aggregate.groups());
    if (aggregate.total()) {
      groups.putIfAbsent(Row.EMPTY, List.of());
    }
    List<SqlType> types = aggregate.input().types();
    return groups.entrySet().stream()
        .map(
            group ->
                group
                    .getKey()
                    .concat(
                        Row.of(
                            aggregate.calls().stream()
                                .map(call -> call(call, types, group.getValue()))
                                .toList())))
        .toList();
  }

  static Value call(AggregateCall call, List<SqlType> types, List<Row> group) {
    Stream<Row> counted =
        group.stream()
            .filter(row -> call.filter() < 0 || row.get(call.filter()) == Value.Bool.TRUE)
            .sorted(order(call.order(), types))
            .map(new Projection(call.arguments())::apply)
            .filter(
                row ->
                    call.arguments().isEmpty() || !call.function().skipsNulls() || !row.isNull(0));
    List<Row> arguments = (call.distinct() ? counted.distinct() : counted).toList();
    if (call.function() instanceof AggregateFunction.Running running) {
      return running.result(
          arguments.stream()
              .reduce(running.empty(), (summary, row) -> running.add(summary, row, 1)));
    }
    if (call.function() instanceof AggregateFunction.Extreme extreme) {
      return arguments.stream()
          .min(
              order(List.of(new SortColumn(0, extreme.greatest(), false)), List.of(extreme.type())))
          .orElse(Row.EMPTY)
          .get(0);
    }
    return ((AggregateFunction.Collecting) call.function()).result(arguments);
  }

  private static List<Row> top(Relation.TopK top, List<Row> partition) {
    Comparator<Row> order = order(top.order(), top.input().types());
    List<Row> sorted =
        partition.stream()
            .sorted(order.thenComparing(Row::bytes, Arrays::compareUnsigned))
            .toList();
    List<Row> shown = new ArrayList<>();
    long rank = 0;
    for (int i = 0; i < sorted.size(); i++) {
      if (i == 0
          || top.ranking() == Relation.TopK.Ranking.ROW_NUMBER
          || order.compare(sorted.get(i - 1), sorted.get(i)) != 0) {
        rank = top.ranking() == Relation.TopK.Ranking.DENSE_RANK ? rank + 1 : i + 1;
      }
      if (rank > top.offset() && rank - top.offset() <= top.limit()) {
        shown.add(top.numbered() ? sorted.get(i).concat(Row.of(Value.of(rank))) : sorted.get(i));
      }
    }
    return shown;
  }

  static Comparator<Row> order(List<SortColumn> columns, List<SqlType> types) {
    Comparator<Row> order = Comparator.comparing(unused -> 0);
    for (SortColumn column : columns) {
      Comparator<Value> values = ValueOrder.of(types.get(column.column()));
      Comparator<Value> directed = column.descending() ? values.reversed() : values;
      order =
          order.thenComparing(
              row -> row.isNull(column.column()) ? null : row.get(column.column()),
              column.nullsFirst()
                  ? Comparator.nullsFirst(directed)
                  : Comparator.nullsLast(directed));
    }
    return order;
  }
}
