package dev.deltagate.sql.optimize;

import dev.deltagate.model.value.SqlType;
import dev.deltagate.plan.Relation.Join.Kind;
import dev.deltagate.sql.algebra.Lists;
import dev.deltagate.sql.algebra.LogicalNode;
import dev.deltagate.sql.algebra.LogicalNodes;
import dev.deltagate.sql.algebra.Variables;
import dev.deltagate.sql.expression.Scalar;
import dev.deltagate.sql.expression.Scalar.Variable;
import dev.deltagate.sql.expression.ScalarOperator.SpecialForm;
import dev.deltagate.sql.expression.Scalars;
import dev.deltagate.sql.function.InternalFunctions;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;

/**
 * Decorrelates any subquery, at the cost of a copy of the outer query.
 *
 * <p>The <em>domain</em> is the set of distinct values that outer rows pass to the subquery (it has
 * nothing to do with CREATE DOMAIN). It is joined to the subquery's tables, and its columns are
 * added to every grouping and partition above them. That computes the subquery once for each value.
 * A last join on those columns gives each outer row its result.
 *
 * <p>Equal values such as 1.0 and 1.00 can give different results, say when cast to text. For such
 * types the domain also holds each value's text, its <em>spelling</em>.
 */
final class DependentJoin {
  /** A node that is computed for the whole domain, and its columns that hold the domain's. */
  private record PerDomain(LogicalNode node, List<Variable> columns) {}

  private final Variables variables;
  private final List<Variable> parameters;

  /** The parameters, then any spellings, as expressions over the outer row. */
  private final List<Scalar> outerValues;

  private final PerDomain values;

  /** The recursions that are computed for each value, whose rows carry the domain's columns. */
  private final Set<Integer> recursions = new HashSet<>();

  private DependentJoin(
      LogicalNode outer, List<Variable> parameters, Scalar guard, Variables variables) {
    this.variables = variables;
    this.parameters = parameters;
    List<Scalar> spellings =
        parameters.stream()
            .filter(column -> !column.type().hasOneSpelling())
            .map(
                column ->
                    Scalars.internal(InternalFunctions.SPELLING, List.of(column), SqlType.TEXT))
            .toList();
    outerValues = Lists.concat(parameters, spellings);
    List<Variable> spelled = spellings.stream().map(variables::like).toList();
    List<Variable> columns = Lists.concat(parameters, spelled);
    LogicalNode outerRows =
        new LogicalNode.Filter(
            trim(outer, Lists.concat(parameters, List.copyOf(guard.variables()))), guard);
    values =
        new PerDomain(
            LogicalNode.Aggregate.distinct(
                new LogicalNode.Compute(outerRows, spelled, spellings), columns),
            columns);
  }

  static LogicalNode join(LogicalNode.Join given, Scalar guard, Variables variables) {
    LogicalNode.Join join =
        new LogicalNode.Join(
            given.kind(),
            variables.share(given.left(), given.left().outputs()),
            given.right(),
            given.condition(),
            given.mark());
    boolean inside = !guard.equals(Scalars.TRUE) && join.condition().mayRaise();
    LogicalNode right =
        inside ? new LogicalNode.Filter(join.right(), join.condition()) : join.right();
    Set<Variable> free = LogicalNodes.free(right);
    DependentJoin domain =
        new DependentJoin(
            join.left(),
            join.left().outputs().stream().filter(free::contains).toList(),
            guard,
            variables);
    if (Decorrelation.isTotal(join)) {
      LogicalNode.Aggregate total = (LogicalNode.Aggregate) right;
      PerDomain input = domain.pushInto(total.input());
      return Decorrelation.joinTotals(
          join.left(),
          grouped(total, input),
          domain.same(domain.outerValues, input.columns()),
          variables);
    }
    PerDomain perDomain = domain.pushInto(right);
    Scalar condition =
        Scalars.and(
            domain.same(domain.outerValues, perDomain.columns()),
            inside ? Scalars.TRUE : join.condition());
    return new LogicalNode.Join(join.kind(), join.left(), perDomain.node(), condition, join.mark());
  }

  /**
   * Strips the top nodes of the outer query that drop no rows and add no needed column, to keep its
   * copy small.
   */
  private static LogicalNode trim(LogicalNode node, List<Variable> needed) {
    boolean keepsRows =
        node instanceof LogicalNode.Compute
            || (node instanceof LogicalNode.Join join
                && (join.kind() == Kind.LEFT
                    || join.kind() == Kind.MARK
                    || (join.kind() == Kind.INNER
                        && join.condition().equals(Scalars.TRUE)
                        && LogicalNodes.isSingleRow(join.right()))));
    if (!keepsRows) {
      return node;
    }
    List<Variable> added = new ArrayList<>(node.outputs());
    added.removeAll(node.inputs().get(0).outputs());
    return Collections.disjoint(added, needed) ? trim(node.inputs().get(0), needed) : node;
  }

  private PerDomain copyOfDomain() {
    Variables.Copy copy = variables.copy(values.node());
    return new PerDomain(copy.node(), values.columns().stream().map(copy::of).toList());
  }

  /**
   * Whether the node must be computed for each value of the domain. An uncorrelated subquery has a
   * domain without columns, with one row if any outer row passes the guard and else none. Joining
   * that below whatever may raise keeps the subquery from raising while no row reaches it.
   */
  private boolean needs(LogicalNode node) {
    return (parameters.isEmpty()
            ? LogicalNodes.mayRaise(node)
            : LogicalNodes.uses(node, parameters))
        || (!recursions.isEmpty()
            && !Collections.disjoint(recursions, LogicalNodes.openRecursions(node)));
  }

