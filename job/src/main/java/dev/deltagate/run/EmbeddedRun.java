package dev.deltagate.run;

import dev.deltagate.config.PipelineDefinition;
import dev.deltagate.flink.JobMonitor;
import dev.deltagate.model.cursor.Cursors;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.savepoint.Savepoint;
import dev.deltagate.savepoint.StateFolder;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.core.fs.Path;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.jspecify.annotations.Nullable;

/**
 * A pipeline running in this JVM.
 *
 * <p>It ends with two checkpoints and a cancel rather than a savepoint, which would copy all state.
 * The first holds everything delivered. Flink tells each task that the first is complete before it
 * starts the second, so when the second completes, every sink has committed the first.
 */
public final class EmbeddedRun {
  private static final long POLL_MILLIS = 250;
  private static final Duration STOP_PATIENCE = Duration.ofSeconds(60);

  private final Semaphore wake = new Semaphore(0);
  private final CompletableFuture<Cursors> ended = new CompletableFuture<>();
  private final Deque<Runnable> cleanUp = new ArrayDeque<>();
  private final PipelineDefinition definition;
  private final StateFolder state;
  private final Workspace workspace;
  private final RunObserver observer;
  private final String run;
  private final JobMonitor monitor;
  private final EmbeddedFlink flink;
  private final CompletableFuture<Optional<Throwable>> job;
  private volatile @Nullable Instant stopAsked;
  private final boolean bounded;
  private final EmbeddedStart.Purpose purpose;
  private final Optional<Savepoint> given;
  private final Path checkpoints;
  private boolean restarting;
  private boolean committed;

  /** Starts the job, and lets go of the state's lock when it ends. */
  EmbeddedRun(
      PipelineDefinition definition,
      RunRequest request,
      RunObserver observer,
      EmbeddedStart.Purpose purpose,
      RunPlan plan,
      Optional<Savepoint> from,
      Workspace.Lock lock) {
    this.state = new StateFolder(definition.stateLocation());
    this.workspace = new Workspace(state);
    this.observer = observer;
    this.purpose = purpose;
    this.definition = definition;
    this.bounded = !request.until().isEmpty();
    this.given = from.filter(unused -> request.savepoint() != null);
    cleanUp.push(lock::close);
    try {
      observer.logTo(workspace.log());
      from.filter(unused -> given.isEmpty()).ifPresent(state::claim);
      from.ifPresent(
          savepoint -> plan.removedSources(savepoint.manifest()).forEach(observer::warning));
      this.checkpoints = state.nextRun();
      Configuration settings = plan.settings();
      settings.addAll(RunPlan.stateSettings(state, from, given.isEmpty()));
      this.flink = new EmbeddedFlink(definition, settings, workspace.scratch(), request.uiPort());
      cleanUp.push(flink::close);
      this.run = plan.run();
      this.monitor = JobMonitor.watch(run, wake::release);
      cleanUp.push(monitor::close);
      StreamExecutionEnvironment environment = new StreamExecutionEnvironment(settings);
      plan.addTo(environment);
      this.job = flink.submit(environment);
      from.map(savepoint -> savepoint.manifest().cursors())
          .filter(cursors -> !cursors.isEmpty())
          .ifPresent(cursors -> observer.notice("resuming from " + cursors));
      if (request.uiPort() >= 0) {
        observer.notice("Flink's web UI is at " + flink.uiAddress());
      }
    } catch (IOException | RuntimeException e) {
      cleanUp.forEach(Runnable::run);
      throw Failures.definite(
          e, "check the options under pipeline.flink, and that the state folder can be written");
    }
    var unused = job.whenComplete((failure, thrown) -> wake.release());
    new Thread(this::superviseAndClean, "deltagate-" + definition.name()).start();
  }

  /** Completes with the saved cursors, or with a {@link DeltagateException}. */
  public CompletableFuture<Cursors> ended() {
    return ended;
  }

  /** Asks for a clean stop, and returns at once. */
  public void stop() {
    if (stopAsked == null) {
      stopAsked = Instant.now();
      monitor.pause();
      wake.release();
    }
  }

