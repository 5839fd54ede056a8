package dev.deltagate.run;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import org.apache.flink.api.common.JobID;
import org.apache.flink.api.common.JobStatus;
import org.apache.flink.core.execution.SavepointFormatType;
import org.apache.flink.runtime.executiongraph.ErrorInfo;
import org.apache.flink.runtime.minicluster.MiniCluster;

/** A job on an {@link EmbeddedFlink}. Every wait for Flink ends when the job does. */
final class FlinkJob {
  private final MiniCluster cluster;
  private final JobID id;
  private final List<CompletableFuture<?>> waits = new ArrayList<>();
  private final CompletableFuture<Optional<Throwable>> ended;

  FlinkJob(MiniCluster cluster, JobID id) {
    this.cluster = cluster;
    this.id = id;
    this.ended =
        cluster
            .requestJobResult(id)
            .handle(
                (result, lost) ->
                    lost != null
                        ? Optional.of(lost)
                        : result.getSerializedThrowable().map(thrown -> thrown));
    var unused = ended.thenRun(this::endWaits);
  }

  /** Completes when the job ends, with its failure if it had one. */
  CompletableFuture<Optional<Throwable>> ended() {
    return ended;
  }

  /** Ends the waits of a job whose cluster is closing. */
  void abandon() {
    ended.complete(Optional.of(new IOException("the cluster was closed")));
  }

  /** Flink may never answer a request that crosses the job's end, so the wait ends with the job. */
  private <T> CompletableFuture<T> whileRunning(Supplier<CompletableFuture<T>> request) {
    // A cluster that has closed throws at once, which this turns into a failed answer.
    CompletableFuture<T> first =
        CompletableFuture.completedFuture(request).thenCompose(Supplier::get).copy();
    synchronized (waits) {
      waits.removeIf(CompletableFuture::isDone);
      waits.add(first);
    }
    if (ended.isDone()) {
      endWaits();
    }
    return first;
  }

  private void endWaits() {
    synchronized (waits) {
      waits.forEach(
          wait -> wait.completeExceptionally(new IllegalStateException("the job has ended")));
    }
  }

  /** Why the job is restarting, if it is. */
  Optional<Throwable> restartCause() {
    return whileRunning(
            () ->
                cluster
                    .getJobStatus(id)
                    .thenCompose(
                        status ->
                            status == JobStatus.RESTARTING
                                ? lastFailure()
                                : CompletableFuture.completedFuture(Optional.<Throwable>empty())))
        .exceptionally(over -> Optional.empty())
        .join();
  }

  private CompletableFuture<Optional<Throwable>> lastFailure() {
    return cluster
        .getExecutionGraph(id)
        .thenApply(
            graph -> {
              ErrorInfo failure = graph.getFailureInfo();
              return Optional.of(
                  failure == null ? new IOException("a task failed") : failure.getException());
            });
  }

  /** Completes with whether the checkpoint did. */
  CompletableFuture<Boolean> checkpoint() {
    return whileRunning(() -> cluster.triggerCheckpoint(id))
        .handle((path, failure) -> failure == null);
  }

  CompletableFuture<String> savepoint(String target) {
    return whileRunning(
        () -> cluster.triggerSavepoint(id, target, false, SavepointFormatType.NATIVE));
  }

  void cancel() {
    whileRunning(() -> cluster.cancelJob(id)).exceptionally(alreadyEnded -> null).join();
  }
}
