package dev.deltagate.run;

import dev.deltagate.config.PipelineDefinition;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import org.apache.commons.lang3.ObjectUtils;
import org.apache.flink.configuration.CheckpointingOptions;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.util.concurrent.ExecutorThreadFactory;

/**
 * Takes a checkpoint at each interval while a job in this JVM has work. Checkpoints are most of
 * what an idle job costs, so Flink's own timer is set to a much longer interval.
 */
final class CheckpointPacer implements AutoCloseable {
  private static final int IDLE_INTERVALS = 30;
  private static final Duration LONGEST_IDLE_INTERVAL = Duration.ofSeconds(30);

  private final Supplier<CompletableFuture<Boolean>> checkpoint;
  private final BooleanSupplier wasActive;
  private final ScheduledExecutorService timer =
      Executors.newSingleThreadScheduledExecutor(
          new ExecutorThreadFactory("deltagate-checkpoints"));
  private CompletableFuture<Boolean> last = CompletableFuture.completedFuture(true);

  /**
   * Makes a pacer that has not started.
   *
   * @param checkpoint starts one, and completes with whether it did
   * @param wasActive whether the job has had work since it was last asked
   */
  CheckpointPacer(Supplier<CompletableFuture<Boolean>> checkpoint, BooleanSupplier wasActive) {
    this.checkpoint = checkpoint;
    this.wasActive = wasActive;
  }

  void start(PipelineDefinition definition) {
    if (paces(definition)) {
      long millis = definition.checkpointInterval().toMillis();
      var unused = timer.scheduleAtFixedRate(this::tick, millis, millis, TimeUnit.MILLISECONDS);
    }
  }

  /** Slows Flink's own timer down for a job that will have a pacer. */
  static void configure(Configuration settings, PipelineDefinition definition) {
    if (paces(definition)) {
      Duration interval = definition.checkpointInterval();
      Duration idle = ObjectUtils.min(interval.multipliedBy(IDLE_INTERVALS), LONGEST_IDLE_INTERVAL);
      settings.set(CheckpointingOptions.CHECKPOINTING_INTERVAL, idle);
    }
  }

  /** A user who times checkpoints with Flink's own options gets just what they say. */
  private static boolean paces(PipelineDefinition definition) {
    Configuration given = Configuration.fromMap(definition.flink());
    return definition.checkpointInterval().compareTo(LONGEST_IDLE_INTERVAL) < 0
        && !given.contains(CheckpointingOptions.CHECKPOINTING_INTERVAL)
        && !given.contains(CheckpointingOptions.MIN_PAUSE_BETWEEN_CHECKPOINTS);
  }

  /** Work that comes during a checkpoint counts for the next, as does that of one that fails. */
  void tick() {
    if (last.isDone() && (wasActive.getAsBoolean() || !last.join())) {
      last = checkpoint.get();
    }
  }

  @Override
  public void close() {
    timer.shutdownNow();
  }
}
