package dev.deltagate.sql.bind;

import dev.deltagate.sql.algebra.Node;
import dev.deltagate.sql.expression.Scalar;
import java.util.List;

/**
 * A bound query.
 *
 * @param order the order in which PostgreSQL would hand the rows to an enclosing query. It is what
 *     {@code json_agg} over a sorted subquery relies on.
 */
record Bound(Node node, List<Field> fields, List<Ordering> order) {
  /** The query with its literals of no type yet made text, as an enclosing query sees them. */
  Bound settled() {
    return new Bound(
        node, fields.stream().map(field -> field.map(Coercion::settle)).toList(), order);
  }

  List<Scalar> values() {
    return fields.stream().map(Field::value).toList();
  }
}
