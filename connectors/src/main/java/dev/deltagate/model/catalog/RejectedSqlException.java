package dev.deltagate.model.catalog;

/** The server's own complaint about a query. */
public final class RejectedSqlException extends RuntimeException {
  private static final long serialVersionUID = 1L;

  private final int offset;
  private final String hint;

  public RejectedSqlException(String message, int offset, String hint) {
    super(message);
    this.offset = offset;
    this.hint = hint;
  }

  /** The index into the SQL string, or -1. */
  public int offset() {
    return offset;
  }

  /** The server's hint, or empty. */
  public String hint() {
    return hint;
  }
}
