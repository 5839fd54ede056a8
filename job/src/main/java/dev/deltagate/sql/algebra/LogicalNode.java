package dev.deltagate.sql.algebra;

import dev.deltagate.model.catalog.Column;
import dev.deltagate.model.catalog.Table;
import dev.deltagate.model.value.Value;
import dev.deltagate.plan.AggregateFunction;
import dev.deltagate.plan.Relation;
import dev.deltagate.plan.Relation.Join.Kind;
import dev.deltagate.plan.Relation.TopK.Ranking;
import dev.deltagate.plan.WindowFunction;
import dev.deltagate.sql.expression.Scalar;
import dev.deltagate.sql.expression.Scalar.Variable;
import java.util.List;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * A node of the logical plan. Each means what the {@link Relation} of the same name does, but names
 * its columns by variables rather than positions.
 */
public sealed interface LogicalNode {
  /** One row without columns. */
  LogicalNode ONE_EMPTY_ROW = new Values(List.of(), List.of(List.of()));

  List<LogicalNode> inputs();

  List<Variable> outputs();

  /** The same kind of node with each of its own parts mapped. */
  LogicalNode map(Mapping mapping);

  /**
   * The replacements for a node's inputs, its expressions, and the variables that it defines or
   * names.
   */
  record Mapping(
      UnaryOperator<LogicalNode> input,
      UnaryOperator<Scalar> scalar,
      UnaryOperator<Variable> variable) {
    LogicalNode of(LogicalNode node) {
      return input.apply(node);
    }

    Scalar of(Scalar expression) {
      return scalar.apply(expression);
    }

    List<Variable> of(List<Variable> variables) {
      return variables.stream().map(variable).toList();
    }

    @Nullable Variable optional(@Nullable Variable given) {
      return given == null ? null : variable.apply(given);
    }

    List<SortKey> order(List<SortKey> order) {
      return order.stream()
          .map(key -> new SortKey(variable.apply(key.column()), key.descending(), key.nullsFirst()))
          .toList();
    }
  }

  /** One column of an ordering. */
  record SortKey(Variable column, boolean descending, boolean nullsFirst) {}

  /** A node without inputs. */
  sealed interface Leaf extends LogicalNode {
    @Override
    default List<LogicalNode> inputs() {
      return List.of();
    }
  }

  /** A node with one input. */
  sealed interface Unary extends LogicalNode {
    LogicalNode input();

    @Override
    default List<LogicalNode> inputs() {
      return List.of(input());
    }

    @Override
    default List<Variable> outputs() {
      return input().outputs();
    }
  }

  /** A table, with a variable for each of the listed columns. */
  record Scan(Table table, List<Column> columns, List<Variable> outputs) implements Leaf {
    @Override
    public LogicalNode map(Mapping to) {
      return new Scan(table, columns, to.of(outputs));
    }
  }

  /** Fixed rows. */
  record Values(List<Variable> outputs, List<List<Value>> rows) implements Leaf {
    @Override
    public LogicalNode map(Mapping to) {
      return new Values(to.of(outputs), rows);
    }
  }

  /** One use of a subquery that is planned once for all of its uses. */
  record Shared(SharedSubquery subquery, List<Variable> outputs) implements Leaf {
    @Override
    public LogicalNode map(Mapping to) {
      return new Shared(subquery, to.of(outputs));
    }
  }

  /** The rows so far of the {@link Recursion} that has the same number. */
  record Iteration(int number, List<Variable> columns, Variable depth) implements Leaf {
    @Override
    public List<Variable> outputs() {
      return Lists.concat(columns, List.of(depth));
    }

    @Override
    public LogicalNode map(Mapping to) {
      return new Iteration(number, to.of(columns), to.variable().apply(depth));
    }
  }

  /** Some columns of an input that reads them again through an {@link Iteration}. */
  record Recursion(
      int number,
      LogicalNode input,
      List<Variable> columns,
      Variable depth,
      boolean distinct,
      int limit)
      implements Unary {
    @Override
    public List<Variable> outputs() {
      return Lists.concat(columns, List.of(depth));
    }

    @Override
    public LogicalNode map(Mapping to) {
      return new Recursion(
          number, to.of(input), to.of(columns), to.variable().apply(depth), distinct, limit);
    }
  }

