package dev.deltagate.model.catalog;

import dev.deltagate.model.value.SqlType;
import java.io.Serializable;

/**
 * A table's column.
 *
 * @param position where a changed row holds it. It stays the same for the column's life (in
 *     PostgreSQL, {@code attnum - 1}), so the positions of a table can have gaps.
 * @param modifier PostgreSQL's {@code atttypmod}, or -1
 * @param collation empty if text is ordered and case-mapped as under "C"; else the locale's name
 * @param deterministic false if its collation calls different strings equal
 * @param generation the SQL of a generated column that the log leaves out, or empty. Such a column
 *     is never read: a query computes it.
 */
public record Column(
    String name,
    int position,
    SqlType type,
    int modifier,
    boolean nullable,
    String collation,
    boolean deterministic,
    String generation)
    implements Serializable {

  public static Column of(String name, int position, SqlType type, boolean nullable) {
    return new Column(name, position, type, -1, nullable, "", true, "");
  }
}
