package dev.deltagate.sql.expression;

import dev.deltagate.sql.function.Signature;
import java.io.Serializable;
import java.util.Arrays;
import java.util.List;
import java.util.function.IntFunction;
import org.jspecify.annotations.Nullable;

/** What a {@link Scalar.Operation} does with its operands. */
public sealed interface ScalarOperator extends Serializable {
  /**
   * The operators that are not library functions, because the optimizer must understand them or
   * because they evaluate only some operands. {@link #isComparison} and the printer rely on their
   * order.
   */
  enum SpecialForm implements ScalarOperator {
    AND("AND"),
    /** The AND at the top of a filter. It need not tell NULL from false, so it stops at either. */
    ALL_TRUE("AND"),
    OR("OR"),
    NOT("NOT"),
    IS_NULL("IS NULL"),
    /** Conditions and results in turn, then the result for when none holds. */
    CASE("CASE"),
    COALESCE("coalesce"),
    GREATEST("greatest"),
    LEAST("least"),
    /** A cast that leaves the value as it is, such as varchar to text or integer to bigint. */
    RELABEL("::"),
    /** A value, then the literals that it may equal. */
    IN("IN"),
    EQUAL("="),
    NOT_EQUAL("<>"),
    LESS("<"),
    AT_MOST("<="),
    GREATER(">"),
    AT_LEAST(">="),
    NOT_DISTINCT("IS NOT DISTINCT FROM");

    private final String symbol;

    SpecialForm(String symbol) {
      this.symbol = symbol;
    }

    /** The comparison that is written so, or null. */
    public static @Nullable SpecialForm comparison(String symbol) {
      return Arrays.stream(values())
          .filter(form -> form.isComparison() && form.symbol.equalsIgnoreCase(symbol))
          .findAny()
          .orElse(null);
    }

    public String symbol() {
      return symbol;
    }

    public boolean isComparison() {
      return compareTo(EQUAL) >= 0;
    }

    public boolean isOrdering() {
      return compareTo(LESS) >= 0 && compareTo(AT_LEAST) <= 0;
    }

    /** Whether the comparison holds, given the sign of the operands' difference. */
    public boolean holds(int order) {
      return switch (this) {
        case NOT_EQUAL -> order != 0;
        case LESS -> order < 0;
        case AT_MOST -> order <= 0;
        case GREATER -> order > 0;
        case AT_LEAST -> order >= 0;
        default -> order == 0;
      };
    }

    /** The comparison that holds where this one is false. */
    public SpecialForm negated() {
      return switch (this) {
        case EQUAL -> NOT_EQUAL;
        case NOT_EQUAL -> EQUAL;
        case LESS -> AT_LEAST;
        case AT_MOST -> GREATER;
        case GREATER -> AT_MOST;
        case AT_LEAST -> LESS;
        default -> throw new IllegalStateException(this + " has no opposite");
      };
    }
  }

  /** A function of the library; a strict one gives NULL for any NULL operand. */
  record Call(Signature signature, boolean strict, boolean mayRaise) implements ScalarOperator {}

  /** ANY or ALL over an array. The test sees the value as column 0 and an element as column 1. */
  record Quantifier(Scalar test, boolean all) implements ScalarOperator {}

  /**
   * SQL that a source's server computes. No evaluator does; the planner gives it an operator.
   *
   * @param pieces the SQL before, between and after the operands
   * @param typeNames the operands' types in SQL
   * @param returnsSet whether its value is an array of a set-returning function's rows
   */
  record Remote(
      String source,
      List<String> pieces,
      List<String> typeNames,
      String revision,
      boolean returnsSet)
      implements ScalarOperator {

    /** The SQL with these operands. */
    public String sql(IntFunction<String> operand) {
      StringBuilder sql = new StringBuilder(pieces.get(0));
      for (int i = 1; i < pieces.size(); i++) {
        sql.append(operand.apply(i - 1)).append(pieces.get(i));
      }
      return sql.toString();
    }

    /** The SQL that gives some text the type of an operand. */
    public String typed(int operand, String text) {
      return "CAST(" + text + " AS " + typeNames.get(operand) + ")";
    }
  }

  /** The pipeline's clock. No evaluator knows it; the planner gives it an operator. */
  record Clock() implements ScalarOperator {}

  /** The same value under another collation. */
  record Collate(Collation collation) implements ScalarOperator {}
}
