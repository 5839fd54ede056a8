package dev.deltagate.sql.bind;

import dev.deltagate.problem.Problem;
import dev.deltagate.sql.algebra.Node;
import dev.deltagate.sql.algebra.Nodes;
import dev.deltagate.sql.algebra.Variables;
import dev.deltagate.sql.expression.Scalar.Variable;
import dev.deltagate.sql.syntax.Query;
import java.util.List;

/** Binds one statement. */
public final class Binder {
  private Binder() {}

  /** A query's rows, its named columns among them, and where its answers may differ. */
  public record Result(
      Node node, List<String> names, List<Variable> columns, List<Problem> warnings) {}

  /**
   * Binds a query.
   *
   * @param resolved whether the server has confirmed that its text calls only built-ins
   */
  public static Result bind(Query query, Sources sources, Variables variables, boolean resolved) {
    Context context = new Context(sources, variables, resolved);
    Bound bound = new QueryBinder(context).bind(query, Scope.root(null));
    Block block = new Block(context, bound.node());
    List<Variable> columns =
        bound.fields().stream().map(field -> block.materialize(field.value())).toList();
    bound.fields().forEach(field -> context.warnings().checkOutput(field));
    return new Result(
        Nodes.bounded(block.node()),
        bound.fields().stream().map(Field::name).toList(),
        columns,
        context.warnings().all());
  }
}
