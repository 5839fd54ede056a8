package dev.deltagate.sql.bind;

import dev.deltagate.model.catalog.FunctionDefinition;
import dev.deltagate.model.catalog.TableName;
import dev.deltagate.plan.QueryOptions;
import dev.deltagate.sql.algebra.Variables;
import dev.deltagate.sql.expression.Scalar;
import dev.deltagate.sql.syntax.Limits;
import dev.deltagate.sql.syntax.Refusal;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.function.Supplier;

/** What the binders of one statement share. */
final class StatementContext {
  private final SourceCatalogs sources;
  private final Variables variables;
  private final Warnings warnings = new Warnings();
  private final ComparisonChecks comparisons;
  private final UserDefinedChecks userDefinedChecks;
  private final EncodingRules encoding;
  private final QueryOptions options;
  private final Set<FunctionDefinition> inlining = new HashSet<>();
  private final Map<TableName, NamedQuery> views = new HashMap<>();
  private final InheritedTables inheritedTables = new InheritedTables(this);
  private int depth;
  private int terms;

  StatementContext(
      SourceCatalogs sources, Variables variables, QueryOptions options, boolean resolved) {
    this.options = options;
    this.sources = sources;
    this.variables = variables;
    userDefinedChecks = new UserDefinedChecks(sources, resolved);
    encoding = new EncodingRules(sources);
    comparisons = new ComparisonChecks(sources, userDefinedChecks, encoding, warnings);
  }

  NamedQuery view(TableName name) {
    return views.computeIfAbsent(name, unused -> new NamedQuery(variables));
  }

  InheritedTables inheritedTables() {
    return inheritedTables;
  }

  QueryOptions options() {
    return options;
  }

  /** Binds a function's body, which no server has resolved for us. */
  <T> T inFunction(ServerCalls.Found found, Supplier<T> binding) {
    FunctionDefinition function = found.resolved().function().orElseThrow();
    if (!inlining.add(function)) {
      throw new Refusal(
          found.at(),
          "a function that calls itself is not supported",
          "write WITH RECURSIVE in its body");
    }
    try {
      return sources.inBody(
          function, () -> userDefinedChecks.unresolved(() -> nested(found.at(), binding)));
    } finally {
      inlining.remove(function);
    }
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
