package dev.deltagate.sql.bind;

import dev.deltagate.sql.algebra.LogicalNode;
import dev.deltagate.sql.expression.Scalar;
import java.util.List;

/**
 * A bound query.
 *
 * @param order the order in which PostgreSQL would hand the rows to an enclosing query. It is what
 *     {@code json_agg} over a sorted subquery relies on.
 */
record BoundQuery(LogicalNode node, List<NamedColumn> fields, List<SortExpression> order) {
  /** The query with its literals of no type yet made text, as an enclosing query sees them. */
  BoundQuery withUnknownsAsText() {
    return new BoundQuery(
        node, fields.stream().map(field -> field.map(Coercion::unknownToText)).toList(), order);
  }

  List<Scalar> values() {
    return fields.stream().map(NamedColumn::value).toList();
  }
}
