package dev.deltagate.sql.bind;

import dev.deltagate.plan.AggregateFunction;
import dev.deltagate.sql.aggregate.Aggregates;
import dev.deltagate.sql.algebra.Lists;
import dev.deltagate.sql.algebra.LogicalNode;
import dev.deltagate.sql.algebra.Variables;
import dev.deltagate.sql.expression.Collation;
import dev.deltagate.sql.expression.Scalar;
import dev.deltagate.sql.expression.Scalar.Variable;
import dev.deltagate.sql.expression.ScalarOperator;
import dev.deltagate.sql.expression.Scalars;
import dev.deltagate.sql.syntax.Refusal;
import dev.deltagate.sql.syntax.Term;
import java.util.ArrayList;
import java.util.List;
import java.util.function.UnaryOperator;

/**
 * A bound call of an aggregate. Equal ones are computed once.
 *
 * @param keying for min and max, the sort keys that the argument has and the result must lose
 */
record BoundAggregate(
    AggregateFunction function,
    List<Scalar> arguments,
    boolean distinct,
    Scalar filter,
    List<SortExpression> order,
    SortKeying keying) {
  static BoundAggregate bind(Term.Call call, QueryLevel level) {
    int at = call.at();
    Term.Clauses clauses = call.clauses();
    int local = level.scope().localReferences();
    int outer = level.scope().outerReferences();
    List<Scalar> given = new CallBinder(level).arguments(call);
    List<SortExpression> order = level.order(clauses.order());
    Scalar filter = clauses.filter() == null ? Scalars.TRUE : level.condition(clauses.filter());
    if (clauses.window() == null
        && level.scope().localReferences() == local
        && level.scope().outerReferences() > outer) {
      throw new Refusal(
          at,
          "an aggregate of only an enclosing query's columns is not supported",
          "compute it in that query");
    } else if (clauses.withinGroup() != Aggregates.isOrderedSet(call.name())
        || (clauses.withinGroup()
            && (order.size() != 1 || !given.stream().allMatch(Scalar.Literal.class::isInstance)))) {
      throw new Refusal(
          at,
          "WITHIN GROUP goes with mode and the percentiles, one sort key and a constant fraction");
    }
    List<Scalar> all =
        clauses.withinGroup() ? Lists.concat(List.of(order.get(0).value()), given) : given;
    if (!call.schema().equals("pg_catalog")
        && (!call.schema().isEmpty()
            || level.context().userDefinedChecks().mayReplace(call.name(), all))
        && new CatalogCalls(level)
            .function(call, all)
            .filter(other -> !other.found().isBuiltIn())
            .isPresent()) {
      throw new Refusal(
          at, "the user-defined aggregate " + call.name() + "() is not supported here");
    }
    level.context().userDefinedChecks().checkCall(at, call.name(), all);
    Aggregates.Resolved resolved =
        Aggregates.resolve(call.name(), all.stream().map(Scalar::type).toList())
            .orElseThrow(
                () ->
                    new Refusal(
                        at,
                        "the aggregate "
                            + call.name()
                            + "("
                            + Coercion.typeNames(all)
                            + ") is not supported"));
    List<Scalar> arguments = Coercion.convertEach(at, all, resolved.arguments());
    boolean collecting = resolved.function() instanceof AggregateFunction.Collecting;
    ComparisonChecks comparisons = level.context().comparisons();
    SortKeying keying =
        call.name().matches("min|max") ? comparisons.checkOrder(at, arguments) : SortKeying.NONE;
    BoundAggregate aggregate =
        new BoundAggregate(
            resolved.function(),
            keying.add(arguments),
            clauses.distinct(),
            filter,
            !collecting
                ? List.of()
                : clauses.distinct() ? orderOfDistinct(at, order, arguments, comparisons) : order,
            keying);
    aggregate.check(call, level.context());
    return aggregate;
  }

  /**
   * DISTINCT also sorts by the arguments that ORDER BY leaves out. The engine does that unasked, so
   * they are added only if one needs a sort key.
   */
  private static List<SortExpression> orderOfDistinct(
      int at, List<SortExpression> written, List<Scalar> arguments, ComparisonChecks comparisons) {
    List<Scalar> sorted =
        written.stream().map(key -> Scalars.stripRelabelling(key.value())).toList();
    List<SortExpression> all = new ArrayList<>(written);
    boolean needsKey = false;
    for (Scalar argument : arguments) {
      if (!(argument instanceof Scalar.Literal)
          && !sorted.contains(Scalars.stripRelabelling(argument))) {
        needsKey |= !comparisons.checkOrder(at, List.of(argument)).equals(SortKeying.NONE);
        all.add(new SortExpression(at, argument, false, false));
      }
    }
    return needsKey ? List.copyOf(all) : written;
  }

  private void check(Term.Call call, StatementContext context) {
    if (distinct && !arguments.isEmpty()) {
      context.comparisons().checkEquality(call.at(), arguments);
    }
    if (Aggregates.dependsOnRowOrder(function)) {
      context
          .warnings()
          .add(
              call.name()
                  + " of "
                  + context.comparisons().collation(arguments).subject()
                  + " is computed exactly and rounded once, so its last digits may differ from PostgreSQL's",
              "cast to numeric to get the same digits");
    }
  }

  Variable newResult(Variables variables) {
    return variables.of(
        function.type(),
        Collation.of(
            new Scalar.Operation(ScalarOperator.SpecialForm.COALESCE, arguments, function.type())));
  }

  /**
   * Adds the arguments to the plan as columns. One that may raise is computed only for rows that
   * pass FILTER, as {@code sum(1 / n) FILTER (WHERE n <> 0)} needs.
   */
  LogicalNode.Call materialize(
      PlanBuilder builder, Variable result, List<SortExpression> inputOrder) {
    UnaryOperator<Scalar> guarded =
        value ->
            value.mayRaise() || builder.hasSubquery(value) ? Scalars.onlyIf(filter, value) : value;
    boolean inherits =
        order.isEmpty() && !distinct && function instanceof AggregateFunction.Collecting;
    return new LogicalNode.Call(
        result,
        function,
        builder.materialize(arguments.stream().map(guarded).toList()),
        distinct,
        filter.equals(Scalars.TRUE) ? null : builder.materialize(filter),
        builder.order(
            inherits
                ? inputOrder
                : order.stream().map(key -> key.by(guarded.apply(key.value()))).toList()));
  }
}
