package dev.deltagate.sql.expression;

import dev.deltagate.model.value.SqlType;
import dev.deltagate.model.value.Value;
import dev.deltagate.sql.function.Signature;
import java.util.List;
import java.util.regex.Pattern;

/** What can be told from the text of a constant pattern. */
public final class PatternAnalysis {
  /** Named classes, escapes for classes and word boundaries, and embedded options. */
  private static final String CLASSES = "\\[:|\\\\[sSwWmMyY]|\\(\\?[a-z]";

  private PatternAnalysis() {}

  /** Whether the call's second argument is a regular expression. */
  public static boolean isRegex(Signature signature) {
    return signature.name().matches("!?~\\*?|regexp_.*|substring")
        && signature.arguments().size() > 1
        && signature.arguments().get(1).kind() == SqlType.Kind.TEXT;
  }

  /** Whether the call asks for the case or class of characters beyond ASCII. */
  public static boolean usesUnicode(Signature signature, List<Scalar> arguments) {
    if (signature.variant() != Signature.Variant.UNICODE) {
      return false;
    }
    int flags = signature.name().equals("regexp_replace") ? 3 : 2;
    return !isRegex(signature)
        || signature.name().endsWith("*")
        || signature.arguments().get(0).kind() == SqlType.Kind.CITEXT
        || !isConstantWithout(arguments.get(1), CLASSES)
        || (arguments.size() > flags && !isConstantWithout(arguments.get(flags), "[ix]"));
  }

  /** Whether the expression is a constant in which a Java pattern finds nothing. */
  public static boolean isConstantWithout(Scalar scalar, String unwanted) {
    return Scalars.stripRelabelling(scalar) instanceof Scalar.Literal literal
        && !(literal.value() instanceof Value.Text text
            && Pattern.compile(unwanted).matcher(text.value()).find());
  }
}
