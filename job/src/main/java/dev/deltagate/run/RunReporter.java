package dev.deltagate.run;

import dev.deltagate.flink.JobMonitor;
import dev.deltagate.problem.Problem;
import dev.deltagate.serve.console.RunStatus;
import dev.deltagate.sink.SinkHealth;
import dev.deltagate.sink.SinkSpec;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import org.apache.flink.util.concurrent.ExecutorThreadFactory;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Keeps a run's {@link RunReport} up to date, and passes what it hears on to the user's observer.
 */
final class RunReporter implements RunObserver, AutoCloseable {
  private static final Duration INTERVAL = Duration.ofSeconds(1);

  private static final Logger LOG = LoggerFactory.getLogger(RunReporter.class);

  private record WatchedSink(CompiledPipeline.Output output, String identity, SinkHealth health) {}

  private final Workspace workspace;
  private final RunObserver observer;
  private final ScheduledExecutorService timer =
      Executors.newSingleThreadScheduledExecutor(new ExecutorThreadFactory("deltagate-report"));
  private final Map<String, RunStatus.Loading> snapshots = new ConcurrentHashMap<>();
  private List<WatchedSink> sinks = List.of();
  private RunReport.Phase phase = RunReport.Phase.STARTING;
  private long jobStartedMillis = System.currentTimeMillis();
  private SinkHealth.@Nullable Failure restart;
  private @Nullable String ending;

  RunReporter(Workspace workspace, RunObserver observer) {
    this.workspace = workspace;
    this.observer = observer;
    var unused =
        timer.scheduleWithFixedDelay(this::write, 0, INTERVAL.toMillis(), TimeUnit.MILLISECONDS);
  }

  /** Called before each job is submitted. */
  synchronized void watchSinks(RunPlan plan) {
    sinks.forEach(sink -> sink.health.unwatch());
    List<WatchedSink> watched = new ArrayList<>();
    for (CompiledPipeline.Output output : plan.outputs()) {
      SinkSpec sink = output.sink();
      if (sink != null) {
        SinkHealth health = SinkHealth.watch(output.sinkQuery(), sink.identity());
        health.reach(plan.sinks().cursors(output));
        watched.add(new WatchedSink(output, sink.identity(), health));
      }
    }
    sinks = watched;
    snapshots.clear();
    jobStartedMillis = System.currentTimeMillis();
    restart = null;
  }

  /** A run that is stopping stays so, even if a reload was under way. */
  synchronized void enter(RunReport.Phase next) {
    if (phase != RunReport.Phase.STOPPING && phase != RunReport.Phase.ENDED) {
      phase = next;
      write();
    }
  }

  synchronized void end(String why) {
    phase = RunReport.Phase.ENDED;
    ending = why;
    write();
  }

  synchronized RunReport report() {
    List<RunReport.Sink> reported =
        sinks.stream()
            .map(
                sink ->
                    new RunReport.Sink(
                        sink.output.sinkQuery().query(),
                        sink.identity,
                        sink.health.reached().spelled(),
                        sink.health.writingSinceMillis(),
                        sink.health.lastFailure(),
                        sink.health.isRetrying(),
                        sink.health.spooledBytes()))
            .toList();
    return new RunReport(
        phase, System.currentTimeMillis(), jobStartedMillis, restart, reported, ending);
  }

  /** The snapshots under way, by source. */
  Map<String, RunStatus.Loading> snapshots() {
    return Map.copyOf(snapshots);
  }

  private synchronized void write() {
    if (timer.isShutdown()) {
      return;
    }
    try {
      report().write(workspace);
    } catch (IOException e) {
      // The report then grows old, which status shows as a problem.
      LOG.debug("The status report could not be written", e);
    }
  }

  /** A sink's errors start with its query and name, by which the restart is put down to it. */
  @Override
  public void retrying(String reason) {
    synchronized (this) {
      restart = new SinkHealth.Failure(System.currentTimeMillis(), reason);
      for (WatchedSink sink : sinks) {
        String prefix = sink.output.subject() + ": ";
        if (reason.startsWith(prefix)) {
          sink.health.fail(reason.substring(prefix.length()));
        }
      }
    }
    observer.retrying(reason);
  }

  @Override
  public void logTo(Path file) {
    observer.logTo(file);
  }

  @Override
  public void warning(Problem warning) {
    observer.warning(warning);
  }

  @Override
  public void notice(String message) {
    observer.notice(message);
  }

  @Override
  public void loading(String source, JobMonitor.Loading progress) {
    snapshots.compute(
        source,
        (unused, before) ->
            progress.done()
                ? null
                : new RunStatus.Loading(progress.rows(), progress.estimatedRows()));
    observer.loading(source, progress);
  }

  /** Nothing is written after this, since the next run may hold the state by then. */
  @Override
  public synchronized void close() {
    timer.shutdown();
    sinks.forEach(sink -> sink.health.unwatch());
  }
}