  private PerDomain pushInto(LogicalNode node) {
    if (!needs(node) || node instanceof LogicalNode.Shared) {
      PerDomain domain = copyOfDomain();
      return node.equals(LogicalNode.ONE_EMPTY_ROW)
          ? domain
          : new PerDomain(
              new LogicalNode.Join(Kind.INNER, domain.node(), node, Scalars.TRUE),
              domain.columns());
    } else if (node instanceof LogicalNode.Join join) {
      return pushIntoJoin(join);
    } else if (node instanceof LogicalNode.Union union) {
      return pushIntoUnion(union);
    } else if (node instanceof LogicalNode.Iteration rows) {
      List<Variable> columns = outerValues.stream().map(variables::like).toList();
      return new PerDomain(
          new LogicalNode.Iteration(
              rows.number(), Lists.concat(rows.columns(), columns), rows.depth()),
          columns);
    } else if (node instanceof LogicalNode.Recursion recursion) {
      return pushIntoRecursion(recursion);
    }
    LogicalNode.Unary unary = (LogicalNode.Unary) node;
    PerDomain input = pushInto(unary.input());
    if (node instanceof LogicalNode.Aggregate aggregate) {
      return pushIntoAggregate(aggregate, input);
    }
    return new PerDomain(
        node instanceof LogicalNode.Partitioned partitioned
            ? partitioned.within(input.node(), input.columns())
            : LogicalNodes.over(unary, input.node(), binding(input)),
        input.columns());
  }

  private static LogicalNode.Aggregate grouped(LogicalNode.Aggregate aggregate, PerDomain input) {
    return new LogicalNode.Aggregate(
        input.node(),
        Lists.concat(input.columns(), aggregate.groups()),
        aggregate.carried(),
        aggregate.calls(),
        false);
  }

  private PerDomain pushIntoAggregate(LogicalNode.Aggregate aggregate, PerDomain input) {
    LogicalNode.Aggregate grouped = grouped(aggregate, input);
    if (!aggregate.total()) {
      return new PerDomain(grouped, input.columns());
    }
    PerDomain domain = copyOfDomain();
    return new PerDomain(
        Decorrelation.joinTotals(
            domain.node(), grouped, same(domain.columns(), input.columns()), variables),
        domain.columns());
  }

  private PerDomain pushIntoRecursion(LogicalNode.Recursion recursion) {
    recursions.add(recursion.number());
    PerDomain input = pushInto(recursion.input());
    recursions.remove(recursion.number());
    return new PerDomain(
        new LogicalNode.Recursion(
            recursion.number(),
            input.node(),
            Lists.concat(recursion.columns(), input.columns()),
            recursion.depth(),
            recursion.distinct(),
            recursion.limit()),
        input.columns());
  }

  private PerDomain pushIntoUnion(LogicalNode.Union union) {
    List<LogicalNode> inputs = new ArrayList<>();
    List<List<Variable>> sources = new ArrayList<>();
    for (int i = 0; i < union.inputs().size(); i++) {
      PerDomain input = pushInto(union.inputs().get(i));
      inputs.add(input.node());
      sources.add(Lists.concat(union.sources().get(i), input.columns()));
    }
    List<Variable> columns = outerValues.stream().map(variables::like).toList();
    return new PerDomain(
        new LogicalNode.Union(inputs, sources, Lists.concat(union.outputs(), columns)), columns);
  }

  private PerDomain pushIntoJoin(LogicalNode.Join join) {
    boolean full = join.kind() == Kind.FULL;
    boolean right = full || needs(join.right());
    if (join.kind() == Kind.INNER && right && !needs(join.left())) {
      return pushIntoJoin(join.swapped(Kind.INNER));
    }
    PerDomain left = pushInto(join.left());
    Scalar condition = join.condition().substitute(binding(left));
    if (!right) {
      return new PerDomain(
          new LogicalNode.Join(join.kind(), left.node(), join.right(), condition, join.mark()),
          left.columns());
    }
    PerDomain other = pushInto(join.right());
    LogicalNode joined =
        new LogicalNode.Join(
            join.kind(),
            left.node(),
            other.node(),
            Scalars.and(same(left.columns(), other.columns()), condition),
            join.mark());
    if (!full) {
      return new PerDomain(joined, left.columns());
    }
    List<Scalar> either =
        IntStream.range(0, outerValues.size())
            .mapToObj(i -> Scalars.coalesce(left.columns().get(i), other.columns().get(i)))
            .toList();
    List<Variable> columns = either.stream().map(variables::like).toList();
    return new PerDomain(new LogicalNode.Compute(joined, columns, either), columns);
  }

  private Map<Variable, Variable> binding(PerDomain perDomain) {
    Map<Variable, Variable> binding = new HashMap<>();
    for (int i = 0; i < parameters.size(); i++) {
      binding.put(parameters.get(i), perDomain.columns().get(i));
    }
    return binding;
  }

  /**
   * Matches two sets of domain columns. A value with several spellings is compared by its spelling
   * alone.
   */
  private Scalar same(List<? extends Scalar> left, List<Variable> right) {
    return Scalars.and(
        IntStream.range(0, outerValues.size())
            .filter(i -> outerValues.get(i).type().hasOneSpelling())
            .mapToObj(i -> Scalars.compare(SpecialForm.NOT_DISTINCT, left.get(i), right.get(i)))
            .toList());
  }
}
