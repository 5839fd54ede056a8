package dev.deltagate.sql.optimize;

import dev.deltagate.model.catalog.FunctionServer;
import dev.deltagate.model.value.Row;
import dev.deltagate.plan.AggregateCall;
import dev.deltagate.plan.Expression;
import dev.deltagate.plan.Relation;
import dev.deltagate.plan.Relation.Join.Kind;
import dev.deltagate.plan.ServerFunction;
import dev.deltagate.plan.WindowCall;
import dev.deltagate.sql.algebra.Dependencies;
import dev.deltagate.sql.algebra.Lists;
import dev.deltagate.sql.algebra.LogicalNode;
import dev.deltagate.sql.algebra.LogicalNodes;
import dev.deltagate.sql.expression.ClockExpression;
import dev.deltagate.sql.expression.Equality;
import dev.deltagate.sql.expression.Predicates;
import dev.deltagate.sql.expression.Scalar;
import dev.deltagate.sql.expression.Scalar.Variable;
import dev.deltagate.sql.expression.ScalarOperator;
import dev.deltagate.sql.expression.Scalars;
import dev.deltagate.sql.expression.Unnest;
import dev.deltagate.sql.syntax.Refusal;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Turns the logical plan into the engine's relations, pruning columns on the way. Each node is told
 * which of its columns are needed, so no others are read, computed or stored. A join is removed if
 * it changes no row count and adds no needed column.
 */
final class PhysicalPlanner {
  private final Optimizer optimizer;

  PhysicalPlanner(Optimizer optimizer) {
    this.optimizer = optimizer;
  }

  /** The relation with these columns, computed from the node's. */
  Relation plan(LogicalNode node, List<? extends Scalar> columns) {
    return planWithExactly(node, columns).relation();
  }

  private PhysicalRelation planWithExactly(LogicalNode node, List<? extends Scalar> columns) {
    return planWithAtLeast(node, with(Set.of(), columns)).project(columns);
  }

  /**
   * Plans a node with just the needed columns, in the node's order, followed by the other
   * expressions.
   */
  private PhysicalRelation planWithOnly(
      LogicalNode node, Set<Variable> needed, List<? extends Scalar> others) {
    Set<Variable> plain = with(needed, others.stream().filter(Variable.class::isInstance).toList());
    return planWithExactly(
        node,
        Lists.<Scalar>concat(among(node.outputs(), plain), others).stream().distinct().toList());
  }

  private PhysicalRelation planWithAtLeast(LogicalNode node, Set<Variable> needed) {
    if (node instanceof LogicalNode.Scan scan) {
      return PhysicalRelation.of(
          new Relation.Scan(scan.table(), select(scan.columns(), scan.outputs(), needed)),
          among(scan.outputs(), needed));
    } else if (node instanceof LogicalNode.Values values) {
      return constant(
          among(values.outputs(), needed),
          values.rows().stream()
              .map(row -> Row.of(select(row, values.outputs(), needed)))
              .toList());
    } else if (node instanceof LogicalNode.Filter filter) {
      PhysicalRelation input =
          planWithAtLeast(filter.input(), with(needed, List.of(filter.predicate())));
      return new PhysicalRelation(
          new Relation.Filter(input.relation(), input.predicate(filter.predicate())),
          input.columns());
    } else if (node instanceof LogicalNode.Shared shared) {
      List<Variable> own = select(shared.subquery().columns(), shared.outputs(), needed);
      return PhysicalRelation.of(
          optimizer.shared(shared.subquery(), own).project(own).relation(),
          among(shared.outputs(), needed));
    } else if (node instanceof LogicalNode.Iteration rows) {
      return PhysicalRelation.of(
          new Relation.Iteration(rows.outputs().stream().map(Variable::type).toList()),
          rows.outputs());
    } else if (node instanceof LogicalNode.Recursion recursion) {
      return recursion(recursion);
    } else if (node instanceof LogicalNode.Evaluate evaluate) {
      return evaluate(evaluate, needed);
    } else if (node instanceof LogicalNode.Compute compute) {
      return compute(compute, needed);
    } else if (node instanceof LogicalNode.Expand expand) {
      return expand(expand, needed);
    } else if (node instanceof LogicalNode.Repeat repeat) {
      PhysicalRelation input = planWithOnly(repeat.input(), needed, List.of(repeat.count()));
      return new PhysicalRelation(
          new Relation.Repeat(input.relation(), input.index(repeat.count())), input.columns());
    } else if (node instanceof LogicalNode.Union union) {
      List<Relation> inputs =
          IntStream.range(0, union.inputs().size())
              .mapToObj(
                  i ->
                      plan(
                          union.inputs().get(i),
                          select(union.sources().get(i), union.outputs(), needed)))
              .toList();
      return PhysicalRelation.of(new Relation.Union(inputs), among(union.outputs(), needed));
    } else if (node instanceof LogicalNode.Aggregate aggregate) {
      return aggregate(aggregate, needed);
    } else if (node instanceof LogicalNode.Window window) {
      return window(window, needed);
    }
    return node instanceof LogicalNode.TopK top
        ? topK(top, needed)
        : join((LogicalNode.Join) node, needed);
  }

