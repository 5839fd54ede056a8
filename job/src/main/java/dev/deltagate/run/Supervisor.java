package dev.deltagate.run;

import dev.deltagate.config.PipelineDefinition;
import dev.deltagate.flink.JobMonitor;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.savepoint.Savepoint;
import dev.deltagate.savepoint.StateFolder;
import java.time.Duration;
import java.time.Instant;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Watches a job in this JVM, takes the checkpoints that it asks for, and ends it.
 *
 * <p>A job ends with two checkpoints and a cancel rather than a savepoint, which would copy all
 * state. The first holds everything delivered. Flink tells each task that the first is complete
 * before it starts the second, so when the second completes, every sink has committed the first, or
 * has the rest in its spool.
 */
final class Supervisor {
  private static final long POLL_MILLIS = 500;
  private static final long BUSY_POLL_MILLIS = 20;
  private static final Duration STOP_TIMEOUT = Duration.ofSeconds(60);

  /** How a job ended. */
  sealed interface Ending {
    /** It finished or was stopped, and its last checkpoint holds all that the sinks have had. */
    record Committed() implements Ending {}

    /** It was stopped while restarting or stuck, so its last checkpoint is an earlier one. */
    record Abandoned() implements Ending {}

    /** DDL has outdated its plan. Its last checkpoint holds all that the sinks have had. */
    record Outdated(String reason) implements Ending {}

    /** Something other than this class cancelled it. */
    record Cancelled() implements Ending {}

    record Failed(Throwable cause) implements Ending {}
  }

  private final Semaphore wake = new Semaphore(0);
  private final PipelineDefinition definition;
  private final String run;
  private final boolean awaitsSpools;
  private final FlinkJob flink;
  private final StateFolder state;
  private final RunObserver observer;
  private final JobMonitor monitor;

  /** Null until a stop is asked for; then the time at which to give up on a clean one. */
  private volatile @Nullable Instant stopDeadline;

  private volatile boolean restarting;

  /** {@code submit} is called once the job can be watched. */
  Supervisor(RunPlan plan, RunObserver observer, Supplier<FlinkJob> submit) {
    this.definition = plan.compiled().definition();
    this.run = plan.run();
    this.awaitsSpools = plan.request().awaitsSinks();
    this.state = new StateFolder(definition.stateLocation());
    this.observer = observer;
    this.monitor = JobMonitor.watch(run, wake::release);
    try {
      this.flink = submit.get();
    } catch (RuntimeException e) {
      monitor.close();
      throw e;
    }
    var unused = flink.ended().thenRun(wake::release);
  }

  /** Returns when the job has ended. */
  Ending run() throws InterruptedException {
    Ending ending;
    CheckpointPacer pacer = new CheckpointPacer(flink::checkpoint, monitor::takeActivity);
    pacer.start(definition);
    try (monitor;
        pacer) {
      ending = supervise();
    } finally {
      flink.cancel();
    }
    return flink.ended().join().<Ending>map(Ending.Failed::new).orElse(ending);
  }

  private Ending supervise() throws InterruptedException {
    while (!flink.ended().isDone()) {
      report();
      boolean stopping = stopDeadline != null;
      if (stopping && (restarting || isPastDeadline())) {
        return new Ending.Abandoned();
      }
      if ((stopping || monitor.isFinished()) && commitAll(stopping)) {
        return new Ending.Committed();
      }
      // A job that restarts meanwhile is no longer paused, and must find out again.
      String outdated = monitor.outdated();
      if (outdated != null && commitAll(true) && monitor.outdated() != null) {
        return new Ending.Outdated(outdated);
      }
      if (monitor.wantsCheckpoint() && checkpoint()) {
        continue;
      }

      boolean busy =
          stopDeadline != null
              || monitor.wantsCheckpoint()
              || (monitor.isFinished() && state.latest().filter(this::holdsWindow).isEmpty());
      if (wake.tryAcquire(busy ? BUSY_POLL_MILLIS : POLL_MILLIS, TimeUnit.MILLISECONDS)) {
        wake.drainPermits();
      }
    }
    return stopDeadline == null ? new Ending.Cancelled() : new Ending.Abandoned();
  }

  /** Takes the two last checkpoints. Unless stopping, the first must hold the window's end. */
  private boolean commitAll(boolean stopping) {
    return checkpoint()
        && (stopping || state.latest().filter(this::isFinal).isPresent())
        && checkpoint();
  }

  /** Whether a checkpoint holds the whole window of this run, and every sink has taken it. */
  boolean isFinal(Savepoint savepoint) {
    return holdsWindow(savepoint) && !(awaitsSpools && savepoint.hasSpooledDeltas());
  }

  private boolean holdsWindow(Savepoint savepoint) {
    return savepoint.manifest().finishedRun().equals(run);
  }

  void stop() {
    if (stopDeadline == null) {
      stopDeadline = Instant.now().plus(STOP_TIMEOUT);
      monitor.pause();
      wake.release();
    }
  }

  private boolean isPastDeadline() {
    Instant deadline = stopDeadline;
    return deadline != null && Instant.now().isAfter(deadline);
  }

  /** Returns whether the checkpoint completed. It stops waiting when a stop runs out of time. */
  boolean checkpoint() {
    return checkpoint(this::isPastDeadline);
  }

  private boolean checkpoint(BooleanSupplier giveUp) {
    CompletableFuture<Boolean> done = flink.checkpoint();
    while (!giveUp.getAsBoolean()) {
      Boolean completed =
          done.copy().completeOnTimeout(null, POLL_MILLIS, TimeUnit.MILLISECONDS).join();
      if (completed != null) {
        return completed;
      }
    }
    return false;
  }

  /**
   * Waits up to a minute for a checkpoint, which shows that every task has started. Until then
   * Flink declines checkpoints and savepoints.
   */
  void awaitRunning(BooleanSupplier giveUp) {
    Instant deadline = Instant.now().plus(STOP_TIMEOUT);
    BooleanSupplier over =
        () -> giveUp.getAsBoolean() || flink.ended().isDone() || Instant.now().isAfter(deadline);
    while (!checkpoint(over) && !over.getAsBoolean()) {
      LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(BUSY_POLL_MILLIS));
    }
  }

  boolean hasFailed() {
    return flink.ended().getNow(Optional.empty()).isPresent();
  }

  boolean isRestarting() {
    return restarting;
  }

  String savepoint(String target) {
    try {
      String folder =
          (target.isEmpty() ? state.savepoints() : StateFolder.locate(target)).toString();
      awaitRunning(() -> false);
      String path = flink.savepoint(folder).join();
      // Sinks commit on checkpoints only, and the savepoint should not be ahead of them.
      checkpoint();
      return path.replaceFirst("^file:", "");
    } catch (CompletionException | IllegalStateException e) {
      throw Failures.definite(e, "try again when the job is running");
    }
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

  /** Flink would restart for ever after running out of memory, or on a damaged checkpoint. */
  private void requireWorthRetrying(Throwable cause) {
    if (Failures.isOutOfMemory(cause)) {
      throw DeltagateException.failed(
          "the job ran out of memory",
          "nothing is lost; give it a larger heap, or lower pipeline.cache");
    }
    try {
      var unused = StartingPoint.latest(state, definition, RunRequest.PLAIN, observer);
    } catch (DeltagateException e) {
      // A remote store that does not answer may be the very outage that the job is waiting out.
      if (e.kind() != DeltagateException.Kind.FAILED) {
        throw e;
      }
    }
  }
}
