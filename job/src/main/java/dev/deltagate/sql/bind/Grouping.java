package dev.deltagate.sql.bind;

import dev.deltagate.model.value.SqlType;
import dev.deltagate.sql.algebra.Dependencies;
import dev.deltagate.sql.algebra.LogicalNode;
import dev.deltagate.sql.algebra.LogicalNodes;
import dev.deltagate.sql.algebra.Variables;
import dev.deltagate.sql.expression.Scalar;
import dev.deltagate.sql.expression.Scalar.Variable;
import dev.deltagate.sql.expression.Scalars;
import dev.deltagate.sql.syntax.Refusal;
import dev.deltagate.sql.syntax.Term;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** A level's aggregates, and the GROUP BY that computes them. */
final class Grouping {
  private record GroupingCall(int at, List<Scalar> arguments) {}

  private static final Pattern POSITION =
      Pattern.compile("(?<=\\[|, )(at|secondAt)=\\d+(?=[,\\]])");

  private final StatementContext context;
  private final PlanBuilder builder;
  private final List<SortExpression> inputOrder;
  private final Map<BoundAggregate, Variable> aggregates = new LinkedHashMap<>();
  private final Map<Variable, GroupingCall> groupingCalls = new LinkedHashMap<>();

  private final Set<String> keyTerms = new HashSet<>();
  private final Map<String, Scalar> keysWithSubqueries = new HashMap<>();

  Grouping(StatementContext context, PlanBuilder builder, List<SortExpression> inputOrder) {
    this.context = context;
    this.builder = builder;
    this.inputOrder = inputOrder;
  }

  /** Notes a key of GROUP BY, before any clause is bound. */
  void expect(Term key) {
    if (!(key instanceof Term.Name || key instanceof Term.Constant)) {
      keyTerms.add(withoutPositions(key));
    }
  }

  /**
   * A subquery is a new value each time that it is bound, so a key that has one is bound only once.
   */
  Scalar bindOnce(Term term, Supplier<Scalar> binding) {
    String written = keyTerms.isEmpty() ? "" : withoutPositions(term);
    Scalar known = keysWithSubqueries.get(written);
    Scalar value = known == null ? binding.get() : known;
    if (keyTerms.contains(written) && builder.hasSubquery(value)) {
      keysWithSubqueries.put(written, value);
    }
    return value;
  }

  private static String withoutPositions(Term term) {
    return POSITION.matcher(term.toString()).replaceAll("");
  }

  Variable placeholder(BoundAggregate aggregate, int at) {
    return aggregates.computeIfAbsent(
        aggregate,
        added -> builder.reserve(aggregate.newResult(context.variables()), at, "an aggregate"));
  }

  /** Returns the placeholder for a call of {@code GROUPING(…)}. */
  Variable groupingPlaceholder(int at, List<Scalar> arguments) {
    Variable placeholder = builder.reserve(context.variables().of(SqlType.INT4), at, "GROUPING");
    groupingCalls.put(placeholder, new GroupingCall(at, arguments));
    return placeholder;
  }

  boolean hasAggregates() {
    return !aggregates.isEmpty();
  }

  void apply(int at, List<List<Scalar>> sets) {
    Map<Scalar, Variable> groups = new LinkedHashMap<>();
    sets.forEach(set -> set.forEach(key -> groups.put(key, builder.materialize(key))));
    List<LogicalNode.Call> calls = new ArrayList<>();
    aggregates.forEach(
        (aggregate, result) -> calls.add(aggregate.materialize(builder, result, inputOrder)));
    if (sets.size() == 1) {
      List<Variable> keys = groups.values().stream().distinct().toList();
      List<Variable> carried =
          Dependencies.of(builder.node()).followingFromPrimaryKeys(keys, builder.node().outputs());
      groups.keySet().removeIf(Scalar.Literal.class::isInstance);
      builder.group(
          at,
          new LogicalNode.Aggregate(builder.node(), keys, carried, calls, keys.isEmpty()),
          groups);
      groupingCalls.forEach(
          (placeholder, mask) -> builder.release(placeholder, mask(mask, sets, sets.get(0))));
    } else {
      applySets(at, sets, groups, calls);
    }
    aggregates.values().forEach(result -> builder.release(result, result));
  }

  /**
   * Builds the union of one aggregate for each grouping set, with NULL for the keys that a set
   * lacks.
   */
  private void applySets(
      int at, List<List<Scalar>> sets, Map<Scalar, Variable> groups, List<LogicalNode.Call> calls) {
    if (groups.keySet().stream().anyMatch(Scalar.Literal.class::isInstance)) {
      throw new Refusal(
          at, "a constant in a grouping set is not supported", "take it out of GROUP BY");
    }
    LogicalNode rows = context.variables().share(builder.node(), builder.node().outputs());
    List<LogicalNode> inputs = new ArrayList<>();
    List<List<Variable>> sources = new ArrayList<>();
    for (List<Scalar> set : sets) {
      List<Variable> keys = set.stream().map(groups::get).distinct().toList();
      Variables.Copy copy =
          context
              .variables()
              .copy(new LogicalNode.Aggregate(rows, keys, List.of(), calls, keys.isEmpty()));
      List<Scalar> columns = new ArrayList<>();
      groups.forEach(
          (key, column) ->
              columns.add(set.contains(key) ? copy.of(column) : Scalars.nullOf(column.type())));
      calls.forEach(call -> columns.add(copy.of(call.result())));
      groupingCalls.values().forEach(mask -> columns.add(mask(mask, sets, set)));
      PlanBuilder branch = new PlanBuilder(context, copy.node());
      sources.add(branch.materialize(columns));
      inputs.add(branch.node());
    }
    groups.replaceAll((key, column) -> context.variables().like(column));
    List<Variable> outputs =
        Stream.of(groups.values(), aggregates.values(), groupingCalls.keySet())
            .flatMap(Collection::stream)
            .toList();
    builder.groupBySets(
        at, LogicalNodes.bounded(new LogicalNode.Union(inputs, sources, outputs)), groups);
    groupingCalls.keySet().forEach(placeholder -> builder.release(placeholder, placeholder));
  }

  /** A bit for each argument, set where the grouping set leaves it out. */
  private static Scalar mask(GroupingCall mask, List<List<Scalar>> sets, List<Scalar> set) {
    int bits = 0;
    for (Scalar argument : mask.arguments()) {
      if (sets.stream().noneMatch(each -> each.contains(argument))) {
        throw new Refusal(mask.at(), "arguments to GROUPING must be grouping expressions");
      }
      bits = 2 * bits + (set.contains(argument) ? 0 : 1);
    }
    return Scalars.integer(bits, SqlType.INT4);
  }
}
