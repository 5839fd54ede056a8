package dev.deltagate.source.postgres.reader.offset;

import static java.util.Objects.requireNonNull;

import dev.deltagate.problem.DeltagateException;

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
}
