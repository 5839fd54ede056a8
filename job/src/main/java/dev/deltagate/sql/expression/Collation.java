package dev.deltagate.sql.expression;

import dev.deltagate.model.catalog.ServerCollation;
import dev.deltagate.model.value.SqlType;
import dev.deltagate.sql.function.InternalFunctions;
import dev.deltagate.sql.function.TypeRules;
import java.io.Serializable;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * How PostgreSQL would order and case-map some text.
 *
 * @param subject what a warning calls the text, such as "column orders.note"
 * @param order the locale that orders it; empty for code point order
 * @param characters the locale that maps its case; empty if only ASCII has case
 * @param definition the server's own collation; null if there is no server to ask
 * @param fields for a row or an array of rows, the collations of its fields by index, as far as
 *     they are known. The other components are then those of the strongest field.
 */
public record Collation(
    String subject,
    String order,
    String characters,
    boolean deterministic,
    Strength strength,
    @Nullable ServerCollation definition,
    Map<Integer, Collation> fields)
    implements Serializable {

  private static final Pattern CODE_POINT_ORDER =
      Pattern.compile("(?i)|C|POSIX|C\\.UTF-?8|ucs_basic|pg_c_utf8|pg_unicode_fast");

  /** An expression takes the strongest of its operands' collations. The weakest comes first. */
  public enum Strength {
    DEFAULT,
    COLUMN,
    /** Two columns' collations that differ. PostgreSQL cannot order such text. */
    CONFLICT,
    EXPLICIT
  }

  /** The collation of a value that is not a row, where the server's definition is not known. */
  public Collation(
      String subject, String order, String characters, boolean deterministic, Strength strength) {
    this(subject, order, characters, deterministic, strength, null, Map.of());
  }

  /** The collation of a value that is not a row, as a server defines it. */
  public Collation(String subject, ServerCollation definition, Strength strength) {
    this(
        subject,
        definition.order(),
        definition.characters(),
        definition.deterministic(),
        strength,
        definition,
        Map.of());
  }

  /** The same collation for other text. */
  public Collation as(String otherSubject, Strength otherStrength) {
    return new Collation(
        otherSubject, order, characters, deterministic, otherStrength, definition, fields);
  }

  /** Whether both order, compare and case-map text alike. */
  public boolean behavesLike(Collation other) {
    return deterministic == other.deterministic
        && order.equals(other.order)
        && characters.equals(other.characters)
        && rules().equals(other.rules());
  }

  public boolean ordersByCodePoint() {
    return CODE_POINT_ORDER.matcher(order).matches();
  }

  private boolean conflictsWith(Collation other) {
    return strength == Strength.COLUMN
        && other.strength == Strength.COLUMN
        && !behavesLike(other)
        && !(ordersByCodePoint() && other.ordersByCodePoint());
  }

  /** The ICU rules that it adds to its locale's, or empty. */
  public String rules() {
    return definition == null ? "" : definition.rules();
  }

  /**
   * The collation that an expression takes from its operands, or null for the database's default.
   */
  public static @Nullable Collation of(Scalar scalar) {
    if (scalar instanceof Scalar.Variable variable) {
      return variable.collation();
    } else if (!(scalar instanceof Scalar.Operation operation)) {
      return null;
    } else if (operation.operator() instanceof ScalarOperator.Collate explicit) {
      return explicit.collation();
    }
    List<Scalar> operands = scalar.operands();
    if (calls(scalar, InternalFunctions.ROW)) {
      return ofRow(operands);
    } else if (calls(scalar, InternalFunctions.FIELD)) {
      return ofField(operands.get(0), (int) ((Scalar.Literal) operands.get(1)).value().asLong());
    }
    // A collation passes from text to text and from row to row, but not through a number or from a
    // row to its text. A default one always passes, so that warnings can name the column.
    Collation strongest = null;
    for (Scalar operand : operands) {
      Collation next = of(operand);
      boolean passes =
          isRow(scalar.type())
              ? isRow(operand.type())
              : TypeRules.isString(element(scalar.type())) && !isRow(operand.type());
      strongest =
          next != null && (passes || next.strength == Strength.DEFAULT)
              ? stronger(strongest, next)
              : strongest;
    }
    return strongest;
  }

  /** The collation of one field of a row, or of the rows in an array. */
  public static @Nullable Collation ofField(Scalar row, int index) {
    Collation whole = of(row);
    return whole == null || whole.fields.isEmpty() ? whole : whole.fields.get(index);
  }

  /** The strongest collation of these expressions. */
  public static @Nullable Collation among(List<? extends Scalar> scalars) {
    Collation strongest = null;
    for (Scalar scalar : scalars) {
      strongest = stronger(strongest, of(scalar));
    }
    return strongest;
  }

  /**
   * This collation as a query's output has it: no longer explicit, and the weakest of all if it is
   * the database's.
   */
  public Collation implicit(Collation database) {
    Map<Integer, Collation> implicitFields = new HashMap<>();
    fields.forEach((index, field) -> implicitFields.put(index, field.implicit(database)));
    Strength weakened = behavesLike(database) ? Strength.DEFAULT : Strength.COLUMN;
    return new Collation(
        subject,
        order,
        characters,
        deterministic,
        strength == Strength.EXPLICIT ? weakened : strength,
        definition,
        Map.copyOf(implicitFields));
  }

  private static @Nullable Collation ofRow(List<Scalar> values) {
    Map<Integer, Collation> fields = new HashMap<>();
    Collation strongest = null;
    for (int i = 0; i < values.size(); i++) {
      Collation field = of(values.get(i));
      if (field != null) {
        fields.put(i, field);
        strongest = stronger(strongest, field);
      }
    }
    return strongest == null
        ? null
        : new Collation(
            strongest.subject,
            strongest.order,
            strongest.characters,
            strongest.deterministic,
            strongest.strength,
            strongest.definition,
            Map.copyOf(fields));
  }

  private static @Nullable Collation stronger(
      @Nullable Collation first, @Nullable Collation second) {
    if (first != null && second != null && first.conflictsWith(second)) {
      return first.as(first.subject, Strength.CONFLICT);
    }
    return first == null || (second != null && second.strength.compareTo(first.strength) > 0)
        ? second
        : first;
  }

  private static boolean calls(Scalar scalar, String function) {
    return scalar instanceof Scalar.Operation operation
        && operation.operator() instanceof ScalarOperator.Call call
        && call.signature().name().equals(function);
  }

  private static boolean isRow(SqlType type) {
    return element(type).kind() == SqlType.Kind.COMPOSITE;
  }

  private static SqlType element(SqlType type) {
    return type.element() == null ? type : type.elementType();
  }
}
