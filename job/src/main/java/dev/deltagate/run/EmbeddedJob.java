package dev.deltagate.run;

import dev.deltagate.config.PipelineDefinition;
import dev.deltagate.model.cursor.Cursors;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.savepoint.Savepoint;
import dev.deltagate.savepoint.StateFolder;
import java.io.IOException;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletionException;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.core.fs.Path;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.jspecify.annotations.Nullable;

/** One Flink job of an embedded run. A reload, or DDL that outdates its plan, leads to the next. */
final class EmbeddedJob {
  private final StateFolder state;
  private final RunPlan plan;
  private final StartingPoint start;
  private final Path checkpoints;
  private final Supervisor supervisor;
  private volatile @Nullable String outdated;

  /** Submits the job. */
  EmbeddedJob(
      RunPlan plan,
      StartingPoint start,
      JobBuilder builder,
      EmbeddedFlink flink,
      RunObserver observer) {
    this.state = new StateFolder(plan.compiled().definition().stateLocation());
    this.plan = plan;
    this.start = start;
    start.savepointIf(StartingPoint.Origin.LATEST).ifPresent(state::claim);
    this.checkpoints = state.nextRun();
    Configuration settings = plan.settings(state);
    CheckpointPacer.configure(settings, plan.compiled().definition());
    start.configure(settings, /* claim= */ true);
    StreamExecutionEnvironment environment = new StreamExecutionEnvironment(settings);
    builder.addTo(environment);
    this.supervisor = new Supervisor(plan, observer, () -> flink.submit(environment));
  }

  PipelineDefinition definition() {
    return plan.compiled().definition();
  }

  RunRequest request() {
    return plan.request();
  }

  /** What of this job's request the next job must still do. It ends where this one would have. */
  RunRequest remainder() {
    return (hasCheckpointed() ? request().fromLatest() : request()).endingAt(plan.until());
  }

  /** Once the job has ended: why its queries must be planned again, if they must. */
  Optional<String> outdated() {
    return Optional.ofNullable(outdated);
  }

  /** Differs between jobs whose queries have different plans. */
  String planDigest() {
    return plan.compiled().dataflow().definition();
  }

  Supervisor supervisor() {
    return supervisor;
  }

  /** Whether the state has taken in this job's definition and request. */
  boolean hasCheckpointed() {
    return state
        .latest()
        .filter(last -> new Path(last.path()).getParent().getName().equals(checkpoints.getName()))
        .isPresent();
  }

  /**
   * Supervises the job until it ends. Returns the saved state, if the job did what it was asked to
   * or is {@link #outdated}.
   */
  Optional<Savepoint> runToEnd() throws IOException, InterruptedException {
    Supervisor.Ending ending;
    RepairWatcher watcher =
        new RepairWatcher(
            definition(), plan.until().isEmpty() ? plan.compiled().held() : Map.of(), this::retry);
    try (watcher) {
      ending = supervisor.run();
    }
    if (ending instanceof Supervisor.Ending.Failed failed) {
      start.savepointIf(StartingPoint.Origin.GIVEN).ifPresent(this::discardIfStillAt);
      throw new CompletionException(failed.cause());
    }
    Optional<Savepoint> last = state.latest();
    if (ending instanceof Supervisor.Ending.Outdated notice) {
      outdated = notice.reason();
    } else if (plan.until().isEmpty()) {
      if (ending instanceof Supervisor.Ending.Cancelled) {
        throw new IOException("the job was cancelled");
      }
    } else if (!(ending instanceof Supervisor.Ending.Committed)
        || last.filter(supervisor::isFinal).isEmpty()) {
      throw stoppedEarly(last);
    }
    return last;
  }

  private void retry(String query) {
    outdated = "the database has changed for query " + query + ", which was held in error";
    supervisor.stop();
  }

  static DeltagateException stoppedEarly(Optional<Savepoint> last) {
    Cursors saved = cursors(last);
    return DeltagateException.failed(
        "stopped "
            + (saved.isEmpty() ? "in the snapshot" : "at " + saved)
            + ", before all up to --until was delivered",
        "the state is saved; run the same command again");
  }

  static Cursors cursors(Optional<Savepoint> state) {
    return state.map(savepoint -> savepoint.manifest().cursors()).orElse(Cursors.NONE);
  }

  /**
   * A source can refuse a savepoint after the first checkpoint has copied it. That copy must not
   * take the place of the state that was there.
   */
  private void discardIfStillAt(Savepoint given) {
    if (state
        .latest()
        .map(Savepoint::manifest)
        .filter(
            last ->
                last.cursors().equals(given.manifest().cursors())
                    && last.step() == given.manifest().step())
        .isPresent()) {
      state.discard(checkpoints);
    }
  }
}
