package dev.deltagate.sql.expression;

import dev.deltagate.model.value.SqlType;
import dev.deltagate.sql.function.TypeRules;
import java.io.Serializable;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * How PostgreSQL would order and case-map some text.
 *
 * @param subject what a warning calls the text's origin
 * @param order the locale that orders it; empty for code point order
 * @param characters the locale that maps its case; empty if only ASCII has case
 */
public record Collation(
    String subject, String order, String characters, boolean deterministic, Strength strength)
    implements Serializable {

  /** Where collations meet, the strongest holds. */
  public enum Strength {
    DEFAULT,
    COLUMN,
    EXPLICIT
  }

  /** The collation that an expression takes from its columns, or null if it has none. */
  public static @Nullable Collation of(Scalar scalar) {
    if (scalar instanceof Scalar.Variable variable) {
      return variable.collation();
    } else if (scalar instanceof Scalar.Operation operation
        && operation.operator() instanceof ScalarOperator.Collate explicit) {
      return explicit.collation();
    }
    Collation strongest = among(scalar.operands());
    SqlType type = scalar.type().element() == null ? scalar.type() : scalar.type().elementType();
    boolean passedOn = TypeRules.isString(type) || type.kind() == SqlType.Kind.COMPOSITE;
    return strongest == null || passedOn || strongest.strength == Strength.DEFAULT
        ? strongest
        : null;
  }

  public static @Nullable Collation among(List<? extends Scalar> scalars) {
    Collation strongest = null;
    for (Scalar scalar : scalars) {
      Collation next = of(scalar);
      if (next != null && (strongest == null || next.strength.compareTo(strongest.strength) > 0)) {
        strongest = next;
      }
    }
    return strongest;
  }
}