  /** Takes a savepoint into a folder, or if that is empty, into the state's own. */
  public String savepoint(String target) {
    try {
      String folder =
          (target.isEmpty() ? state.savepoints() : StateFolder.locate(target)).toString();
      // Flink declines a savepoint while tasks are still starting, as it does a checkpoint.
      Instant deadline = Instant.now().plus(STOP_PATIENCE);
      while (!checkpoint() && !job.isDone() && Instant.now().isBefore(deadline)) {
        LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(POLL_MILLIS));
      }
      String path = flink.savepoint(folder).join();
      // Sinks commit on checkpoints only, and the savepoint should not be ahead of them.
      checkpoint();
      return path.replaceFirst("^file:", "");
    } catch (CompletionException | IllegalStateException e) {
      throw Failures.definite(e, "try again when the job is running");
    }
  }

  private void superviseAndClean() {
    try {
      Cursors saved;
      try {
        saved = supervise();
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

  private Cursors supervise() throws IOException, InterruptedException {
    while (!job.isDone()) {
      report();
      if (stopAsked != null ? tryStop() : monitor.isFinished() && tryFinish()) {
        break;
      }
      if (monitor.wantsCheckpoint() && checkpoint()) {
        continue;
      }
      workspace.serveSavepoints(this::savepoint);
      if (wake.tryAcquire(
          stopAsked != null || monitor.isFinished() || monitor.wantsCheckpoint() ? 20 : POLL_MILLIS,
          TimeUnit.MILLISECONDS)) {
        wake.drainPermits();
      }
    }
    flink.cancel();
    Optional<Throwable> failure = job.join();
    if (failure.isPresent()) {
      given.ifPresent(this::discardIfStillAt);
      throw new CompletionException(failure.get());
    }
    Optional<Savepoint> last = state.latest();
    Cursors saved = last.map(savepoint -> savepoint.manifest().cursors()).orElse(Cursors.NONE);
    if (bounded) {
      Savepoint delivered =
          last.filter(savepoint -> committed && isFinal(savepoint))
              .orElseThrow(
                  () ->
                      DeltagateException.failed(
                          "stopped "
                              + (saved.isEmpty() ? "in the snapshot" : "at " + saved)
                              + ", before all up to --until was delivered",
                          "the state is saved; run the same command again"));
      if (purpose != EmbeddedStart.Purpose.CATCHING_UP) {
        RunPlan.requireNoErrors(delivered);
      }
    } else if (stopAsked == null) {
      throw new IOException("the job was cancelled");
    }
    return saved;
  }

  /**
   * A source can refuse a savepoint after the first checkpoint has copied it. That copy must not
   * take the place of the state that was there.
   */
  private void discardIfStillAt(Savepoint start) {
    if (state
        .latest()
        .map(Savepoint::manifest)
        .filter(
            last ->
                last.cursors().equals(start.manifest().cursors())
                    && last.step() == start.manifest().step())
        .isPresent()) {
      state.discard(checkpoints);
    }
  }

  /** A job that is restarting, or whose sink is stuck, keeps its last checkpoint. */
  private boolean tryStop() {
    if (restarting || isOutOfPatience()) {
      return true;
    }
    return checkpoint() && commit();
  }

  private boolean tryFinish() {
    return checkpoint() && state.latest().filter(this::isFinal).isPresent() && commit();
  }

  /** The second checkpoint. */
  private boolean commit() {
    committed = checkpoint();
    return committed;
  }

  private boolean isFinal(Savepoint savepoint) {
    return savepoint.manifest().finishedRun().equals(run);
  }

  private boolean isOutOfPatience() {
    Instant asked = stopAsked;
    return asked != null && Instant.now().isAfter(asked.plus(STOP_PATIENCE));
  }

  /** Takes a checkpoint, and returns whether it completed. */
  public boolean checkpoint() {
    CompletableFuture<Boolean> done = flink.checkpoint();
    while (!isOutOfPatience()) {
      Boolean completed =
          done.copy().completeOnTimeout(null, POLL_MILLIS, TimeUnit.MILLISECONDS).join();
      if (completed != null) {
        return completed;
      }
    }
    return false;
  }

  private void report() {
    monitor.takeLoading().forEach(observer::loading);
    Optional<Throwable> cause = flink.restartCause();
    if (cause.isPresent() && !restarting) {
      requireWorthRetrying(cause.get());
      observer.retrying(Failures.reason(cause.get()));
    }
    restarting = cause.isPresent();
  }

  /** Flink would try for ever to fit what does not fit, or to restore a damaged checkpoint. */
  private void requireWorthRetrying(Throwable cause) {
    if (Failures.isOutOfMemory(cause)) {
      throw DeltagateException.failed(
          "the job ran out of memory",
          "nothing is lost; give it a larger heap, or lower pipeline.cache");
    }
    var unused = StartingPoint.latest(state, definition, RunRequest.PLAIN, observer);
  }
}
