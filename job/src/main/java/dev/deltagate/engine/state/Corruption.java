package dev.deltagate.engine.state;

import dev.deltagate.problem.DeltagateException;

/** An invariant of the stored state does not hold, so nothing that follows could be trusted. */
public final class Corruption {
  private Corruption() {}

  public static DeltagateException of(String what) {
    return DeltagateException.failed(
        "the state is inconsistent: " + what,
        "restore an earlier savepoint, or drop the pipeline and start it anew; please report this");
  }
}
