package dev.deltagate.problem;

/** Words an exception for the end of a message. Many have no message of their own. */
public final class Reason {
  private static final int MAX_CAUSES = 20;

  private Reason() {}

  /** The first message in the chain of causes, or else the name of the exception's class. */
  public static String of(Throwable error) {
    Throwable cause = error;
    for (int depth = 0; cause != null && depth < MAX_CAUSES; depth++) {
      String message = cause.getMessage();
      if (message != null && !message.isBlank()) {
        return message;
      }
      cause = cause.getCause();
    }
    return error.getClass().getSimpleName();
  }
}
