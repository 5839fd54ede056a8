package dev.deltagate.sql.syntax;

/** The bounds past which a query is refused at once, rather than exhausting the stack or heap. */
public final class Limits {
  /** The characters in one query. */
  public static final int LENGTH = 1_000_000;

  /** How deeply expressions, joins and subqueries may nest, with views and CTEs written out. */
  public static final int DEPTH = 200;

  /** The terms of a query, with views and CTEs written out. */
  public static final int TERMS = 500_000;

  /** The operators of a plan. */
  public static final int OPERATORS = 1000;

  /** The ways in which rows can travel from one of a plan's operators to the next. */
  public static final int EDGES = 10_000;

  static final String TOO_LARGE =
      "the query is too large once its views, CTEs and subqueries are written out";

  private Limits() {}

  public static Refusal tooDeep(int at) {
    return new Refusal(at, "the query nests more than " + DEPTH + " levels deep", "flatten it");
  }

  public static Refusal tooLarge(int at) {
    return new Refusal(at, TOO_LARGE, "split it into several queries");
  }
}
