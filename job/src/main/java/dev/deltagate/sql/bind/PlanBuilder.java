package dev.deltagate.sql.bind;

import static java.util.Objects.requireNonNull;

import dev.deltagate.model.value.SqlType;
import dev.deltagate.plan.Relation;
import dev.deltagate.plan.Relation.Join.Kind;
import dev.deltagate.sql.algebra.Dependencies;
import dev.deltagate.sql.algebra.Lists;
import dev.deltagate.sql.algebra.LogicalNode;
import dev.deltagate.sql.algebra.LogicalNodes;
import dev.deltagate.sql.algebra.Variables;
import dev.deltagate.sql.expression.Predicates;
import dev.deltagate.sql.expression.Scalar;
import dev.deltagate.sql.expression.Scalar.Variable;
import dev.deltagate.sql.expression.ScalarOperator;
import dev.deltagate.sql.expression.ScalarOperator.SpecialForm;
import dev.deltagate.sql.expression.Scalars;
import dev.deltagate.sql.syntax.Refusal;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Builds the plan of one query level, by stacking a node on it for each clause in turn.
 *
 * <p>Expressions are bound before the nodes that they need exist. So a subquery, aggregate or
 * window function is bound to a <em>placeholder</em> variable, and {@link #resolve} later rewrites
 * the expression in terms of the columns that the plan has by then.
 */
final class PlanBuilder {
  /**
   * A subquery that is not joined to the plan yet.
   *
   * @param condition what a row of it must satisfy to match, such as the equality of an IN
   * @param value the result, over the subquery's columns; null if the result is whether any row
   *     matches
   */
  record Subquery(int at, LogicalNode node, Scalar condition, @Nullable Scalar value) {}

  private final StatementContext context;
  private final Map<Variable, Subquery> subqueries = new HashMap<>();
  private final Map<Variable, Refusal> reserved = new HashMap<>();
  private final Map<Variable, Scalar> definitions = new HashMap<>();
  private final Map<Scalar, Variable> materialized = new HashMap<>();
  private final Map<List<Scalar>, Scalar> joined = new HashMap<>();
  private Map<Scalar, Variable> groups = Map.of();
  private Set<Variable> ungrouped = Set.of();
  private OverlappingKeys overlapping = OverlappingKeys.NONE;
  private int groupedAt;
  private LogicalNode node;

  PlanBuilder(StatementContext context, LogicalNode node) {
    this.context = context;
    this.node = node;
  }

  LogicalNode node() {
    return node;
  }

  void replace(LogicalNode above) {
    node = above;
  }

  /** A variable that stands for a subquery's value. */
  Variable placeholder(Subquery subquery) {
    Variable placeholder =
        context.variables().like(subquery.value() == null ? Scalars.TRUE : subquery.value());
    subqueries.put(placeholder, subquery);
    return placeholder;
  }

  /**
   * Marks a placeholder as belonging to a later clause. Resolving it before {@link #release} is
   * refused, which is what rejects an aggregate in WHERE.
   */
  Variable reserve(Variable placeholder, int at, String what) {
    reserved.put(placeholder, new Refusal(at, what + " is not allowed here"));
    return placeholder;
  }

  boolean hasReserved() {
    return !reserved.isEmpty();
  }

  /** Makes a reserved placeholder usable. Its meaning is itself if the plan now has that column. */
  void release(Variable placeholder, Scalar meaning) {
    reserved.remove(placeholder);
    if (!meaning.equals(placeholder)) {
      definitions.put(placeholder, meaning);
    }
  }

  /**
   * Puts an aggregation on the plan. From here on, an expression that equals a grouping key reads
   * that key's column, and any other use of an input column is refused.
   */
  void group(int at, LogicalNode aggregated, Map<Scalar, Variable> groupColumns) {
    aggregate(at, aggregated, groupColumns);
    // A comparison drops the COLLATE around its operand, which must still be found among the keys.
    groups = new HashMap<>(groupColumns);
    groupColumns.forEach(
        (key, column) -> {
          Scalar bare = Scalars.stripRelabelling(key);
          if (key instanceof Scalar.Operation outer
              && outer.operator() instanceof ScalarOperator.Collate
              && bare.uses(ungrouped)) {
            groups.merge(
                bare, column, (first, second) -> first.id() < second.id() ? first : second);
          }
        });
    groups.putAll(groupColumns);
  }

  private void aggregate(int at, LogicalNode aggregated, Map<Scalar, Variable> groupColumns) {
    ungrouped = new HashSet<>(node.outputs());
    aggregated.outputs().forEach(ungrouped::remove);
    groups = groupColumns;
    overlapping = OverlappingKeys.NONE;
    groupedAt = at;
    node = aggregated;
    materialized.clear();
    joined.clear();
  }

  /** As {@link #group}, for the union of several grouping sets. */
  void groupBySets(int at, LogicalNode union, Map<Scalar, Variable> groupColumns) {
    aggregate(at, union, groupColumns);
    overlapping = OverlappingKeys.among(at, groupColumns.keySet());
  }

  /**
   * Keeps the rows that satisfy a condition. Its parts without subqueries go first, as in
   * PostgreSQL.
   */
  void filter(Scalar condition) {
    Map<Boolean, List<Scalar>> parts =
        Predicates.conjuncts(inCurrentTerms(condition)).stream()
            .collect(Collectors.partitioningBy(this::hasSubquery));
    node = LogicalNodes.filter(node, requireNonNull(parts.get(false)));
    List<Scalar> rest = new ArrayList<>();
    for (Scalar part : requireNonNull(parts.get(true))) {
      rest.add(join(part, Scalars.and(rest.stream().map(Scalars::isTrue).toList())));
    }
    node = LogicalNodes.filter(node, rest);
  }

  /** The expression over the node's own columns, with its subqueries joined. */
  Scalar resolve(Scalar scalar) {
    return join(inCurrentTerms(scalar), Scalars.TRUE);
  }

  /** A column of the node that holds the expression's value. */
  Variable materialize(Scalar scalar) {
    Scalar value = Coercion.unknownToText(resolve(scalar));
    if (value instanceof Variable column && node.outputs().contains(column)) {
      return column;
    }
    Variable column = materialized.get(value);
    if (column == null) {
      column = context.variables().like(value);
      materialized.put(value, column);
      node =
          node instanceof LogicalNode.Compute below && !value.uses(below.columns())
              ? new LogicalNode.Compute(
                  below.input(),
                  Lists.concat(below.columns(), List.of(column)),
                  Lists.concat(below.values(), List.of(value)))
              : new LogicalNode.Compute(node, List.of(column), List.of(value));
    }
    return column;
  }

  List<Variable> materialize(List<Scalar> scalars) {
    return scalars.stream().map(this::materialize).toList();
  }

  /**
   * Adds the sort keys to the plan as columns, and checks that they can be ordered. This is called
   * only where the order matters, so an ORDER BY without effect causes no warning or refusal.
   */
  List<LogicalNode.SortKey> order(List<SortExpression> order) {
    List<LogicalNode.SortKey> keys = new ArrayList<>();
    for (SortExpression key : order) {
      SortKeying keying = context.comparisons().checkOrder(key.at(), List.of(key.value()));
      Variable column = materialize(keying.add(key.value()));
      keys.add(new LogicalNode.SortKey(column, key.descending(), key.nullsFirst()));
    }
    return List.copyOf(keys);
  }

  /** Keeps the rows of each partition whose rank is in {@code (offset, offset + limit]}. */
  void limit(
      List<Scalar> within,
      List<SortExpression> order,
      Relation.TopK.Ranking ranking,
      long offset,
      long limit) {
    List<Variable> partition = materialize(within);
    List<SortExpression> varying =
        order.stream().filter(key -> !within.contains(key.value())).toList();
    List<LogicalNode.SortKey> keys =
        order(varying).stream().filter(key -> !partition.contains(key.column())).toList();
    if (ranking == Relation.TopK.Ranking.ROW_NUMBER) {
      keys = Dependencies.of(node).withTieBreakers(partition, keys, node.outputs());
    }
    node =
        new LogicalNode.TopK(
            node, partition, keys, ranking, offset, limit, context.variables().of(SqlType.INT8));
  }

  boolean hasSubquery(Scalar scalar) {
    return scalar.uses(subqueries.keySet());
  }

  /** The expression with grouping keys and released placeholders replaced by what they now mean. */
  private Scalar inCurrentTerms(Scalar scalar) {
    Scalar lifted = regroup(scalar).substitute(definitions);
    for (Variable variable : lifted.variables()) {
      Refusal early = reserved.get(variable);
      if (early != null) {
        throw early;
      }
    }
    checkGrouped(groupedAt, lifted.variables());
    return lifted;
  }

  private Scalar regroup(Scalar scalar) {
    if (groups.isEmpty()) {
      return scalar;
    } else if (!groups.containsKey(scalar)) {
      overlapping.checkExpression(scalar);
    }
    return scalar.replace(groups::get);
  }

  private Scalar regroupInSubquery(Scalar scalar) {
    overlapping.checkInSubquery(scalar);
    return regroup(scalar);
  }

  private void checkGrouped(int at, Set<Variable> variables) {
    for (Variable variable : variables) {
      if (ungrouped.contains(variable)) {
        String subject = variable.collation() == null ? "a column" : variable.collation().subject();
        throw new Refusal(
            at,
            subject + " must appear in the GROUP BY clause or be used in an aggregate function");
      }
    }
  }

  /** Joins the subqueries of an expression that is evaluated only where the guard is true. */
  private Scalar join(Scalar scalar, Scalar guard) {
    if (!hasSubquery(scalar)) {
      return scalar;
    } else if (scalar instanceof Variable placeholder) {
      return joinSubquery(placeholder, guard);
    }
    List<Scalar> operands = new ArrayList<>();
    Scalar reached = guard;
    for (Scalar operand : scalar.operands()) {
      boolean result = scalar.is(SpecialForm.CASE) && operands.size() % 2 == 1;
      Scalar last = operands.isEmpty() ? Scalars.TRUE : operands.get(operands.size() - 1);
      Scalar value = join(operand, result ? Scalars.and(reached, Scalars.isTrue(last)) : reached);
      operands.add(value);
      if (result || scalar.is(SpecialForm.OR) || scalar.is(SpecialForm.AND)) {
        reached =
            Scalars.and(
                reached,
                Scalars.not(
                    Scalars.isTrue(
                        result ? last : scalar.is(SpecialForm.OR) ? value : Scalars.not(value))));
      } else if (scalar.is(SpecialForm.COALESCE)) {
        reached = Scalars.and(reached, Scalars.isNull(value));
      }
    }
    return new Scalar.Operation(((Scalar.Operation) scalar).operator(), operands, scalar.type());
  }

  /**
   * The condition on a subquery's rows, with the subqueries of its outer operands joined. In {@code
   * (a, (SELECT …)) IN (SELECT x, y …)}, {@code a = x} guards nothing: x is not known yet.
   */
  private Scalar joinOperands(Subquery subquery, Scalar reached) {
    List<Variable> inner = subquery.node().outputs();
    return inCurrentTerms(subquery.condition())
        .replace(part -> hasSubquery(part) && part.uses(inner) ? null : join(part, reached));
  }

  /** Joins one subquery, unless it is joined already, and returns its value. */
  private Scalar joinSubquery(Variable placeholder, Scalar reached) {
    Subquery subquery = requireNonNull(subqueries.get(placeholder));
    overlapping.checkInSubquery(subquery.value() == null ? subquery.condition() : subquery.value());
    Scalar condition = joinOperands(subquery, reached);
    Scalar guard =
        LogicalNodes.mayRaise(subquery.node()) || condition.mayRaise() ? reached : Scalars.TRUE;
    Scalar known =
        joined.getOrDefault(
            List.of(placeholder, Scalars.TRUE), joined.get(List.of(placeholder, guard)));
    if (known != null) {
      return join(known, reached);
    }
    // The arguments of an inlined function can hold this level's own placeholders.
    Variables.Copy right =
        context
            .variables()
            .copy(
                LogicalNodes.mapScalars(
                    subquery.node(),
                    scalar ->
                        regroupInSubquery(scalar)
                            .substitute(definitions)
                            .replace(
                                part ->
                                    subqueries.containsKey(part) ? join(part, reached) : null)));
    checkGrouped(subquery.at(), LogicalNodes.free(right.node()));
    Variable mark = subquery.value() == null ? context.variables().of(SqlType.BOOL) : null;
    LogicalNode.Join join =
        new LogicalNode.Join(
            mark == null ? Kind.LEFT : Kind.MARK,
            node,
            right.node(),
            condition.substitute(right.names()),
            mark);
    node = LogicalNodes.bounded(new LogicalNode.Apply(join, guard));
    Scalar value =
        subquery.value() == null
            ? requireNonNull(mark)
            : inCurrentTerms(subquery.value()).substitute(right.names());
    joined.put(List.of(placeholder, guard), value);
    return join(value, reached);
  }
}
