package dev.deltagate.sql.algebra;

import static java.util.Objects.requireNonNull;

import dev.deltagate.model.value.SqlType;
import dev.deltagate.sql.expression.Collation;
import dev.deltagate.sql.expression.Scalar;
import dev.deltagate.sql.expression.Scalar.Variable;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Makes the variables of one query, each different from all others. */
public final class Variables {
  /** A smaller subquery is written out even while sharing, so that filters can move into it. */
  private static final int LEAST_SHARED_NODES = 8;

  private final boolean sharing;
  private int next;

  /** With {@code sharing}, large subqueries are planned once rather than copied for each use. */
  public Variables(boolean sharing) {
    this.sharing = sharing;
  }

  /** A node with these columns of the given one, whose copies are cheap if it can be shared. */
  public LogicalNode share(LogicalNode node, List<Variable> columns) {
    return sharing
            && LogicalNodes.all(node).size() >= LEAST_SHARED_NODES
            && LogicalNodes.free(node).isEmpty()
            && LogicalNodes.openRecursions(node).isEmpty()
        ? new LogicalNode.Shared(new SharedSubquery(node, columns), columns)
        : node;
  }

  /** A number that no other recursion has. */
  public int recursionNumber() {
    return next++;
  }

  /** A copy of a tree with new variables, and the new variable for each of the original's. */
  public record Copy(LogicalNode node, Map<Variable, Variable> names) {
    public Variable of(Variable original) {
      return requireNonNull(names.get(original));
    }
  }

  public Variable of(SqlType type) {
    return of(type, null);
  }

  public Variable of(SqlType type, @Nullable Collation collation) {
    return new Variable(next++, type, collation);
  }

  /** A variable that can hold the expression's value. */
  public Variable like(Scalar scalar) {
    return of(scalar.type(), Collation.of(scalar));
  }

  public Copy copy(LogicalNode node) {
    Map<Variable, Variable> names = new HashMap<>();
    LogicalNodes.defined(LogicalNodes.bounded(node))
        .forEach(variable -> names.put(variable, like(variable)));
    return new Copy(rename(node, names), names);
  }

  private static LogicalNode rename(LogicalNode node, Map<Variable, Variable> names) {
    return node.map(
        new LogicalNode.Mapping(
            input -> rename(input, names),
            scalar -> scalar.substitute(names),
            variable -> names.getOrDefault(variable, variable)));
  }
}
