package dev.deltagate.source;

import static dev.deltagate.testing.TestCluster.eventually;

import dev.deltagate.model.change.Change;
import dev.deltagate.model.change.ChangeBatch;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.testing.TestCluster;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import java.util.function.Predicate;
import org.apache.flink.api.common.JobID;
import org.apache.flink.api.common.functions.MapFunction;
import org.apache.flink.api.common.state.CheckpointListener;
import org.apache.flink.api.common.state.ListState;
import org.apache.flink.api.common.state.ListStateDescriptor;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.RestartStrategyOptions;
import org.apache.flink.core.execution.SavepointFormatType;
import org.apache.flink.runtime.jobgraph.JobGraph;
import org.apache.flink.runtime.jobgraph.SavepointRestoreSettings;
import org.apache.flink.runtime.jobmaster.JobResult;
import org.apache.flink.runtime.state.FunctionInitializationContext;
import org.apache.flink.runtime.state.FunctionSnapshotContext;
import org.apache.flink.streaming.api.checkpoint.CheckpointedFunction;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.sink.v2.DiscardingSink;
import org.apache.flink.util.ExceptionUtils;

/**
 * Runs a source on a real Flink cluster and records its changes. The record is cut back on every
 * restore, as an operator's state would be, so it reads as one stream across failures and runs.
 */
public final class SourceJob implements AutoCloseable {
  private static final Map<String, SourceJob> JOBS = new ConcurrentHashMap<>();

  private final String id = UUID.randomUUID().toString();
  private final Path folder;
  private final List<Change> changes = new ArrayList<>();
  private final AtomicInteger attempts = new AtomicInteger();
  private final AtomicInteger crashes = new AtomicInteger();
  private volatile Predicate<List<Change>> crashWhen = recorded -> false;
  private volatile Consumer<ChangeBatch> onBatch = batch -> {};
  private volatile int startedAt = -1;
  private JobID job;
  private CompletableFuture<JobResult> result;
  private String savepoint;

  public SourceJob(Path folder) {
    this.folder = folder;
    JOBS.put(id, this);
  }

  /** Starts from the last savepoint, if there is one. */
  public void start(SourceSpec source, Subscription subscription) {
    Configuration configuration = new Configuration();
    configuration.set(RestartStrategyOptions.RESTART_STRATEGY, "fixed-delay");
    configuration.set(RestartStrategyOptions.RESTART_STRATEGY_FIXED_DELAY_ATTEMPTS, 200);
    configuration.set(
        RestartStrategyOptions.RESTART_STRATEGY_FIXED_DELAY_DELAY, Duration.ofMillis(50));
    configuration.setString("pipeline.generic-types", "false");
    StreamExecutionEnvironment environment = new StreamExecutionEnvironment(configuration);
    environment.setParallelism(1).enableCheckpointing(40);
    source
        .read(environment, subscription)
        .map(new Recorder(id))
        .uid("recorder")
        .sinkTo(new DiscardingSink<>());
    JobGraph graph = environment.getStreamGraph().getJobGraph();
    if (savepoint != null) {
      graph.setSavepointRestoreSettings(SavepointRestoreSettings.forPath(savepoint));
    }
    startedAt = -1;
    job = TestCluster.submit(graph);
    result = TestCluster.get().requestJobResult(job);
    until(() -> startedAt >= 0);
  }

  /** Waits for a condition, and throws what stops the job meanwhile. */
  public void until(Callable<Boolean> condition) {
    eventually(
        () -> {
          if (result.isDone()) {
            Throwable failure =
                result
                    .join()
                    .getSerializedThrowable()
                    .orElseThrow()
                    .deserializeError(getClass().getClassLoader());
            throw ExceptionUtils.findThrowable(failure, DeltagateException.class)
                .orElseThrow(() -> new AssertionError("the job failed", failure));
          }
          return condition.call();
        });
  }

  public void reach(long cursor) {
    until(
        () ->
            latest().stream()
                .anyMatch(c -> c instanceof Change.Mark mark && mark.cursor() >= cursor));
  }

