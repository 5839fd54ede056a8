package dev.deltagate.run;

import dev.deltagate.config.PipelineDefinition;
import dev.deltagate.model.cursor.Cursors;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.savepoint.Savepoint;
import dev.deltagate.savepoint.StateFolder;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.core.fs.Path;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/** A pipeline running in this JVM. It owns the job's resources, and a thread that supervises it. */
public final class EmbeddedRun {
  private final CompletableFuture<Cursors> ended = new CompletableFuture<>();
  private final Deque<Runnable> cleanUp = new ArrayDeque<>();
  private final StateFolder state;
  private final Workspace workspace;
  private final Path checkpoints;
  private final RunPlan plan;
  private final StartingPoint start;
  private final EmbeddedStart.Purpose purpose;
  private final Supervisor supervisor;

  /** Starts the job, and lets go of the state's lock when it ends. */
  EmbeddedRun(
      RunPlan plan,
      StartingPoint start,
      JobBuilder builder,
      EmbeddedStart.Purpose purpose,
      RunObserver observer,
      Workspace.Lock lock) {
    PipelineDefinition definition = plan.compiled().definition();
    int uiPort = plan.request().uiPort();
    this.state = new StateFolder(definition.stateLocation());
    this.workspace = new Workspace(state);
    this.plan = plan;
    this.start = start;
    this.purpose = purpose;
    cleanUp.push(lock::close);
    try {
      observer.logTo(workspace.log());
      start.savepointIf(StartingPoint.Origin.LATEST).ifPresent(state::claim);
      this.checkpoints = state.nextRun();
      Configuration settings = plan.settings(state);
      start.configure(settings, /* claim= */ true);
      EmbeddedFlink flink = new EmbeddedFlink(definition, settings, workspace.scratch(), uiPort);
      cleanUp.push(flink::close);
      this.supervisor = new Supervisor(definition, plan.run(), flink, workspace, observer);
      cleanUp.push(supervisor::close);
      StreamExecutionEnvironment environment = new StreamExecutionEnvironment(settings);
      builder.addTo(environment);
      flink.submit(environment);
      start
          .savepoint()
          .map(savepoint -> savepoint.manifest().cursors())
          .filter(cursors -> !cursors.isEmpty())
          .ifPresent(cursors -> observer.notice("resuming from " + cursors));
      if (uiPort >= 0) {
        observer.notice("Flink's web UI is at " + flink.uiAddress());
      }
    } catch (IOException | RuntimeException e) {
      cleanUp.forEach(Runnable::run);
      throw Failures.definite(
          e, "check the options under pipeline.flink, and that the state folder can be written");
    }
    new Thread(this::superviseAndClean, "deltagate-" + definition.name()).start();
  }

  /** Completes with the saved cursors, or with a {@link DeltagateException}. */
  public CompletableFuture<Cursors> ended() {
    return ended;
  }

  /** Asks for a clean stop, and returns at once. */
  public void stop() {
    supervisor.stop();
  }

  /** Takes a checkpoint, and returns whether it completed. */
  public boolean checkpoint() {
    return supervisor.checkpoint();
  }

  /** Takes a savepoint into a folder, or if that is empty, into the state's own. */
  public String savepoint(String target) {
    return supervisor.savepoint(target);
  }

  private void superviseAndClean() {
    try {
      Cursors saved;
      try {
        saved = conclude(supervisor.run());
      } finally {
        cleanUp.forEach(Runnable::run);
      }
      ended.complete(saved);
    } catch (IOException | InterruptedException | RuntimeException | Error e) {
      ended.completeExceptionally(
          Failures.definite(
              e,
              "nothing is lost, and the next run goes on from the last checkpoint; see "
                  + workspace.log()
                  + ".0"));
    }
  }

  /** Returns the saved cursors if the run did what it was asked to. */
  private Cursors conclude(Supervisor.Ending ending) throws IOException {
    if (ending instanceof Supervisor.Ending.Failed failed) {
      start.savepointIf(StartingPoint.Origin.GIVEN).ifPresent(this::discardIfStillAt);
      throw new CompletionException(failed.cause());
    }
    Optional<Savepoint> last = state.latest();
    Cursors saved = last.map(savepoint -> savepoint.manifest().cursors()).orElse(Cursors.NONE);
    if (plan.until().isEmpty()) {
      if (ending instanceof Supervisor.Ending.Cancelled) {
        throw new IOException("the job was cancelled");
      }
    } else if (!(ending instanceof Supervisor.Ending.Committed)
        || last.filter(supervisor::isFinal).isEmpty()) {
      throw DeltagateException.failed(
          "stopped "
              + (saved.isEmpty() ? "in the snapshot" : "at " + saved)
              + ", before all up to --until was delivered",
          "the state is saved; run the same command again");
    } else if (purpose != EmbeddedStart.Purpose.CATCHING_UP) {
      Failures.requireNoQueryInError(last.get());
    }
    return saved;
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
