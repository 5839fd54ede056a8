package dev.deltagate.sql.bind;

import dev.deltagate.model.value.SqlType;
import dev.deltagate.model.value.SqlType.Kind;
import dev.deltagate.model.value.Value;
import dev.deltagate.sql.collation.CheckedOrder;
import dev.deltagate.sql.collation.Repertoire;
import dev.deltagate.sql.collation.TextOrder;
import dev.deltagate.sql.expression.Collation;
import dev.deltagate.sql.expression.Scalar;
import dev.deltagate.sql.expression.Scalars;
import dev.deltagate.sql.function.SortKeyFunctions;
import dev.deltagate.sql.function.TypeRules;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Makes text sort by its collation, and warns wherever the order may still differ from the
 * server's. Strings and arrays of them get sort keys. Text inside a row or jsonb does not.
 */
final class CollatedOrder {
  private static final Pattern CODE_POINT_ORDER =
      Pattern.compile("(?i)|C|POSIX|C\\.UTF-?8|ucs_basic|pg_c_utf8|pg_unicode_fast");

  private final SourceCatalogs sources;
  private final EncodingRules encoding;
  private final Warnings warnings;

  /** Kept from its first use, so that a key is taken off under the collation that put it on. */
  private @Nullable Collation fallback;

  CollatedOrder(SourceCatalogs sources, EncodingRules encoding, Warnings warnings) {
    this.sources = sources;
    this.encoding = encoding;
    this.warnings = warnings;
  }

  /** The operands in a form whose plain order is that of their collation. */
  List<Scalar> withSortKeys(int at, List<Scalar> operands) {
    SqlType type = operands.get(0).type();
    if (!takesKeys(type)) {
      checkNested(at, type, Collation.among(operands));
      return operands;
    }
    Collation collation = collation(operands);
    if (isCodePoint(collation)) {
      encoding.checkByteOrder(at, element(type));
      return operands;
    }
    CheckedOrder checked = sources.checkedOrder(collation);
    warn(collation, checked);
    if (checked.order().equals(TextOrder.CODE_POINT)) {
      return operands;
    }
    Scalar order = new Scalar.Literal(Value.of(checked.order().description()), SqlType.TEXT);
    return operands.stream()
        .map(value -> Scalars.internal(SortKeyFunctions.ADD, List.of(value, order), value.type()))
        .toList();
  }

  /** Undoes {@link #withSortKeys} for the least or greatest of its results. */
  Scalar withoutSortKey(Scalar extreme) {
    if (!takesKeys(extreme.type())) {
      return extreme;
    }
    Collation collation = collation(List.of(extreme));
    return isCodePoint(collation)
            || sources.checkedOrder(collation).order().equals(TextOrder.CODE_POINT)
        ? extreme
        : Scalars.internal(SortKeyFunctions.REMOVE, List.of(extreme), extreme.type());
  }

  /** Each field of a row has a collation of its own, and jsonb always has the database's. */
  private void checkNested(int at, SqlType whole, @Nullable Collation known) {
    SqlType type = element(whole);
    for (int i = 0; i < type.fields().size(); i++) {
      Collation field = known == null || known.fields().isEmpty() ? known : known.fields().get(i);
      checkNested(at, type.fields().get(i), field);
    }
    if (TypeRules.isString(type) || type.kind() == Kind.JSONB) {
      Collation collation = known == null ? sources.defaultCollation() : known;
      if (isCodePoint(collation)) {
        encoding.checkByteOrder(at, type);
      } else {
        warnOfCodePoints(
            collation,
            " inside a row or jsonb",
            "order by the fields themselves, or by text taken from the jsonb with ->>");
      }
    }
  }

  private void warn(Collation collation, CheckedOrder checked) {
    if (checked.agreed().isEmpty()) {
      warnOfCodePoints(
          collation,
          "",
          sources.otherEncodings().isEmpty()
              ? "write COLLATE \"C\" to get the same order from PostgreSQL"
              : "order by convert_to(…, 'UTF8') to get the same order from PostgreSQL");
      return;
    }
    if (!checked.exact()) {
      warnings.add(
          collation.subject()
              + " is ordered by its collation "
              + collation.order()
              + ", which was shown to agree with the server only for "
              + checked.agreed().stream().map(Repertoire::label).collect(Collectors.joining(", ")),
          "text with other characters may be ordered differently; docs/sql.md lists the characters");
    }
    if (!collation.deterministic()) {
      warnings.add(
          "values of "
              + collation.subject()
              + " that its nondeterministic collation calls equal are ordered by their bytes",
          "");
    }
  }

  private void warnOfCodePoints(Collation collation, String where, String hint) {
    warnings.add(
        collation.subject()
            + " is ordered by code point"
            + where
            + ", not by its collation "
            + collation.order(),
        hint);
  }

  private Collation collation(List<Scalar> operands) {
    Collation found = Collation.among(operands);
    if (found != null) {
      return found;
    } else if (fallback == null) {
      fallback = sources.defaultCollation();
    }
    return fallback;
  }

  private static boolean isCodePoint(Collation collation) {
    return CODE_POINT_ORDER.matcher(collation.order()).matches();
  }

  private static boolean takesKeys(SqlType type) {
    return TypeRules.isString(element(type));
  }

  private static SqlType element(SqlType type) {
    return type.element() == null ? type : type.elementType();
  }
}
