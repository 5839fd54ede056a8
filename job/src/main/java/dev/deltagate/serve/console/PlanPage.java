package dev.deltagate.serve.console;

import dev.deltagate.serve.spec.PlanStep;
import dev.deltagate.serve.spec.ServeSpec;
import dev.deltagate.serve.spec.ServedQuery;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A query's SQL, and its plan with the size of each operator's state. */
public record PlanPage(String sql, SizedStep plan) {
  /** {@code bytes} is null if the operator has no state, or has some in another JVM. */
  public record SizedStep(
      String title, List<String> details, @Nullable Long bytes, List<SizedStep> inputs) {}

  public static PlanPage of(ServeSpec spec, ServedQuery query) {
    return new PlanPage(query.sql(), sized(spec.run(), query.plan()));
  }

  private static SizedStep sized(String run, PlanStep step) {
    return new SizedStep(
        step.title(),
        step.details(),
        step.state().isEmpty() ? null : StateSizes.bytes(run, step.state()).orElse(null),
        step.inputs().stream().map(input -> sized(run, input)).toList());
  }
}
