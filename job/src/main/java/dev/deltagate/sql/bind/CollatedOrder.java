package dev.deltagate.sql.bind;

import dev.deltagate.model.value.SqlType;
import dev.deltagate.model.value.SqlType.Kind;
import dev.deltagate.sql.collation.CheckedOrder;
import dev.deltagate.sql.collation.Repertoire;
import dev.deltagate.sql.collation.TextOrder;
import dev.deltagate.sql.expression.Collation;
import dev.deltagate.sql.expression.Scalar;
import dev.deltagate.sql.function.TypeRules;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Decides how text is made to sort by its collation, and warns wherever the order may still differ
 * from the server's. Strings get sort keys, also inside arrays and rows. Those inside jsonb do not.
 */
final class CollatedOrder {
  private final SourceCatalogs sources;
  private final EncodingRules encoding;
  private final Warnings warnings;

  CollatedOrder(SourceCatalogs sources, EncodingRules encoding, Warnings warnings) {
    this.sources = sources;
    this.encoding = encoding;
    this.warnings = warnings;
  }

  /** The keys for operands of one type that are compared with each other. */
  SortKeying keying(int at, List<Scalar> operands) {
    return new SortKeying(parts(at, operands.get(0).type(), "", Collation.among(operands)));
  }

  /** Each field of a row has a collation of its own. */
  private List<SortKeying.Part> parts(
      int at, SqlType whole, String path, @Nullable Collation known) {
    SqlType type = whole.element() == null ? whole : whole.elementType();
    List<SortKeying.Part> parts = new ArrayList<>();
    for (int i = 0; i < type.fields().size(); i++) {
      Collation field = known == null || known.fields().isEmpty() ? known : known.fields().get(i);
      parts.addAll(parts(at, type.fields().get(i), (path.isEmpty() ? "" : path + ".") + i, field));
    }
    if (TypeRules.isString(type) || type.kind() == Kind.JSONB) {
      part(at, type, path, known == null ? sources.defaultCollation() : known)
          .ifPresent(parts::add);
    }
    return List.copyOf(parts);
  }

  private Optional<SortKeying.Part> part(int at, SqlType type, String path, Collation collation) {
    if (collation.strength() == Collation.Strength.CONFLICT) {
      throw SourceCollations.conflict(at, collation);
    } else if (collation.ordersByCodePoint()) {
      encoding.checkByteOrder(at, type);
      return Optional.empty();
    } else if (type.kind() == Kind.JSONB) {
      warnOfCodePoints(collation, " inside jsonb", "order by text taken from the jsonb with ->>");
      return Optional.empty();
    }
    CheckedOrder checked = sources.collations().checkedOrder(collation);
    warn(collation, checked);
    return checked.order().equals(TextOrder.CODE_POINT)
        ? Optional.empty()
        : Optional.of(
            new SortKeying.Part(
                path, checked.order().description(), sources.collations().version(collation)));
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
          "text with other characters may be ordered differently; docs/collation.md lists the characters");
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
}
