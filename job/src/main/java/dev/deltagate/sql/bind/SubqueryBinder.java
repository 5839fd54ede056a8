package dev.deltagate.sql.bind;

import dev.deltagate.model.value.SqlType;
import dev.deltagate.model.value.Value;
import dev.deltagate.plan.AggregateFunction;
import dev.deltagate.sql.aggregate.Aggregates;
import dev.deltagate.sql.algebra.Dependencies;
import dev.deltagate.sql.algebra.LogicalNode;
import dev.deltagate.sql.algebra.LogicalNodes;
import dev.deltagate.sql.expression.Predicates;
import dev.deltagate.sql.expression.Scalar;
import dev.deltagate.sql.expression.Scalar.Variable;
import dev.deltagate.sql.expression.ScalarOperator.SpecialForm;
import dev.deltagate.sql.expression.Scalars;
import dev.deltagate.sql.function.InternalFunctions;
import dev.deltagate.sql.syntax.Refusal;
import dev.deltagate.sql.syntax.Term;
import java.util.ArrayList;
import java.util.List;

/** Binds subqueries that stand in expressions. */
record SubqueryBinder(QueryLevel level) {
  Scalar bind(Term.Subquery subquery) {
    BoundQuery bound = query(subquery);
    int at = subquery.at();
    if (subquery.use() == Term.Subquery.Use.EXISTS) {
      return exists(at, bound.node(), Scalars.TRUE);
    } else if (bound.fields().size() != 1) {
      throw new Refusal(at, "subquery must return only one column");
    }
    return subquery.use() == Term.Subquery.Use.ARRAY ? array(at, bound) : value(at, bound);
  }

  private BoundQuery query(Term.Subquery subquery) {
    return new QueryBinder(level.context())
        .bind(subquery.query(), level.scope())
        .fromOutside(level.context().sources());
  }

  private Scalar exists(int at, LogicalNode node, Scalar condition) {
    return level.builder().placeholder(new PlanBuilder.Subquery(at, node, condition, null));
  }

  private Scalar joined(int at, LogicalNode node, Scalar value) {
    return level.builder().placeholder(new PlanBuilder.Subquery(at, node, Scalars.TRUE, value));
  }

  /**
   * Binds a scalar subquery, which must raise if it has two rows. Unless a key rules that out, its
   * rows are counted, and the count is checked only where the value is used.
   */
  Scalar value(int at, BoundQuery bound) {
    Scalar value = bound.values().get(0);
    PlanBuilder inner = new PlanBuilder(level.context(), bound.node());
    if (LogicalNodes.isSingleRow(bound.node())) {
      return joined(at, bound.node(), value);
    } else if (Dependencies.of(bound.node()).isKey(List.of())) {
      Scalar present =
          Predicates.isNullWith(value, bound.node().outputs())
              ? Scalars.TRUE
              : inner.materialize(Scalars.TRUE);
      return joined(at, inner.node(), Scalars.onlyIf(present, value));
    }
    LogicalNode.Call any =
        call(new AggregateFunction.Extreme(value.type(), false), inner.materialize(value));
    LogicalNode.Call count =
        new LogicalNode.Call(
            level.context().variables().of(SqlType.INT8), Aggregates.COUNT_ROWS, List.of());
    return joined(
        at,
        LogicalNode.Aggregate.of(inner.node(), List.of(count, any)),
        Scalars.internal(
            InternalFunctions.ONLY_ROW, List.of(count.result(), any.result()), value.type()));
  }

  Scalar array(int at, BoundQuery bound) {
    PlanBuilder inner = new PlanBuilder(level.context(), bound.node());
    Variable element = inner.materialize(bound.values().get(0));
    AggregateFunction function =
        Aggregates.resolve("array_agg", List.of(element.type())).orElseThrow().function();
    Variable array = level.context().variables().of(function.type(), element.collation());
    LogicalNode.Call call =
        new LogicalNode.Call(
            array, function, List.of(element), false, null, inner.order(bound.order()));
    return joined(
        at,
        LogicalNode.Aggregate.of(inner.node(), List.of(call)),
        Scalars.coalesce(array, new Scalar.Literal(Value.Array.of(List.of()), array.type())));
  }

