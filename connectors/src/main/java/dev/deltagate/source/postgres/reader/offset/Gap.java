package dev.deltagate.source.postgres.reader.offset;

import static java.util.Objects.requireNonNull;

import dev.deltagate.problem.DeltagateException;

/** The log cannot lead from the state to the present; a new snapshot can. */
public final class Gap extends RuntimeException {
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
}
