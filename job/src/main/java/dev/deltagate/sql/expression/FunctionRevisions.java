package dev.deltagate.sql.expression;

import dev.deltagate.model.value.SqlType;
import dev.deltagate.model.value.Value;
import dev.deltagate.model.value.ValueText;
import dev.deltagate.sql.function.JsonRecords;
import dev.deltagate.sql.function.Signature;
import java.util.List;

/**
 * Counts the corrections to functions since the first release.
 *
 * <p>Stored rows hold what the old code computed, and the corrected code would retract different
 * rows than were inserted. A call's revision is therefore part of its plan's fingerprint, and the
 * queries that make such a call rebuild their state from the mirror at the next start.
 *
 * <p>When a correction changes a function's value or error for any input, raise its revision here.
 * Leave out the calls that cannot be affected, so that their queries keep their state.
 */
final class FunctionRevisions {
  private FunctionRevisions() {}

  /** The revision of a call; 0 if it computes what it always has. */
  static int of(Signature signature, List<Scalar> arguments) {
    boolean corrected =
        switch (signature.name()) {
          case "similar_to_escape" -> true;
          case "initcap" -> signature.variant() == Signature.Variant.UNICODE;
          case "overlay" ->
              !arguments.stream().skip(2).allMatch(FunctionRevisions::isSmallConstant);
          case "to_char" -> mayHaveOffsetWithSuffix(arguments.get(1));
          case "generate_series" -> signature.result().equals(SqlType.NUMERIC);
          case JsonRecords.FROM_ARRAY, JsonRecords.FROM_OBJECT ->
              signature.result().elementType().fields().contains(SqlType.JSON);
          case "json_extract_path", "json_extract_path_text" -> true;
          case "jsonb_extract_path", "jsonb_extract_path_text" ->
              !arguments.stream().skip(1).allMatch(FunctionRevisions::isConstantWithoutSpace);
          case "#>", "#>>", "#-", "jsonb_set" ->
              arguments.get(0).type().equals(SqlType.JSON)
                  || !isConstantWithoutSpace(arguments.get(1));
          default ->
              PatternAnalysis.isRegex(signature)
                  && PatternAnalysis.usesUnicode(signature, arguments);
        };
    return corrected ? 1 : 0;
  }

  /**
   * Whether this is an integer so small that adding another, or a text's length, cannot overflow.
   */
  private static boolean isSmallConstant(Scalar number) {
    return number instanceof Scalar.Literal literal
        && (literal.value() == Value.NULL || Math.abs(literal.value().asLong()) < (1 << 30));
  }

  private static boolean mayHaveOffsetWithSuffix(Scalar template) {
    return !(template instanceof Scalar.Literal literal)
        || (literal.value() != Value.NULL && literal.value().asString().matches("(?is).*OFTH.*"));
  }

  private static boolean isConstantWithoutSpace(Scalar path) {
    return path instanceof Scalar.Literal literal
        && (literal.value() == Value.NULL
            || ValueText.format(literal.type(), literal.value())
                .chars()
                .noneMatch(Character::isWhitespace));
  }
}