  private static PhysicalRelation constant(List<Variable> columns, List<Row> rows) {
    return PhysicalRelation.of(
        new Relation.Constant(columns.stream().map(Variable::type).toList(), rows), columns);
  }

  private PhysicalRelation compute(LogicalNode.Compute compute, Set<Variable> needed) {
    List<Scalar> values = select(compute.values(), compute.columns(), needed);
    if (values.isEmpty()) {
      return planWithAtLeast(compute.input(), needed);
    }
    List<Scalar> columns = Lists.concat(among(compute.input().outputs(), needed), values);
    return PhysicalRelation.of(plan(compute.input(), columns), among(compute.outputs(), needed));
  }

  private PhysicalRelation recursion(LogicalNode.Recursion recursion) {
    if (!LogicalNodes.openRecursions(recursion).isEmpty()) {
      throw new Refusal(
          Refusal.NOWHERE,
          "a recursion that depends on the rows of another around it is not supported",
          "compute the inner one for all values, in a WITH query of its own, and join it");
    }
    return PhysicalRelation.of(
        new Relation.Recursion(
            plan(recursion.input(), recursion.outputs()), recursion.distinct(), recursion.limit()),
        recursion.outputs());
  }

  private PhysicalRelation evaluate(LogicalNode.Evaluate evaluate, Set<Variable> needed) {
    if (!needed.contains(evaluate.value())) {
      return planWithAtLeast(evaluate.input(), needed);
    }
    Scalar.Operation expression = (Scalar.Operation) evaluate.expression();
    PhysicalRelation input =
        planWithOnly(evaluate.input(), with(needed, List.of(expression)), List.of());
    Relation relation =
        expression.operator() instanceof ScalarOperator.Remote remote
            ? new Relation.ServerCall(
                input.relation(),
                new ServerFunction(
                    remote.source(),
                    remote.sql(i -> remote.typed(i, FunctionServer.argument(i))),
                    remote.revision(),
                    expression.type()),
                expression.operands().stream().<Expression>map(input::rowExpression).toList(),
                input.indexes(List.copyOf(expression.variables())))
            : new Relation.Timed(
                input.relation(),
                new ClockExpression(input.rowExpression(expression), input.columns().size()));
    return new PhysicalRelation(
        relation, Lists.concat(input.columns(), List.of(evaluate.value(), evaluate.error())));
  }

  private PhysicalRelation expand(LogicalNode.Expand expand, Set<Variable> needed) {
    PhysicalRelation input =
        planWithOnly(expand.input(), with(needed, List.of(expand.array())), List.of());
    boolean numbered = needed.contains(expand.ordinality());
    List<Variable> added =
        Lists.concat(expand.columns(), numbered ? List.of(expand.ordinality()) : List.of());
    return new PhysicalRelation(
        new Relation.Expand(
            input.relation(),
            new Unnest(input.rowExpression(expand.array()), expand.spread(), numbered)),
        Lists.concat(input.columns(), added));
  }

