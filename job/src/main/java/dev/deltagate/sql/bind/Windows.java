package dev.deltagate.sql.bind;

import static java.util.Objects.requireNonNull;

import dev.deltagate.sql.algebra.Node;
import dev.deltagate.sql.expression.Scalar.Variable;
import dev.deltagate.sql.syntax.Limits;
import dev.deltagate.sql.syntax.Refusal;
import dev.deltagate.sql.syntax.Term;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** A level's window functions. */
final class Windows {
  private final Context context;
  private final Block block;
  private final Map<String, Term.Window> named;
  private final Map<Variable, WindowUse> uses = new LinkedHashMap<>();

  Windows(Context context, Block block, Map<String, Term.Window> named) {
    this.context = context;
    this.block = block;
    this.named = named;
  }

  Variable hold(Term.Call call, Level level) {
    WindowUse use =
        WindowUse.bind(call, inherit(call.at(), requireNonNull(call.clauses().window()), 0), level);
    Variable place =
        block.reserve(use.newResult(context.variables()), call.at(), "a window function");
    uses.put(place, use);
    return place;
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
  void apply(List<Ordering> inputOrder) {
    Map<Variable, WindowJoin> joins = new LinkedHashMap<>();
    uses.forEach((place, use) -> joins.put(place, new WindowJoin(context, block, use, inputOrder)));
    Node input = block.node();
    joins.forEach((place, join) -> block.release(place, join.add(input)));
  }
}