  /**
   * Binds ANY or ALL over a subquery; ALL is NOT ANY of the opposite test. ANY is true if the test
   * is true for some row, else NULL if it is NULL for some row, else false. Those two questions
   * become two subqueries. A plain WHERE treats NULL like false, so there the second is optimized
   * away.
   */
  Scalar quantified(Term.Quantified quantified, Term.Subquery subquery) {
    int at = quantified.at();
    ComparisonBinder comparisons = new ComparisonBinder(level);
    List<Scalar> operand = comparisons.members(quantified.operand());
    operand.forEach(member -> level.context().countCopies(at, member, 2));
    BoundQuery bound = query(subquery);
    SpecialForm form = SpecialForm.comparison(quantified.symbol());
    Scalar any;
    if (form != null
        && operand.size() == 1
        && bound.fields().size() == 1
        && comparisons
            .fromCatalog(at, quantified.symbol(), operand.get(0), bound.values().get(0))
            .isEmpty()) {
      SpecialForm sought = quantified.all() ? form.negated() : form;
      List<Scalar> sides =
          comparisons.comparable(at, sought, operand.get(0), bound.values().get(0));
      any = anyRow(at, sought, sides.get(0), sides.get(1), bound.node());
    } else {
      Scalar test = comparisons.ofRows(at, quantified.symbol(), operand, bound.values());
      any =
          outcome(
              exists(at, bound.node(), quantified.all() ? Scalars.not(test) : test),
              exists(at, bound.node(), Scalars.isNull(test)));
    }
    return quantified.all() ? Scalars.not(any) : any;
  }

  /**
   * ANY for one column. Only {@code = ANY} is joined to the subquery's rows. The rest needs just
   * aggregates of them, which change far less often: {@code x < ANY (…)} is {@code x < max(…)}, and
   * the result can be NULL only if x is or if some row is.
   */
  private Scalar anyRow(int at, SpecialForm form, Scalar operand, Scalar column, LogicalNode rows) {
    PlanBuilder inner = new PlanBuilder(level.context(), rows);
    LogicalNode.Call anyNull =
        call(
            Aggregates.resolve("bool_or", List.of(SqlType.BOOL)).orElseThrow().function(),
            inner.materialize(Scalars.isNull(column)));
    Scalar undecided =
        Scalars.and(
            Scalars.not(Scalars.isNull(anyNull.result())),
            Scalars.or(anyNull.result(), Scalars.isNull(operand)));
    List<LogicalNode.Call> calls = new ArrayList<>(List.of(anyNull));
    if (form == SpecialForm.EQUAL) {
      return outcome(
          exists(at, rows, Scalars.compare(form, operand, column)),
          joined(at, LogicalNode.Aggregate.of(inner.node(), calls), undecided));
    }
    List<Scalar> tests = new ArrayList<>();
    for (SpecialForm inequality :
        form == SpecialForm.NOT_EQUAL
            ? List.of(SpecialForm.LESS, SpecialForm.GREATER)
            : List.of(form)) {
      LogicalNode.Call extreme =
          call(
              new AggregateFunction.Extreme(column.type(), inequality.holds(-1)),
              inner.materialize(column));
      calls.add(extreme);
      tests.add(Scalars.isTrue(Scalars.compare(inequality, operand, extreme.result())));
    }
    return joined(
        at, LogicalNode.Aggregate.of(inner.node(), calls), outcome(Scalars.or(tests), undecided));
  }

  private static Scalar outcome(Scalar found, Scalar undecided) {
    return Scalars.or(found, Scalars.and(undecided, Scalars.UNKNOWN));
  }

  private LogicalNode.Call call(AggregateFunction function, Variable argument) {
    return new LogicalNode.Call(
        level.context().variables().like(argument), function, List.of(argument));
  }
}
