package dev.deltagate.sql.algebra;

import dev.deltagate.sql.expression.Scalar.Variable;
import java.util.List;
import java.util.Optional;

/** A subquery that is planned once. Two are the same only if they are one object. */
public final class SharedSubquery {
  private final LogicalNode node;
  private final List<Variable> columns;
  private final Optional<List<Variable>> key;
  private final List<Variable> notNull;
  private final boolean mayRaise;

  SharedSubquery(LogicalNode node, List<Variable> columns) {
    Dependencies facts = Dependencies.of(node);
    this.node = node;
    this.columns = columns;
    this.key = facts.key(columns);
    this.notNull = columns.stream().filter(facts::isNotNull).toList();
    this.mayRaise = LogicalNodes.mayRaise(node);
  }

  public LogicalNode node() {
    return node;
  }

  /** The node's own variables for the outputs of each use. */
  public List<Variable> columns() {
    return columns;
  }

  Optional<List<Variable>> key(LogicalNode.Shared use) {
    return key.map(own -> in(use, own));
  }

  List<Variable> notNull(LogicalNode.Shared use) {
    return in(use, notNull);
  }

  boolean mayRaise() {
    return mayRaise;
  }

  private List<Variable> in(LogicalNode.Shared use, List<Variable> own) {
    return own.stream().map(column -> use.outputs().get(columns.indexOf(column))).toList();
  }
}
