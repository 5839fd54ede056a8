package dev.deltagate.sql.bind;

import dev.deltagate.sql.algebra.Variables;
import dev.deltagate.sql.expression.Scalar;
import dev.deltagate.sql.syntax.Limits;
import java.util.function.Supplier;

/** What the binders of one statement share. */
final class StatementContext {
  private final SourceCatalogs sources;
  private final Variables variables;
  private final Warnings warnings = new Warnings();
  private final ComparisonChecks comparisons;
  private final UserDefinedChecks userDefinedChecks;
  private final EncodingRules encoding;
  private int depth;
  private int terms;

  StatementContext(SourceCatalogs sources, Variables variables, boolean resolved) {
    this.sources = sources;
    this.variables = variables;
    userDefinedChecks = new UserDefinedChecks(sources, resolved);
    encoding = new EncodingRules(sources);
    comparisons = new ComparisonChecks(sources, userDefinedChecks, encoding, warnings);
  }

  SourceCatalogs sources() {
    return sources;
  }

  Variables variables() {
    return variables;
  }

  UserDefinedChecks userDefinedChecks() {
    return userDefinedChecks;
  }

  EncodingRules encoding() {
    return encoding;
  }

  ComparisonChecks comparisons() {
    return comparisons;
  }

  Warnings warnings() {
    return warnings;
  }

  /** Binds one part of the query, within the limits on depth and size. */
  <T> T nested(int at, Supplier<T> binding) {
    try {
      if (++depth > Limits.DEPTH) {
        throw Limits.tooDeep(at);
      }
      charge(at, 1);
      return binding.get();
    } finally {
      depth--;
    }
  }

  /**
   * Charges an expression against the limit on terms, once for each copy about to be made. Without
   * this, a few nested subqueries that each use a column twice would grow exponentially.
   */
  Scalar countCopies(int at, Scalar scalar, int times) {
    charge(at, times);
    scalar.operands().forEach(operand -> countCopies(at, operand, times));
    return scalar;
  }

  private void charge(int at, int amount) {
    terms += amount;
    if (terms > Limits.TERMS) {
      throw Limits.tooLarge(at);
    }
  }
}
