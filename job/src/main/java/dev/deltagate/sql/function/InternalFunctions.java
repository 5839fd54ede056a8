package dev.deltagate.sql.function;

import static dev.deltagate.model.value.SqlType.FLOAT8;
import static dev.deltagate.model.value.SqlType.INT4;
import static dev.deltagate.model.value.SqlType.INT8;
import static dev.deltagate.model.value.SqlType.TEXT;
import static dev.deltagate.sql.function.TypeRules.ANY;

import dev.deltagate.model.value.DataException;
import dev.deltagate.model.value.Value;
import dev.deltagate.model.value.ValueText;
import dev.deltagate.sql.function.Routine.Trait;

/**
 * Functions that the compiler calls on behalf of SQL's own constructs. Their names are in
 * parentheses so that no query can call them, and are part of plan fingerprints.
 */
public final class InternalFunctions {
  /** Gives any value's output text, which tells 1.0 from 1.00. */
  public static final String SPELLING = "(spelling)";

  /** Makes a row value. */
  public static final String ROW = "(row)";

  /** Takes a field from a row value, by index. */
  public static final String FIELD = "(field)";

  /**
   * Given a scalar subquery's row count and value, returns the value, or raises for a count above
   * one.
   */
  public static final String ONLY_ROW = "(only row)";

  /** Gives {@code ntile}, from the row's number, the partition's size and the number of tiles. */
  public static final String TILE = "(tile)";

  /** Gives {@code percent_rank}, from the row's rank and the partition's size. */
  public static final String RELATIVE_RANK = "(relative rank)";

  /** Gives {@code cume_dist}, from the rows up to the row's last peer and the partition's size. */
  public static final String SHARE = "(share)";

  private InternalFunctions() {}

  static void declare(String name, Overloads out) {
    switch (name) {
      case SPELLING ->
          out.of(ANY).returns(TEXT, in -> Value.of(ValueText.format(in.type(0), in.get(0))));
      case ROW ->
          out.of(ANY)
              .returns(ANY, in -> new Value.Composite(in.all()))
              .with(Trait.VARIADIC, Trait.CALLED_ON_NULL);
      case FIELD ->
          out.of(ANY, INT4)
              .returns(ANY, in -> ((Value.Composite) in.get(0)).fields().get((int) in.integer(1)));
      case ONLY_ROW ->
          out.of(INT8, ANY)
              .returns(ANY, InternalFunctions::onlyRow)
              .with(Trait.MAY_RAISE, Trait.CALLED_ON_NULL);
      case TILE ->
          out.of(INT8, INT8, INT4)
              .returns(INT4, in -> tile(in.integer(0) - 1, in.integer(1), in.integer(2)));
      case RELATIVE_RANK ->
          out.of(INT8, INT8)
              .returns(
                  FLOAT8,
                  in ->
                      new Value.Real(
                          (double) (in.integer(0) - 1) / (double) Math.max(1, in.integer(1) - 1)));
      case SHARE ->
          out.of(INT8, INT8)
              .returns(
                  FLOAT8, in -> new Value.Real((double) in.integer(0) / (double) in.integer(1)));
      default -> {}
    }
  }

  private static Value onlyRow(Arguments in) {
    if (in.integer(0, 0) > 1) {
      throw new DataException("more than one row returned by a subquery used as an expression");
    }
    return in.get(1);
  }

  /**
   * If the rows do not divide evenly, the first tiles take one more each: 7 rows in 3 tiles are 3,
   * 2, 2.
   */
  private static Value tile(long index, long rows, long tiles) {
    if (tiles <= 0) {
      throw new DataException("argument of ntile must be greater than zero");
    }
    long size = rows / tiles;
    long larger = rows % tiles;
    return Value.of(
        1
            + (index < larger * (size + 1)
                ? index / (size + 1)
                : (index - larger) / Math.max(1, size)));
  }
}
