package dev.deltagate.sql.bind;

import dev.deltagate.sql.algebra.LogicalNode;
import dev.deltagate.sql.expression.Collation;
import dev.deltagate.sql.expression.Scalar;
import dev.deltagate.sql.expression.ScalarOperator;
import java.util.List;

/**
 * A bound query.
 *
 * @param order the order in which PostgreSQL would hand the rows to an enclosing query. It is what
 *     {@code json_agg} over a sorted subquery relies on.
 */
record BoundQuery(LogicalNode node, List<NamedColumn> fields, List<SortExpression> order) {
  /**
   * The query as an enclosing one sees it. Outputs of type unknown, like {@code 'a'}, are text, and
   * an explicit collation is implicit.
   */
  BoundQuery fromOutside(SourceCatalogs sources) {
    return new BoundQuery(
        node,
        fields.stream().map(field -> field.map(value -> fromOutside(value, sources))).toList(),
        order);
  }

  private static Scalar fromOutside(Scalar output, SourceCatalogs sources) {
    Scalar value = Coercion.unknownToText(output);
    Collation collation = Collation.of(value);
    return collation == null || collation.strength() != Collation.Strength.EXPLICIT
        ? value
        : new Scalar.Operation(
            new ScalarOperator.Collate(collation.implicit(sources.defaultCollation())),
            List.of(value),
            value.type());
  }

  List<Scalar> values() {
    return fields.stream().map(NamedColumn::value).toList();
  }

  /** The query with new names for its first columns. */
  BoundQuery renamed(int at, List<String> names) {
    return new BoundQuery(node, NamedColumn.rename(at, fields, names), order);
  }
}