  private PhysicalRelation aggregate(LogicalNode.Aggregate aggregate, Set<Variable> needed) {
    List<Variable> groups = Lists.concat(aggregate.groups(), among(aggregate.carried(), needed));
    List<LogicalNode.Call> calls =
        aggregate.calls().stream().filter(call -> needed.contains(call.result())).toList();
    if (aggregate.total() && calls.isEmpty()) {
      return planWithAtLeast(LogicalNode.ONE_EMPTY_ROW, needed);
    }
    Set<Variable> read = new HashSet<>(groups);
    for (LogicalNode.Call call : calls) {
      read.addAll(call.arguments());
      Optional.ofNullable(call.filter()).ifPresent(read::add);
      call.order().forEach(key -> read.add(key.column()));
    }
    PhysicalRelation input = planWithOnly(aggregate.input(), read, List.of());
    List<AggregateCall> planned =
        calls.stream()
            .map(
                call ->
                    new AggregateCall(
                        call.function(),
                        input.indexes(call.arguments()),
                        call.distinct(),
                        call.filter() == null ? -1 : input.index(call.filter()),
                        input.order(CollectionOrder.of(call, calls, aggregate))))
            .toList();
    return PhysicalRelation.of(
        new Relation.Aggregate(input.relation(), input.indexes(groups), planned, aggregate.total()),
        Lists.concat(groups, calls.stream().map(LogicalNode.Call::result).toList()));
  }

  private PhysicalRelation topK(LogicalNode.TopK top, Set<Variable> needed) {
    boolean numbered = needed.contains(top.rank());
    if (top.limit() == 0) {
      return constant(among(top.outputs(), needed), List.of());
    } else if (!numbered && top.offset() == 0 && top.limit() == Long.MAX_VALUE) {
      return planWithAtLeast(top.input(), needed);
    }
    PhysicalRelation input =
        planWithOnly(
            top.input(),
            needed,
            Lists.concat(
                top.partition(), top.order().stream().map(LogicalNode.SortKey::column).toList()));
    return new PhysicalRelation(
        new Relation.TopK(
            input.relation(),
            input.indexes(top.partition()),
            input.order(top.order()),
            top.ranking(),
            top.offset(),
            top.limit(),
            numbered),
        Lists.concat(input.columns(), numbered ? List.of(top.rank()) : List.of()));
  }

  private PhysicalRelation window(LogicalNode.Window window, Set<Variable> needed) {
    List<LogicalNode.WindowCall> calls =
        window.calls().stream().filter(call -> needed.contains(call.result())).toList();
    if (calls.isEmpty()) {
      return planWithAtLeast(window.input(), needed);
    }
    List<LogicalNode.SortKey> order =
        calls.stream().anyMatch(call -> call.function().dependsOnTies())
            ? window.order()
            : window.order().subList(0, window.peerColumns());
    List<Variable> read = new ArrayList<>(window.partition());
    order.forEach(key -> read.add(key.column()));
    for (LogicalNode.WindowCall call : calls) {
      read.addAll(call.arguments());
      Optional.ofNullable(call.filter()).ifPresent(read::add);
    }
    PhysicalRelation input = planWithOnly(window.input(), needed, read);
    List<WindowCall> planned =
        calls.stream()
            .map(
                call ->
                    new WindowCall(
                        call.function(),
                        input.indexes(call.arguments()),
                        call.filter() == null ? -1 : input.index(call.filter())))
            .toList();
    return new PhysicalRelation(
        new Relation.Window(
            input.relation(),
            input.indexes(window.partition()),
            input.order(order),
            window.peerColumns(),
            planned),
        Lists.concat(input.columns(), calls.stream().map(LogicalNode.WindowCall::result).toList()));
  }