  /** Each row with the value and the error of one server call, or of an expression of the clock. */
  record Evaluate(LogicalNode input, Scalar expression, Variable value, Variable error)
      implements Unary {
    @Override
    public List<Variable> outputs() {
      return Lists.concat(input.outputs(), List.of(value, error));
    }

    @Override
    public LogicalNode map(Mapping to) {
      return new Evaluate(
          to.of(input), to.of(expression), to.variable().apply(value), to.variable().apply(error));
    }
  }

  /** The rows for which the predicate is true. */
  record Filter(LogicalNode input, Scalar predicate) implements Unary {
    @Override
    public LogicalNode map(Mapping to) {
      return new Filter(to.of(input), to.of(predicate));
    }
  }

  /** Each row with more columns, which are computed from the input's alone. */
  record Compute(LogicalNode input, List<Variable> columns, List<Scalar> values) implements Unary {
    @Override
    public List<Variable> outputs() {
      return Lists.concat(input.outputs(), columns);
    }

    @Override
    public LogicalNode map(Mapping to) {
      return new Compute(to.of(input), to.of(columns), values.stream().map(to::of).toList());
    }
  }

  /** Each row once for each element of an array, or with {@code spread} for its fields. */
  record Expand(
      LogicalNode input, Scalar array, boolean spread, List<Variable> columns, Variable ordinality)
      implements Unary {
    @Override
    public List<Variable> outputs() {
      return Lists.concat(Lists.concat(input.outputs(), columns), List.of(ordinality));
    }

    @Override
    public LogicalNode map(Mapping to) {
      return new Expand(
          to.of(input), to.of(array), spread, to.of(columns), to.variable().apply(ordinality));
    }
  }

  /** Each row as often as a column says. */
  record Repeat(LogicalNode input, Variable count) implements Unary {
    @Override
    public LogicalNode map(Mapping to) {
      return new Repeat(to.of(input), to.variable().apply(count));
    }
  }

  /** All rows of all inputs; {@code sources} lists each input's columns in the outputs' order. */
  record Union(List<LogicalNode> inputs, List<List<Variable>> sources, List<Variable> outputs)
      implements LogicalNode {
    @Override
    public LogicalNode map(Mapping to) {
      return new Union(
          inputs.stream().map(to::of).toList(),
          sources.stream().map(to::of).toList(),
          to.of(outputs));
    }
  }

  /** A join of two independent inputs. Only one of kind MARK has a mark. */
  record Join(
      Kind kind, LogicalNode left, LogicalNode right, Scalar condition, @Nullable Variable mark)
      implements LogicalNode {
    public Join(Kind kind, LogicalNode left, LogicalNode right, Scalar condition) {
      this(kind, left, right, condition, null);
    }

    @Override
    public List<LogicalNode> inputs() {
      return List.of(left, right);
    }

    @Override
    public List<Variable> outputs() {
      return Lists.concat(
          left.outputs(),
          mark != null ? List.of(mark) : emitsRight() ? right.outputs() : List.of());
    }

    /** A join of the same inputs the other way round. */
    public Join swapped(Kind other) {
      return new Join(other, /* left= */ right, /* right= */ left, condition);
    }

    /** Whether the output has the right side's columns. */
    public boolean emitsRight() {
      return kind == Kind.INNER || kind == Kind.LEFT || kind == Kind.FULL;
    }

    @Override
    public Join map(Mapping to) {
      return new Join(kind, to.of(left), to.of(right), to.of(condition), to.optional(mark));
    }
  }

  /**
   * A correlated join (INNER, LEFT or MARK): its right side may use the left row's columns.
   *
   * @param guard the condition under which the subquery is reached, such as that of its CASE
   *     branch. For other left rows the right side must not raise, and its result is not used.
   */
  record Apply(Join join, Scalar guard) implements LogicalNode {
    @Override
    public List<LogicalNode> inputs() {
      return join.inputs();
    }

    @Override
    public List<Variable> outputs() {
      return join.outputs();
    }

    @Override
    public LogicalNode map(Mapping to) {
      return new Apply(join.map(to), to.of(guard));
    }
  }

