package dev.deltagate.sql.bind;

import dev.deltagate.sql.algebra.Variables;
import dev.deltagate.sql.expression.Scalar;
import dev.deltagate.sql.syntax.Limits;
import java.util.function.Supplier;

/** What the binders of one statement share. */
final class Context {
  private final Sources sources;
  private final Variables variables;
  private final Warnings warnings;
  private final BuiltIns builtIns;
  private final EncodingRules encoding;
  private int depth;
  private int terms;

  Context(Sources sources, Variables variables, boolean resolved) {
    this.sources = sources;
    this.variables = variables;
    builtIns = new BuiltIns(sources, resolved);
    encoding = new EncodingRules(sources);
    warnings = new Warnings(sources, builtIns, encoding);
  }

  Sources sources() {
    return sources;
  }

  Variables variables() {
    return variables;
  }

  BuiltIns builtIns() {
    return builtIns;
  }

  EncodingRules encoding() {
    return encoding;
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

  /** Counts an expression that is about to be used several times. */
  Scalar repeated(int at, Scalar scalar, int times) {
    charge(at, times);
    scalar.operands().forEach(operand -> repeated(at, operand, times));
    return scalar;
  }

  private void charge(int at, int amount) {
    terms += amount;
    if (terms > Limits.TERMS) {
      throw Limits.tooLarge(at);
    }
  }
}