  private PhysicalRelation join(LogicalNode.Join join, Set<Variable> needed) {
    if (isRemovable(join, needed)) {
      return planWithAtLeast(join.left(), needed);
    }
    List<Scalar> rest = new ArrayList<>(Predicates.conjuncts(join.condition()));
    List<Equality> keys = takeKeys(join, rest);
    Set<Variable> stored = with(needed, rest);
    // If it matters only whether the right side has any row, reduce it to at most one. Otherwise
    // each change to it would visit every left row.
    boolean anyRow =
        !join.emitsRight() && keys.isEmpty() && !Scalars.and(rest).uses(join.right().outputs());
    PhysicalRelation left =
        planWithOnly(join.left(), stored, keys.stream().map(Equality::left).toList());
    PhysicalRelation right =
        planWithOnly(
            anyRow ? LogicalNode.Aggregate.distinct(join.right(), List.of()) : join.right(),
            stored,
            keys.stream().map(Equality::right).toList());
    PhysicalRelation pair =
        new PhysicalRelation(left.relation(), Lists.concat(left.columns(), right.columns()));
    Relation joined =
        new Relation.Join(
            join.kind(),
            left.relation(),
            right.relation(),
            keys.stream()
                .map(
                    key ->
                        new Relation.Join.Key(
                            left.index(key.left()), right.index(key.right()), key.nullsMatch()))
                .toList(),
            rest.isEmpty() ? null : pair.predicate(Scalars.and(rest)));
    return new PhysicalRelation(
        joined,
        join.emitsRight()
            ? pair.columns()
            : Lists.concat(left.columns(), Stream.ofNullable(join.mark()).toList()));
  }

  private static boolean isRemovable(LogicalNode.Join join, Set<Variable> needed) {
    List<Variable> right = join.right().outputs();
    if (join.kind() == Kind.MARK) {
      return !needed.contains(join.mark());
    } else if (!Collections.disjoint(right, needed)) {
      return false;
    }
    return join.kind() == Kind.LEFT
        ? Dependencies.of(new LogicalNode.Filter(join.right(), join.condition())).isKey(List.of())
        : join.kind() == Kind.INNER
            && join.condition().equals(Scalars.TRUE)
            && LogicalNodes.isSingleRow(join.right());
  }

  /**
   * Removes and returns the equalities that become the join's keys. A key is computed for every row
   * of its side, matched or not, so one that may raise is used only if there is no other.
   */
  private static List<Equality> takeKeys(LogicalNode.Join join, List<Scalar> conditions) {
    List<Variable> left = join.left().outputs();
    List<Variable> right = join.right().outputs();
    boolean safeKey =
        conditions.stream()
            .anyMatch(
                condition ->
                    !condition.mayRaise() && Equality.between(condition, left, right) != null);
    List<Equality> keys = new ArrayList<>();
    for (Scalar condition : List.copyOf(conditions)) {
      Equality key = Equality.between(condition, left, right);
      if (key != null && !(safeKey && condition.mayRaise())) {
        conditions.remove(condition);
        keys.add(
            new Equality(
                guarded(key.left(), conditions, right),
                guarded(key.right(), conditions, left),
                key.nullsMatch()));
      }
    }
    return keys;
  }

  private static Scalar guarded(Scalar key, List<Scalar> conditions, List<Variable> otherSide) {
    return key.mayRaise()
        ? Scalars.onlyIf(
            Scalars.and(
                PredicatePushdown.takeMovable(new ArrayList<>(conditions), otherSide, false)),
            key)
        : key;
  }

  private static Set<Variable> with(Set<Variable> needed, List<? extends Scalar> scalars) {
    Set<Variable> all = new HashSet<>(needed);
    scalars.forEach(scalar -> all.addAll(scalar.variables()));
    return all;
  }

  private static List<Variable> among(List<Variable> columns, Set<Variable> needed) {
    return columns.stream().filter(needed::contains).toList();
  }

  /** The items that stand in the places of the needed columns. */
  private static <T> List<T> select(List<T> items, List<Variable> columns, Set<Variable> needed) {
    return IntStream.range(0, columns.size())
        .filter(i -> needed.contains(columns.get(i)))
        .mapToObj(items::get)
        .toList();
  }
}
