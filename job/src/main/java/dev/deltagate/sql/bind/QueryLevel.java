package dev.deltagate.sql.bind;

import dev.deltagate.model.value.SqlType;
import dev.deltagate.sql.algebra.LogicalNode;
import dev.deltagate.sql.expression.Scalar;
import dev.deltagate.sql.syntax.SelectStatement;
import dev.deltagate.sql.syntax.Term;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/**
 * One query level: the names that its expressions can see, its plan so far, and the aggregates,
 * window functions and set-returning functions that binding has found in it.
 */
record QueryLevel(
    StatementContext context,
    Scope scope,
    PlanBuilder builder,
    Grouping grouping,
    WindowCalls windows,
    SetReturningCalls setReturningCalls) {
  static QueryLevel of(StatementContext context, Scope scope, LogicalNode node) {
    return of(context, scope, node, Map.of(), List.of());
  }

  static QueryLevel of(
      StatementContext context,
      Scope scope,
      LogicalNode node,
      Map<String, Term.Window> windows,
      List<SortExpression> inputOrder) {
    PlanBuilder builder = new PlanBuilder(context, node);
    return new QueryLevel(
        context,
        scope,
        builder,
        new Grouping(context, builder, inputOrder),
        new WindowCalls(context, builder, windows),
        new SetReturningCalls(context, builder));
  }

  /**
   * This level with other names, for a function's body. Its subqueries join this level's plan,
   * while its aggregates, windows and sets go to {@code clauses}.
   */
  QueryLevel within(Scope names, PlanBuilder clauses) {
    return new QueryLevel(
        context,
        names,
        builder,
        new Grouping(context, clauses, List.of()),
        new WindowCalls(context, clauses, Map.of()),
        new SetReturningCalls(context, clauses));
  }

  Scalar bind(Term term) {
    return context.nested(
        term.at(), () -> grouping.bindOnce(term, () -> new TermBinder(this).bind(term)));
  }

  List<Scalar> bind(List<Term> terms) {
    List<Scalar> bound = new ArrayList<>();
    for (Term term : terms) {
      bound.add(bind(term));
    }
    return bound;
  }

  /** Binds the items of {@code ROW(…)} or VALUES, where {@code t.*} stands for each column of t. */
  List<Scalar> bindExpandingStars(List<Term> terms) {
    List<Scalar> bound = new ArrayList<>();
    for (Term term : terms) {
      if (term instanceof Term.Star star) {
        scope
            .range(star.at(), star.qualifier())
            .fields()
            .forEach(field -> bound.add(field.use(star.at())));
      } else {
        bound.add(bind(term));
      }
    }
    return bound;
  }

  Scalar condition(Term term) {
    return Coercion.require(term.at(), bind(term), SqlType.BOOL);
  }

  List<SortExpression> order(List<SelectStatement.Sort> sorts) {
    return sorts.stream().map(sort -> SortExpression.of(bind(sort.term()), sort)).toList();
  }
}
