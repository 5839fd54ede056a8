package dev.deltagate.run;

import dev.deltagate.config.PipelineDefinition;
import dev.deltagate.problem.DeltagateException;
import java.util.Map;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.apache.flink.util.concurrent.ExecutorThreadFactory;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Tries the held queries again beside a running job, until one of them fares differently. Each
 * failed try leaves an error in the server's log, so the tries soon become rarer.
 */
final class RepairWatcher implements AutoCloseable {
  private static final long LONGEST_PAUSE_SECONDS = 10;

  private static final Logger LOG = LoggerFactory.getLogger(RepairWatcher.class);

  private final ScheduledExecutorService timer =
      Executors.newSingleThreadScheduledExecutor(new ExecutorThreadFactory("deltagate-repair"));
  private final PipelineDefinition definition;
  private final Map<String, HeldQueries.Held> held;
  private final Consumer<String> onChange;

  /** {@code onChange} is called at most once, with the query's name. */
  RepairWatcher(
      PipelineDefinition definition,
      Map<String, HeldQueries.Held> held,
      Consumer<String> onChange) {
    this.definition = definition;
    this.held = held;
    this.onChange = onChange;
    if (!held.isEmpty()) {
      schedule(1);
    }
  }

  private synchronized void schedule(long pauseSeconds) {
    if (!timer.isShutdown()) {
      var unused = timer.schedule(() -> attempt(pauseSeconds), pauseSeconds, TimeUnit.SECONDS);
    }
  }

  private void attempt(long pauseSeconds) {
    String changed = null;
    try {
      changed = HeldQueries.firstChanged(definition, held).orElse(null);
    } catch (DeltagateException e) {
      LOG.debug("The held queries could not be tried", e);
    }
    if (changed != null) {
      onChange.accept(changed);
    } else {
      schedule(Math.min(pauseSeconds + 1, LONGEST_PAUSE_SECONDS));
    }
  }

  @Override
  public synchronized void close() {
    timer.shutdownNow();
  }
}