  /** One aggregate of an {@link Aggregate}. */
  record Call(
      Variable result,
      AggregateFunction function,
      List<Variable> arguments,
      boolean distinct,
      @Nullable Variable filter,
      List<SortKey> order) {
    public Call(Variable result, AggregateFunction function, List<Variable> arguments) {
      this(result, function, arguments, false, null, List.of());
    }

    public Call into(Variable other) {
      return new Call(other, function, arguments, distinct, filter, order);
    }
  }

  /**
   * A row for each group.
   *
   * @param carried columns that the groups determine, kept only if they are used
   */
  record Aggregate(
      LogicalNode input,
      List<Variable> groups,
      List<Variable> carried,
      List<Call> calls,
      boolean total)
      implements Unary {
    /** The distinct values of some columns. */
    public static Aggregate distinct(LogicalNode input, List<Variable> columns) {
      return new Aggregate(
          input, columns.stream().distinct().toList(), List.of(), List.of(), false);
    }

    /** The one row that sums up all of the input. */
    public static Aggregate of(LogicalNode input, List<Call> calls) {
      return new Aggregate(input, List.of(), List.of(), calls, true);
    }

    @Override
    public List<Variable> outputs() {
      return Lists.concat(Lists.concat(groups, carried), calls.stream().map(Call::result).toList());
    }

    @Override
    public LogicalNode map(Mapping to) {
      List<Call> mapped =
          calls.stream()
              .map(
                  call ->
                      new Call(
                          to.variable().apply(call.result()),
                          call.function(),
                          to.of(call.arguments()),
                          call.distinct(),
                          to.optional(call.filter()),
                          to.order(call.order())))
              .toList();
      return new Aggregate(to.of(input), to.of(groups), to.of(carried), mapped, total);
    }
  }

  /** A node that orders the rows of each partition, and treats each partition on its own. */
  sealed interface Partitioned extends Unary {
    List<Variable> partition();

    /** The same node over another input, partitioned by more columns. */
    Partitioned within(LogicalNode other, List<Variable> columns);
  }

  /** One function of a {@link Window}. */
  record WindowCall(
      Variable result,
      WindowFunction function,
      List<Variable> arguments,
      @Nullable Variable filter) {}

  /** Each row with the calls' results. The order's first {@code peerColumns} keys define peers. */
  record Window(
      LogicalNode input,
      List<Variable> partition,
      List<SortKey> order,
      int peerColumns,
      List<WindowCall> calls)
      implements Partitioned {
    @Override
    public List<Variable> outputs() {
      return Lists.concat(input.outputs(), calls.stream().map(WindowCall::result).toList());
    }

    @Override
    public Window within(LogicalNode other, List<Variable> columns) {
      return new Window(
          other,
          Lists.concat(columns, partition).stream().distinct().toList(),
          order,
          peerColumns,
          calls);
    }

    @Override
    public LogicalNode map(Mapping to) {
      List<WindowCall> mapped =
          calls.stream()
              .map(
                  call ->
                      new WindowCall(
                          to.variable().apply(call.result()),
                          call.function(),
                          to.of(call.arguments()),
                          to.optional(call.filter())))
              .toList();
      return new Window(to.of(input), to.of(partition), to.order(order), peerColumns, mapped);
    }
  }

  /** The rows of each partition whose rank is in {@code (offset, offset + limit]}. */
  record TopK(
      LogicalNode input,
      List<Variable> partition,
      List<SortKey> order,
      Ranking ranking,
      long offset,
      long limit,
      Variable rank)
      implements Partitioned {
    @Override
    public List<Variable> outputs() {
      return Lists.concat(input.outputs(), List.of(rank));
    }

    @Override
    public TopK within(LogicalNode other, List<Variable> columns) {
      return new TopK(
          other,
          Lists.concat(columns, partition).stream().distinct().toList(),
          order,
          ranking,
          offset,
          limit,
          rank);
    }

    @Override
    public LogicalNode map(Mapping to) {
      return new TopK(
          to.of(input),
          to.of(partition),
          to.order(order),
          ranking,
          offset,
          limit,
          to.variable().apply(rank));
    }
  }
}
