package dev.deltagate.sql.bind;

import static java.util.Objects.requireNonNull;

import dev.deltagate.sql.expression.Scalar;
import dev.deltagate.sql.expression.Scalar.Variable;
import dev.deltagate.sql.syntax.Limits;
import dev.deltagate.sql.syntax.Refusal;
import dev.deltagate.sql.syntax.Term;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** A level's window functions. */
final class WindowCalls {
  private final StatementContext context;
  private final PlanBuilder builder;
  private final Map<String, Term.Window> named;
  private final Map<Variable, BoundWindowFunction> functions = new LinkedHashMap<>();

  WindowCalls(StatementContext context, PlanBuilder builder, Map<String, Term.Window> named) {
    this.context = context;
    this.builder = builder;
    this.named = named;
  }

  Variable placeholder(Term.Call call, QueryLevel level) {
    BoundWindowFunction function =
        BoundWindowFunction.bind(
            call, inherit(call.at(), requireNonNull(call.clauses().window()), 0), level);
    Variable placeholder =
        builder.reserve(function.newResult(context.variables()), call.at(), "a window function");
    functions.put(placeholder, function);
    return placeholder;
  }

  private Term.Window inherit(int at, Term.Window window, int depth) {
    if (window.base() == null) {
      return window;
    }
    Term.Window definition = named.get(window.base());
    if (definition == null || depth > Math.min(named.size(), Limits.DEPTH)) {
      throw new Refusal(at, "window \"" + window.base() + "\" does not exist");
    }
    Term.Window base = inherit(at, definition, depth + 1);
    return new Term.Window(
        null,
        base.partition(),
        window.order().isEmpty() ? base.order() : window.order(),
        window.frame().equals(Term.Frame.DEFAULT) ? base.frame() : window.frame());
  }

  /** Adds the windows, each of which sees the input as it was before any of them. */
  void apply(List<SortExpression> inputOrder) {
    WindowNodes nodes = new WindowNodes(context.variables());
    Map<Variable, Scalar> values = new LinkedHashMap<>();
    functions.forEach(
        (placeholder, function) ->
            values.put(
                placeholder,
                new WindowPlanner(context, builder, nodes, function, inputOrder).plan()));
    builder.replace(nodes.over(builder.node()));
    values.forEach(builder::release);
  }
}
