package dev.deltagate.model.value;

/** A value cannot be computed or read from the present data, as in a division by zero. */
public final class DataException extends RuntimeException {
  private static final long serialVersionUID = 1L;

  /** The message must be a pure function of the data, so that a retraction cancels it. */
  public DataException(String message) {
    super(message, null, false, false);
  }
}
