package dev.deltagate.sql.bind;

import dev.deltagate.model.value.SqlType;
import dev.deltagate.sql.expression.Scalar;
import dev.deltagate.sql.expression.Scalars;
import dev.deltagate.sql.syntax.Refusal;
import java.util.List;
import java.util.Set;

/**
 * The keys of grouping sets that can be computed from other keys, like {@code k IS NULL} in {@code
 * ROLLUP (k IS NULL, k)}. An expression over k can then be read from either key, and the two
 * readings differ where a set leaves one of them out.
 *
 * <p>PostgreSQL decides by the expression's parse tree, which is not ours for conditions and for
 * casts that change no value: we turn {@code k IS NOT NULL} into {@code NOT (k IS NULL)}, and it
 * does not. It also never matches such a key inside a subquery. Both cases are refused.
 */
record OverlappingKeys(int at, List<Scalar> keys) {
  static final OverlappingKeys NONE = new OverlappingKeys(Refusal.NOWHERE, List.of());

  static OverlappingKeys among(int at, Set<Scalar> all) {
    return new OverlappingKeys(
        at,
        all.stream()
            .filter(
                key ->
                    !(key instanceof Scalar.Variable)
                        && key.replace(
                                part ->
                                    !part.equals(key) && all.contains(part) ? Scalars.TRUE : null)
                            .variables()
                            .isEmpty())
            .toList());
  }

  /** Checks an expression that is not itself a key. */
  void checkExpression(Scalar scalar) {
    require(keys.stream().noneMatch(key -> isRewritten(key) && scalar.uses(key.variables())));
  }

  /** Checks an expression of a subquery. */
  void checkInSubquery(Scalar scalar) {
    require(keys.isEmpty() || !scalar.contains(keys::contains));
  }

  private static boolean isRewritten(Scalar key) {
    return key.type().equals(SqlType.BOOL) || !Scalars.stripRelabelling(key).equals(key);
  }

  private void require(boolean unambiguous) {
    if (!unambiguous) {
      throw new Refusal(
          at,
          "one key of these grouping sets is computed from another, and an expression could mean either",
          "compute that key in a subquery, and group by its column");
    }
  }
}
