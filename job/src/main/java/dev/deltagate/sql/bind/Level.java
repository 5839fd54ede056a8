package dev.deltagate.sql.bind;

import dev.deltagate.model.value.SqlType;
import dev.deltagate.sql.algebra.Node;
import dev.deltagate.sql.expression.Scalar;
import dev.deltagate.sql.syntax.Query;
import dev.deltagate.sql.syntax.Term;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** One query level: what its expressions can see, and where they leave what later clauses build. */
record Level(
    Context context,
    Scope scope,
    Block block,
    Grouping grouping,
    Windows windows,
    Expansion expansion) {
  static Level of(Context context, Scope scope, Node node) {
    return of(context, scope, node, Map.of(), List.of());
  }

  static Level of(
      Context context,
      Scope scope,
      Node node,
      Map<String, Term.Window> windows,
      List<Ordering> inputOrder) {
    Block block = new Block(context, node);
    return new Level(
        context,
        scope,
        block,
        new Grouping(context, block, inputOrder),
        new Windows(context, block, windows),
        new Expansion(context, block));
  }

  Scalar bind(Term term) {
    return context.nested(term.at(), () -> new TermBinder(this).bind(term));
  }

  List<Scalar> bind(List<Term> terms) {
    List<Scalar> bound = new ArrayList<>();
    for (Term term : terms) {
      bound.add(bind(term));
    }
    return bound;
  }

  Scalar condition(Term term) {
    return Coercion.require(term.at(), bind(term), SqlType.BOOL);
  }

  List<Ordering> order(List<Query.Sort> sorts) {
    return sorts.stream().map(sort -> Ordering.of(bind(sort.term()), sort)).toList();
  }
}
