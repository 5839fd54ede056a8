package dev.deltagate.source.postgres.reader.offset;

import dev.deltagate.problem.DeltagateException;

/**
 * Thrown when the catalog is no longer the one that the queries were planned for. No snapshot can
 * help until they are planned again.
 */
public final class OutdatedPlan extends RuntimeException {
  private static final long serialVersionUID = 1L;

  private final DeltagateException refusal;

  public OutdatedPlan(DeltagateException refusal) {
    super(refusal.problems().get(0).message());
    this.refusal = refusal;
  }

  /** What a run that does not plan again ends with. */
  public DeltagateException refusal() {
    return refusal;
  }
}
