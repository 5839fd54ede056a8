package dev.deltagate.source.postgres.reader.offset;

import static java.util.Objects.requireNonNull;

import dev.deltagate.client.postgres.ServerErrors;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.problem.Reason;
import java.sql.SQLException;

/**
 * Thrown when the slot cannot supply every change between the stored offset and the present, for
 * example because it was dropped, or because the publication left some out. Only a new snapshot can
 * repair that.
 */
public sealed class Gap extends RuntimeException permits StaleTables {
  private static final long serialVersionUID = 1L;

  public Gap(String message) {
    super(message);
  }

  public DeltagateException refusal() {
    return DeltagateException.refused(
        requireNonNull(getMessage()),
        "run with --resync, or set on-gap: resync on the source, to take a new snapshot and emit"
            + " the net difference as one batch");
  }

  /** The log holds a message that cannot be decoded. Only a new snapshot gets past it. */
  public static Gap unreadable(Exception error) {
    return new Gap("the log cannot be read on: " + Reason.of(error));
  }

  /**
   * The log holds text that the server cannot convert. It stays there even after the row is
   * corrected, so the server would fail on every attempt, and only a new snapshot gets past it.
   */
  public static Gap unconvertible(SQLException error) {
    return new Gap(
        "the log holds a value that must first be corrected: " + ServerErrors.message(error));
  }
}
