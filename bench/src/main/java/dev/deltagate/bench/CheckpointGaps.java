package dev.deltagate.bench;

import java.nio.file.Path;
import java.util.HashSet;
import java.util.Set;

/**
 * Watches one run's checkpoints. A gap is a time in which the job runs and completes none. The job
 * counts as running from when its first checkpoint begins: until then the JVM and Flink start and
 * the state is restored, and a crash would lose no work. That time is reported apart.
 */
final class CheckpointGaps {
  private final Path folder;
  private final Set<Path> earlier;
  private final Set<Path> completed = new HashSet<>();
  private final long startNanos = System.nanoTime();
  private boolean running;
  private long startUpNanos;
  private long gapStartNanos;
  private long longestNanos;

  /** To be made just before the run starts. */
  CheckpointGaps(Path folder) {
    this.folder = folder;
    this.earlier = Set.copyOf(CheckpointFolder.begun(folder));
  }

  void look() {
    long now = System.nanoTime();
    if (!running) {
      running = !earlier.containsAll(CheckpointFolder.begun(folder));
      startUpNanos = now - startNanos;
      gapStartNanos = now;
    }
    longestNanos = Math.max(longestNanos, now - gapStartNanos);
    for (Path checkpoint : CheckpointFolder.completed(folder)) {
      if (!earlier.contains(checkpoint) && completed.add(checkpoint)) {
        gapStartNanos = now;
      }
    }
  }

  void report(Figures.Series series) {
    series.add("checkpoints", completed.size());
    series.add("until the first checkpoint begins s", startUpNanos / 1e9);
    series.add("longest gap between checkpoints s", longestNanos / 1e9);
  }
}
