package dev.deltagate.run;

import dev.deltagate.config.PipelineDefinition;
import dev.deltagate.config.QueryDefinition;
import dev.deltagate.model.cursor.Cursors;
import dev.deltagate.model.delta.ResendHint;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.problem.Problem;
import dev.deltagate.savepoint.Savepoint;
import dev.deltagate.savepoint.StateFolder;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Collectors;
import org.apache.flink.configuration.Configuration;

/**
 * The state from which a run starts. It has been checked for damage.
 *
 * @param savepoint empty if the run starts from nothing
 */
record StartingPoint(Origin origin, Optional<Savepoint> savepoint) {
  /** How the state was chosen. */
  enum Origin {
    /** It is the state folder's newest, from which the sinks were last written. */
    LATEST,
    /** The user named it. It may be older than what the sinks hold. */
    GIVEN
  }

  /**
   * The state that a run would start from, for compiling. It is empty also if that cannot be read,
   * which the run reports once it gets that far.
   */
  static Optional<Savepoint> peek(PipelineDefinition definition, RunRequest request) {
    String named = request.savepoint();
    try {
      return named == null
          ? new StateFolder(definition.stateLocation()).latest()
          : Optional.of(Savepoint.read(StateFolder.locate(named)));
    } catch (DeltagateException e) {
      return Optional.empty();
    }
  }

  static StartingPoint given(String path) {
    return new StartingPoint(
        Origin.GIVEN, Optional.of(Savepoint.read(StateFolder.locate(path)).requireIntact()));
  }

  /** The savepoint that the run names, or else the latest state. */
  static StartingPoint of(StateFolder state, RunPlan plan, RunObserver observer) {
    String named = plan.request().savepoint();
    return named != null
        ? given(named)
        : latest(state, plan.compiled().definition(), plan.request(), observer);
  }

  /** A run that resends every query needs no state, so it passes over a damaged one. */
  static StartingPoint latest(
      StateFolder state, PipelineDefinition definition, RunRequest request, RunObserver observer) {
    Set<String> queries =
        definition.queries().stream()
            .map(QueryDefinition::name)
            .collect(Collectors.toCollection(TreeSet::new));
    try {
      return new StartingPoint(Origin.LATEST, state.latestIntact());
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
      return new StartingPoint(Origin.LATEST, Optional.empty());
    }
  }

  /** Empty if there is no state, or it has not finished a snapshot. */
  Cursors cursors() {
    return savepoint.map(from -> from.manifest().cursors()).orElse(Cursors.NONE);
  }

  /** The savepoint, if it was chosen in this way. */
  Optional<Savepoint> savepointIf(Origin wanted) {
    return origin == wanted ? savepoint : Optional.empty();
  }

  /**
   * Has a job restore from here. With {@code claim}, Flink takes over the files of the folder's own
   * checkpoint, and deletes them in time. It never takes over a savepoint's.
   */
  void configure(Configuration settings, boolean claim) {
    savepoint.ifPresent(
        from -> {
          boolean own =
              origin == Origin.LATEST && !StateFolder.isSavepoint(StateFolder.locate(from.path()));
          settings.setString("execution.state-recovery.path", from.path());
          settings.setString(
              "execution.state-recovery.claim-mode", claim && own ? "CLAIM" : "NO_CLAIM");
        });
  }
}
