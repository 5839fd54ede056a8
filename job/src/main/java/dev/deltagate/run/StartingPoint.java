package dev.deltagate.run;

import dev.deltagate.config.PipelineDefinition;
import dev.deltagate.config.QueryDefinition;
import dev.deltagate.model.delta.ResendHint;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.problem.Problem;
import dev.deltagate.savepoint.Savepoint;
import dev.deltagate.savepoint.StateFolder;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Collectors;

/** Finds the state from which a run starts, and makes sure that it is whole. */
final class StartingPoint {
  private StartingPoint() {}

  /** A run that resends every query needs no state, so it passes over a damaged one. */
  static Optional<Savepoint> latest(
      StateFolder state, PipelineDefinition definition, RunRequest request, RunObserver observer) {
    Set<String> queries =
        definition.queries().stream()
            .map(QueryDefinition::name)
            .collect(Collectors.toCollection(TreeSet::new));
    try {
      return state.latestIntact();
    } catch (DeltagateException e) {
      Problem damage = e.problems().get(0);
      if (e.kind() != DeltagateException.Kind.REFUSED || !damage.hint().equals(Savepoint.REPAIR)) {
        throw e;
      }
      if (!request.resend().containsAll(queries)) {
        throw DeltagateException.refused(
            damage.message(),
            damage.hint() + ", or " + ResendHint.withFlags(ResendHint.flags(queries)));
      }
      observer.warning(
          Problem.of(damage.message(), "starting anew from a snapshot, which is resent"));
      return Optional.empty();
    }
  }
}