  /** Waits for the end of a bounded run, stops, and returns what the run sent. */
  public List<Change> finish() {
    until(() -> latest().contains(new Change.Exhausted()));
    stop();
    return latest();
  }

  /** Stops with a savepoint, from which the next run starts. */
  public String stop() {
    until(
        () -> {
          try {
            // The checkpoint moves the slot. After the savepoint, it could move it past that.
            TestCluster.get().triggerCheckpoint(job).join();
            savepoint =
                TestCluster.get()
                    .triggerSavepoint(
                        job, folder.toUri().toString(), true, SavepointFormatType.CANONICAL)
                    .join();
            return true;
          } catch (CompletionException notRunningYet) {
            return false;
          }
        });

    cancel();
    return savepoint;
  }

  /** Makes the next run start from this savepoint, or with no state if it is null. */
  public void restoreFrom(String path) {
    savepoint = path;
  }

  /** Fails the task once a checkpoint has completed at a point where the record passes the test. */
  public void crashWhen(Predicate<List<Change>> test) {
    crashWhen = test;
  }

  /** Runs on the source's thread, which it can hold up. */
  public void onBatch(Consumer<ChangeBatch> action) {
    onBatch = action;
  }

  public int crashes() {
    return crashes.get();
  }

  public int attempts() {
    return attempts.get();
  }

  public synchronized List<Change> changes() {
    return List.copyOf(changes);
  }

  /** What has been sent since the last {@link #start}. */
  public synchronized List<Change> latest() {
    return List.copyOf(changes.subList(Math.min(startedAt, changes.size()), changes.size()));
  }

  private synchronized void cutBack(int kept) {
    changes.subList(kept, changes.size()).clear();
    startedAt = startedAt < 0 ? kept : startedAt;
    attempts.incrementAndGet();
  }

  private synchronized void append(ChangeBatch batch) {
    changes.addAll(batch.changes());
  }

  public Tables tables() {
    Tables tables = new Tables();
    changes().forEach(tables::apply);
    return tables;
  }

  public static <T extends Change> List<T> only(Class<T> kind, List<Change> changes) {
    return changes.stream().filter(kind::isInstance).map(kind::cast).toList();
  }

  public static List<Long> commits(List<Change> changes) {
    return only(Change.Commit.class, changes).stream().map(Change.Commit::cursor).toList();
  }

  public void cancel() {
    if (job != null && !result.isDone()) {
      TestCluster.get().cancelJob(job).exceptionally(failure -> null).join();
      result.join();
    }
  }

  @Override
  public void close() {
    cancel();
    JOBS.remove(id);
  }

  private static final class Recorder
      implements MapFunction<ChangeBatch, Integer>, CheckpointedFunction, CheckpointListener {
    private static final long serialVersionUID = 1L;

    private final String id;
    private transient SourceJob owner;
    private transient ListState<Integer> length;
    private transient long doomed;

    Recorder(String id) {
      this.id = id;
    }

    @Override
    public void initializeState(FunctionInitializationContext context) throws Exception {
      owner = JOBS.get(id);
      length =
          context
              .getOperatorStateStore()
              .getListState(new ListStateDescriptor<>("length", Types.INT));
      int kept = context.isRestored() ? length.get().iterator().next() : 0;
      owner.cutBack(kept);
    }

    @Override
    public Integer map(ChangeBatch batch) {
      owner.append(batch);
      owner.onBatch.accept(batch);
      return batch.changes().size();
    }

    @Override
    public void snapshotState(FunctionSnapshotContext context) throws Exception {
      length.update(List.of(owner.changes.size()));
      if (doomed == 0 && owner.crashWhen.test(owner.changes)) {
        doomed = context.getCheckpointId();
      }
    }

    @Override
    public void notifyCheckpointComplete(long checkpoint) throws IOException {
      if (doomed != 0 && checkpoint >= doomed) {
        owner.crashes.incrementAndGet();
        throw new IOException("a crash that the test asked for");
      }
    }
  }
}
