package dev.deltagate.sql.syntax;

import dev.deltagate.problem.Problem;

/** Why a query cannot be kept, and the place in its text that is to blame. */
public final class Refusal extends RuntimeException {
  /** The offset of a refusal that is about the whole query. */
  public static final int NOWHERE = -1;

  private static final long serialVersionUID = 1L;

  private final int offset;
  private final String reason;
  private final String hint;

  public Refusal(int offset, String reason, String hint) {
    super(reason);
    this.offset = offset;
    this.reason = reason;
    this.hint = hint;
  }

  public Refusal(int offset, String reason) {
    this(offset, reason, "");
  }

  /**
   * This refusal, moved from inside a view or generated column to the offset where the query uses
   * it.
   */
  public Refusal within(String definition, int use) {
    return new Refusal(use, "in " + definition + ": " + reason, hint);
  }

  /** This refusal and its hint, with the reason why another way was refused too. */
  public Refusal besides(String otherWay, Refusal other) {
    return new Refusal(offset, reason + ", and " + otherWay + ": " + other.reason, hint);
  }

  /** Whether it is for something that PostgreSQL accepts and we have not implemented. */
  public boolean isUnsupported() {
    return reason.contains("not supported");
  }

  public boolean isForSize() {
    return reason.endsWith(Limits.TOO_LARGE);
  }

  /** The refusal with its line and column, and the offending line marked. */
  public Problem locate(String sql) {
    if (offset < 0 || offset > sql.length()) {
      return Problem.of(reason, hint);
    }
    int lineStart = sql.lastIndexOf('\n', offset - 1) + 1;
    int lineEnd = sql.indexOf('\n', offset) < 0 ? sql.length() : sql.indexOf('\n', offset);
    long line = 1 + sql.chars().limit(lineStart).filter(c -> c == '\n').count();
    int column = 1 + sql.codePointCount(lineStart, offset);
    String before = sql.substring(Math.max(lineStart, offset - 50), offset).stripLeading();
    String after = sql.substring(offset, Math.min(lineEnd, offset + 50)).stripTrailing();
    String marker = " ".repeat(before.codePointCount(0, before.length())) + "^";
    String excerpt = (before + after).replace('\t', ' ') + "\n" + marker;
    return new Problem(line + ":" + column + ": " + reason, excerpt, hint);
  }
}
