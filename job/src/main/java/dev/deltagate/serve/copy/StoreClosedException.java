package dev.deltagate.serve.copy;

/** The job that held the copies has ended or is restarting. */
public final class StoreClosedException extends RuntimeException {
  private static final long serialVersionUID = 1L;

  public StoreClosedException() {
    super("the copies are closed", null, false, false);
  }
}
