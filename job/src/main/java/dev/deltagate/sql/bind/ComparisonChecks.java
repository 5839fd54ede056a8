package dev.deltagate.sql.bind;

import dev.deltagate.model.value.SqlType;
import dev.deltagate.model.value.SqlType.Kind;
import dev.deltagate.sql.expression.Collation;
import dev.deltagate.sql.expression.Scalar;
import dev.deltagate.sql.function.TypeRules;
import dev.deltagate.sql.syntax.Refusal;
import java.util.List;
import java.util.Set;

/**
 * Checks that values can be compared, ordered or case-mapped as PostgreSQL would. It refuses where
 * they cannot, and warns where the answer may differ, as under a locale's collation.
 */
final class ComparisonChecks {
  /** Types that we pass through as text, and whose equal values always print alike. */
  private static final Set<String> EQUAL_AS_TEXT =
      Set.of(
          "inet",
          "cidr",
          "macaddr",
          "macaddr8",
          "bit",
          "varbit",
          "money",
          "oid",
          "pg_lsn",
          "ltree",
          "timetz",
          "tsvector",
          "int4range",
          "int8range",
          "daterange",
          "tsrange",
          "tstzrange",
          "char",
          "hstore");

  private final SourceCatalogs sources;
  private final UserDefinedChecks userDefinedChecks;
  private final EncodingRules encoding;
  private final Warnings warnings;
  private final CollatedOrder collated;

  ComparisonChecks(
      SourceCatalogs sources,
      UserDefinedChecks userDefinedChecks,
      EncodingRules encoding,
      Warnings warnings) {
    this.sources = sources;
    this.userDefinedChecks = userDefinedChecks;
    this.encoding = encoding;
    this.warnings = warnings;
    this.collated = new CollatedOrder(sources, encoding, warnings);
  }

  void checkEquality(int at, List<Scalar> operands) {
    SqlType compared = operands.get(0).type();
    checkOperators(at, compared);
    userDefinedChecks.checkComparison(at, compared);
    encoding.checkEquality(at, compared);
    for (SqlType type : TypeRules.leafTypes(compared)) {
      if (type.kind() == Kind.JSON) {
        throw new Refusal(at, "values of type json cannot be compared", "cast to jsonb");
      } else if (type.kind() == Kind.OTHER
          && !type.equals(TypeRules.UNKNOWN)
          && !EQUAL_AS_TEXT.contains(type.name())) {
        warnings.add(
            collation(operands).subject() + " of type " + type.name() + " is compared by its text",
            "equal values that print differently will count as different");
      } else if (type.kind() == Kind.CITEXT && sources.defaultCollation().characters().isEmpty()) {
        warnings.add(
            collation(operands).subject()
                + " is compared without case for all letters, but by this database only for ASCII",
            "");
      } else if (TypeRules.isString(type) && !collation(operands).deterministic()) {
        warnings.add(
            collation(operands).subject()
                + " is compared byte for byte, not by its nondeterministic collation",
            "compare lower(…) on both sides");
      }
    }
  }

  /**
   * Refuses citext whose operators are off the search path. PostgreSQL then compares it as text,
   * with case.
   */
  void checkOperators(int at, SqlType type) {
    if (type.kind() == Kind.CITEXT && sources.findType(null, type.name()).isEmpty()) {
      throw new Refusal(
          at,
          "the citext extension is not on the search path",
          "add its schema to the role's search_path, or cast to text");
    }
  }

  /** Checks that the operands can be ordered, and returns the sort keys that they need. */
  SortKeying checkOrder(int at, List<Scalar> operands) {
    checkEquality(at, operands);
    for (SqlType type : TypeRules.leafTypes(operands.get(0).type())) {
      if (type.kind() == Kind.OTHER && !type.equals(TypeRules.UNKNOWN)) {
        throw new Refusal(
            at,
            "values of type " + type.name() + " cannot be ordered here",
            "cast to text to order by their spelling");
      } else if (!sources.knowsOrder(type)) {
        throw new Refusal(
            at,
            "the source does not give the order of the enum labels " + type.labels(),
            "under the source's tables, declare the column with its labels in PostgreSQL's order, as \"enum('first', 'second')\"");
      }
    }
    return collated.keying(at, operands);
  }

  /** Whether letters beyond ASCII have case and class for these operands. */
  boolean usesUnicode(List<Scalar> operands) {
    Collation collation = collation(operands);
    if (collation.characters().matches("(?i).*(-x-icu|unicode).*|(tr|az)[_.].*")) {
      warnings.add(
          "the case of "
              + collation.subject()
              + " is mapped one character at a time, not by the special rules of "
              + collation.characters(),
          "the results differ for a few letters, such as ß, a final Σ and Turkish i");
    }
    return !collation.characters().isEmpty();
  }

  Collation collation(List<Scalar> operands) {
    Collation found = Collation.among(operands);
    return found != null ? found : sources.defaultCollation();
  }
}
