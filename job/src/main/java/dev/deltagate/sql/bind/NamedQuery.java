package dev.deltagate.sql.bind;

import dev.deltagate.sql.algebra.LogicalNode;
import dev.deltagate.sql.algebra.Variables;
import dev.deltagate.sql.expression.Scalar.Variable;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A view or CTE. It is bound again for each use, unless all uses can share the first one's plan.
 */
final class NamedQuery {
  private final Variables variables;
  private @Nullable BoundQuery shared;

  NamedQuery(Variables variables) {
    this.variables = variables;
  }

  BoundQuery use(Supplier<BoundQuery> binding) {
    BoundQuery first = shared;
    if (first == null) {
      first = binding.get();
      List<Variable> read =
          Stream.concat(first.values().stream(), first.order().stream().map(SortExpression::value))
              .flatMap(value -> value.variables().stream())
              .distinct()
              .toList();
      LogicalNode node =
          first.node().outputs().containsAll(read)
              ? variables.share(first.node(), read)
              : first.node();
      if (!(node instanceof LogicalNode.Shared) || !node.outputs().containsAll(read)) {
        return first;
      }
      first = new BoundQuery(node, first.fields(), first.order());
      shared = first;
    }
    Variables.Copy copy = variables.copy(first.node());
    return new BoundQuery(
        copy.node(),
        first.fields().stream()
            .map(field -> field.map(value -> value.substitute(copy.names())))
            .toList(),
        first.order().stream().map(key -> key.by(key.value().substitute(copy.names()))).toList());
  }
}
