package dev.deltagate.flink;

import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/** Lets a runner in the same JVM watch and pause its job. On a cluster nobody listens. */
public final class JobMonitor implements AutoCloseable {
  private static final Map<String, JobMonitor> BY_RUN = new ConcurrentHashMap<>();

  /** How far a source's snapshot has been read. */
  public record Loading(long rows, long estimatedRows, boolean done) {}

  private final String run;
  private final Runnable wake;
  private final Map<String, Loading> loading = new ConcurrentHashMap<>();
  private final AtomicBoolean active = new AtomicBoolean(true);
  private volatile boolean wantsCheckpoint;
  private volatile boolean finished;
  private volatile boolean paused;
  private volatile @Nullable String outdated;

  private JobMonitor(String run, Runnable wake) {
    this.run = run;
    this.wake = wake;
  }

  /** Watches a run; {@code wake} is called when the runner has something to do. */
  public static JobMonitor watch(String run, Runnable wake) {
    JobMonitor monitor = new JobMonitor(run, wake);
    BY_RUN.put(run, monitor);
    return monitor;
  }

  static JobMonitor of(String run) {
    return BY_RUN.getOrDefault(run, new JobMonitor(run, () -> {}));
  }

  void report(boolean checkpointWanted, boolean windowFinished) {
    boolean news = (checkpointWanted && !wantsCheckpoint) || (windowFinished && !finished);
    wantsCheckpoint = checkpointWanted;
    finished = windowFinished;
    if (news) {
      wake.run();
    }
  }

  void reportOutdated(@Nullable String reason) {
    boolean news = reason != null && outdated == null;
    outdated = reason;
    if (news) {
      wake.run();
    }
  }

  /** Why the queries must be planned again, if they must. The job has then paused by itself. */
  public @Nullable String outdated() {
    return outdated;
  }

  void report(String source, Loading progress) {
    loading.put(source, progress);
  }

  void noteActivity() {
    active.set(true);
  }

  /** Whether the job has had anything to checkpoint since this was last called. */
  public boolean takeActivity() {
    return active.getAndSet(false);
  }

  /** Whether output waits for nothing but a checkpoint. */
  public boolean wantsCheckpoint() {
    return wantsCheckpoint;
  }

  public boolean isFinished() {
    return finished;
  }

  /** The snapshots under way. One that has ended is returned one last time. */
  public Map<String, Loading> takeLoading() {
    Map<String, Loading> seen = new TreeMap<>(loading);
    seen.forEach(
        (source, progress) -> {
          if (progress.done) {
            loading.remove(source, progress);
          }
        });
    return seen;
  }

  public void pause() {
    paused = true;
  }

  /** Whether the runner is taking the job's last checkpoints, to stop it or to plan it again. */
  boolean isEnding() {
    return paused || outdated != null;
  }

  boolean isPaused() {
    return paused;
  }

  @Override
  public void close() {
    BY_RUN.remove(run);
  }
}
