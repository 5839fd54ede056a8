package dev.deltagate.source.postgres.reader;

import static java.util.Objects.requireNonNull;

import dev.deltagate.problem.DeltagateException;

/** The log cannot lead from the state to the present; a new snapshot can. */
final class Gap extends RuntimeException {
  private static final long serialVersionUID = 1L;

  Gap(String message) {
    super(message);
  }

  DeltagateException refusal() {
    return DeltagateException.refused(
        requireNonNull(getMessage()),
        "run with --resync, or set on-gap: resync on the source, to take a new snapshot and emit"
            + " the net difference as one batch");
  }
}
