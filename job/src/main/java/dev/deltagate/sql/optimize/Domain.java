package dev.deltagate.sql.optimize;

import dev.deltagate.model.value.SqlType;
import dev.deltagate.plan.Relation.Join.Kind;
import dev.deltagate.sql.algebra.Node;
import dev.deltagate.sql.algebra.Nodes;
import dev.deltagate.sql.algebra.Variables;
import dev.deltagate.sql.expression.Operator.Form;
import dev.deltagate.sql.expression.Scalar;
import dev.deltagate.sql.expression.Scalar.Variable;
import dev.deltagate.sql.expression.Scalars;
import dev.deltagate.sql.function.Casts;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;

/**
 * Decorrelates any subquery. The domain is the set of values that the outer rows pass to it. It is
 * joined to the subquery's tables, becomes part of every key on the way up, and at the top joins
 * each result back to the rows that asked for it.
 *
 * <p>Values that are equal but can be told apart, such as 1.0 and 1.00, may give different results,
 * so the domain holds their spellings too.
 */
final class Domain {
  /** A node that is computed for the whole domain, and its columns that hold the domain's. */
  private record Spread(Node node, List<Variable> columns) {}

  private final Variables variables;
  private final List<Variable> parameters;

  /** The parameters, then any spellings, as expressions over the outer row. */
  private final List<Scalar> asked;

  private final Spread values;

  private Domain(Node outer, List<Variable> parameters, Scalar guard, Variables variables) {
    this.variables = variables;
    this.parameters = parameters;
    List<Scalar> spellings =
        parameters.stream()
            .filter(column -> !column.type().hasOneSpelling())
            .map(column -> Scalars.internal(Casts.SPELLING, List.of(column), SqlType.TEXT))
            .toList();
    asked = Nodes.concat(parameters, spellings);
    List<Variable> spelled = spellings.stream().map(variables::like).toList();
    List<Variable> columns = Nodes.concat(parameters, spelled);
    Node asking =
        new Node.Filter(
            trim(outer, Nodes.concat(parameters, List.copyOf(guard.variables()))), guard);
    values =
        new Spread(
            Node.Aggregate.distinct(new Node.Compute(asking, spelled, spellings), columns),
            columns);
  }

  static Node join(Node.Join join, Scalar guard, Variables variables) {
    boolean inside = !guard.equals(Scalars.TRUE) && join.condition().isPartial();
    Node right = inside ? new Node.Filter(join.right(), join.condition()) : join.right();
    Set<Variable> free = Nodes.free(right);
    Domain domain =
        new Domain(
            join.left(),
            join.left().outputs().stream().filter(free::contains).toList(),
            guard,
            variables);
    if (Decorrelation.isTotal(join)) {
      Node.Aggregate total = (Node.Aggregate) right;
      Spread input = domain.spread(total.input());
      return Decorrelation.joinTotals(
          join.left(),
          grouped(total, input),
          domain.same(domain.asked, input.columns()),
          variables);
    }
    Spread spread = domain.spread(right);
    Scalar condition =
        Scalars.and(
            domain.same(domain.asked, spread.columns()), inside ? Scalars.TRUE : join.condition());
    return new Node.Join(join.kind(), join.left(), spread.node(), condition, join.mark());
  }

  /** Leaves out what only adds columns that are not needed. */
  private static Node trim(Node node, List<Variable> needed) {
    boolean keepsRows =
        node instanceof Node.Compute
            || (node instanceof Node.Join join
                && (join.kind() == Kind.LEFT
                    || join.kind() == Kind.MARK
                    || (join.kind() == Kind.INNER
                        && join.condition().equals(Scalars.TRUE)
                        && Nodes.isSingleRow(join.right()))));
    if (!keepsRows) {
      return node;
    }
    List<Variable> added = new ArrayList<>(node.outputs());
    added.removeAll(node.inputs().get(0).outputs());
    return Collections.disjoint(added, needed) ? trim(node.inputs().get(0), needed) : node;
  }

  private Spread fresh() {
    Variables.Copy copy = variables.copy(values.node());
    return new Spread(copy.node(), values.columns().stream().map(copy::of).toList());
  }

