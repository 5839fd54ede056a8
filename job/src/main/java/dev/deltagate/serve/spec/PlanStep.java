package dev.deltagate.serve.spec;

import java.io.Serializable;
import java.util.List;

/** One operator of a plan as the console draws it, with the places where its state is kept. */
public record PlanStep(
    String title, List<String> details, List<StateRange> state, List<PlanStep> inputs)
    implements Serializable {
  /** Consecutive spaces in the stores of all workers of a level. */
  public record StateRange(int level, int workers, long space, int spaces)
      implements Serializable {}
}
