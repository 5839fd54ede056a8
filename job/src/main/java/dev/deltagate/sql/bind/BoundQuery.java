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
  /**
   * The query as an enclosing one sees it, with outputs of type unknown, like {@code 'a'}, made
   * text.
   */
  BoundQuery withUnknownsAsText() {
    return new BoundQuery(
        node, fields.stream().map(field -> field.map(Coercion::unknownToText)).toList(), order);
  }

  List<Scalar> values() {
    return fields.stream().map(NamedColumn::value).toList();
  }
}