  /**
   * An empty domain still has its one row or none, which switches a guarded subquery on and off.
   */
  private boolean needs(Node node) {
    return parameters.isEmpty() ? Nodes.isPartial(node) : Nodes.uses(node, parameters);
  }

  private Spread spread(Node node) {
    if (!needs(node)) {
      Spread domain = fresh();
      return node.equals(Node.UNIT)
          ? domain
          : new Spread(
              new Node.Join(Kind.INNER, domain.node(), node, Scalars.TRUE), domain.columns());
    } else if (node instanceof Node.Join join) {
      return spreadJoin(join);
    } else if (node instanceof Node.Union union) {
      return spreadUnion(union);
    }
    Node.Unary unary = (Node.Unary) node;
    Spread input = spread(unary.input());
    if (node instanceof Node.Aggregate aggregate) {
      return spreadAggregate(aggregate, input);
    }
    return new Spread(
        node instanceof Node.TopK top
            ? top.within(input.node(), input.columns())
            : Nodes.over(unary, input.node(), binding(input)),
        input.columns());
  }

  private static Node.Aggregate grouped(Node.Aggregate aggregate, Spread input) {
    return new Node.Aggregate(
        input.node(),
        Nodes.concat(input.columns(), aggregate.groups()),
        aggregate.carried(),
        aggregate.calls(),
        false);
  }

  private Spread spreadAggregate(Node.Aggregate aggregate, Spread input) {
    Node.Aggregate grouped = grouped(aggregate, input);
    if (!aggregate.total()) {
      return new Spread(grouped, input.columns());
    }
    Spread domain = fresh();
    return new Spread(
        Decorrelation.joinTotals(
            domain.node(), grouped, same(domain.columns(), input.columns()), variables),
        domain.columns());
  }

  private Spread spreadUnion(Node.Union union) {
    List<Node> inputs = new ArrayList<>();
    List<List<Variable>> sources = new ArrayList<>();
    for (int i = 0; i < union.inputs().size(); i++) {
      Spread input = spread(union.inputs().get(i));
      inputs.add(input.node());
      sources.add(Nodes.concat(union.sources().get(i), input.columns()));
    }
    List<Variable> columns = asked.stream().map(variables::like).toList();
    return new Spread(
        new Node.Union(inputs, sources, Nodes.concat(union.outputs(), columns)), columns);
  }

  private Spread spreadJoin(Node.Join join) {
    boolean full = join.kind() == Kind.FULL;
    boolean right = full || needs(join.right());
    if (join.kind() == Kind.INNER && right && !needs(join.left())) {
      return spreadJoin(join.swapped(Kind.INNER));
    }
    Spread left = spread(join.left());
    Scalar condition = join.condition().substitute(binding(left));
    if (!right) {
      return new Spread(
          new Node.Join(join.kind(), left.node(), join.right(), condition, join.mark()),
          left.columns());
    }
    Spread other = spread(join.right());
    Node joined =
        new Node.Join(
            join.kind(),
            left.node(),
            other.node(),
            Scalars.and(same(left.columns(), other.columns()), condition),
            join.mark());
    if (!full) {
      return new Spread(joined, left.columns());
    }
    List<Scalar> either =
        IntStream.range(0, asked.size())
            .mapToObj(i -> Scalars.coalesce(left.columns().get(i), other.columns().get(i)))
            .toList();
    List<Variable> columns = either.stream().map(variables::like).toList();
    return new Spread(new Node.Compute(joined, columns, either), columns);
  }

  private Map<Variable, Variable> binding(Spread spread) {
    Map<Variable, Variable> binding = new HashMap<>();
    for (int i = 0; i < parameters.size(); i++) {
      binding.put(parameters.get(i), spread.columns().get(i));
    }
    return binding;
  }

  /** A value's spelling stands for it, so only columns with one spelling are compared. */
  private Scalar same(List<? extends Scalar> left, List<Variable> right) {
    return Scalars.and(
        IntStream.range(0, asked.size())
            .filter(i -> asked.get(i).type().hasOneSpelling())
            .mapToObj(i -> Scalars.compare(Form.NOT_DISTINCT, left.get(i), right.get(i)))
            .toList());
  }
}
