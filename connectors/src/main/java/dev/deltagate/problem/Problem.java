package dev.deltagate.problem;

import java.io.Serializable;

/**
 * Something that a user must hear about: what went wrong and where, then how to fix it.
 *
 * @param message what and where, in one line
 * @param detail further facts, or empty
 * @param hint the way out, or empty
 */
public record Problem(String message, String detail, String hint) implements Serializable {
  public static Problem of(String message, String hint) {
    return new Problem(message, "", hint);
  }

  /** The same problem, said of {@code subject} (a query, source or sink). */
  public Problem about(String subject) {
    return new Problem(subject + ": " + message, detail, hint);
  }

  @Override
  public String toString() {
    return message + labelled("detail", detail) + labelled("hint", hint);
  }

  private static String labelled(String label, String text) {
    String indent = "\n" + " ".repeat(label.length() + 4);
    return text.isEmpty() ? "" : "\n  " + label + ": " + text.replace("\n", indent);
  }
}
