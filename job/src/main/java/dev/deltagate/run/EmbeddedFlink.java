package dev.deltagate.run;

import dev.deltagate.config.PipelineDefinition;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.ServiceLoader;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import org.apache.flink.api.common.JobID;
import org.apache.flink.api.common.JobStatus;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.core.execution.SavepointFormatType;
import org.apache.flink.core.fs.FileSystem;
import org.apache.flink.core.plugin.PluginUtils;
import org.apache.flink.runtime.executiongraph.ErrorInfo;
import org.apache.flink.runtime.jobgraph.JobGraph;
import org.apache.flink.runtime.minicluster.MiniCluster;
import org.apache.flink.runtime.minicluster.MiniClusterConfiguration;
import org.apache.flink.runtime.rpc.RpcSystem;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.util.Reference;

/** A Flink cluster in this JVM that runs one job, and listens on loopback only. */
final class EmbeddedFlink implements AutoCloseable {
  private final MiniCluster cluster;
  private final List<CompletableFuture<?>> waits = new ArrayList<>();
  private final CompletableFuture<MiniCluster> started;
  private final JobID job = new JobID();
  private final CompletableFuture<Optional<Throwable>> ended = new CompletableFuture<>();

  /** Starts the cluster in the background, while the caller builds the job. */
  EmbeddedFlink(PipelineDefinition definition, Configuration jobSettings, Path scratch, int uiPort)
      throws IOException {
    Configuration settings = new Configuration();
    settings.setString("io.tmp.dirs", scratchRoot(scratch).toString());
    settings.setString("web.tmpdir", scratchRoot(scratch).toString());
    settings.setString(
        "taskmanager.memory.managed.size", 128 + 64 * definition.parallelism() + "mb");
    int gates =
        definition.parallelism() * definition.parallelism() * 8 + definition.queries().size();
    settings.setString("taskmanager.memory.network.min", Math.min(64 + gates / 2, 2048) + "mb");
    settings.setString("taskmanager.memory.network.max", Math.min(64 + gates / 2, 2048) + "mb");
    settings.setString("rest.bind-port", String.valueOf(Math.max(uiPort, 0)));
    settings.setString("web.submit.enable", "false");
    settings.setString("web.cancel.enable", "false");
    // Nothing is remote, so a missed heartbeat means only a paused or suspended process.
    settings.setString("heartbeat.timeout", "24 h");
    settings.setString("pekko.ask.timeout", "5 min");
    for (String option :
        List.of(
            "rest.address",
            "rest.bind-address",
            "jobmanager.bind-host",
            "taskmanager.bind-host",
            "taskmanager.host")) {
      settings.setString(option, "127.0.0.1");
    }
    settings.addAll(jobSettings);
    cluster =
        new MiniCluster(
            new MiniClusterConfiguration.Builder()
                .setConfiguration(settings)
                .setNumSlotsPerTaskManager(definition.parallelism())
                .setCommonBindAddress("127.0.0.1")
                .setPluginManager(PluginUtils.createPluginManagerFromRootFolder(settings))
                .build(),
            () -> Reference.owned(rpcSystem(settings)));
    started =
        CompletableFuture.supplyAsync(
            this::start, task -> new Thread(task, "deltagate-flink-start").start());
    var unused = ended.thenRun(this::endWaits);
  }

  /** The launcher puts Flink's RPC system on the class path, so no run has to unpack it. */
  private static RpcSystem rpcSystem(Configuration settings) {
    return ServiceLoader.load(RpcSystem.class)
        .findFirst()
        .orElseGet(() -> RpcSystem.load(settings));
  }

  /** Flink reads a comma or colon in this option as a list of folders. */
  private static Path scratchRoot(Path scratch) throws IOException {
    Files.createDirectories(scratch);
    return scratch.toString().matches(".*[,:].*")
        ? Path.of(System.getProperty("java.io.tmpdir"))
        : scratch;
  }

  /** Makes the file systems in {@code FLINK_PLUGINS_DIR} known, with the pipeline's options. */
  static void loadFileSystems(PipelineDefinition definition) {
    if (System.getenv("FLINK_PLUGINS_DIR") != null) {
      Configuration settings = Configuration.fromMap(definition.flink());
      FileSystem.initialize(settings, PluginUtils.createPluginManagerFromRootFolder(settings));
    }
  }

  private MiniCluster start() {
    try {
      cluster.start();
      return cluster;
    } catch (Exception e) {
      throw new CompletionException(e);
    }
  }

  /** Completes when the job ends, with its failure if it had one. */
  CompletableFuture<Optional<Throwable>> ended() {
    return ended;
  }

  void submit(StreamExecutionEnvironment environment) {
    JobGraph graph =
        environment.getStreamGraph().getJobGraph(EmbeddedFlink.class.getClassLoader(), job);
    started.join().submitJob(graph).join();
    var unused =
        cluster
            .requestJobResult(job)
            .whenComplete(
                (result, lost) ->
                    ended.complete(
                        lost != null
                            ? Optional.of(lost)
                            : result.getSerializedThrowable().map(thrown -> thrown)));
  }

  /**
   * Flink may never answer a request that crosses the job's end, so every wait ends with the job.
   */
  private <T> CompletableFuture<T> whileRunning(CompletableFuture<T> answer) {
    CompletableFuture<T> first = answer.copy();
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

  String uiAddress() {
    return cluster.getRestAddress().join().toString();
  }

  /** Why the job is restarting, if it is. */
  Optional<Throwable> restartCause() {
    return whileRunning(
            cluster
                .getJobStatus(job)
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
        .getExecutionGraph(job)
        .thenApply(
            graph -> {
              ErrorInfo failure = graph.getFailureInfo();
              return Optional.of(
                  failure == null ? new IOException("a task failed") : failure.getException());
            });
  }

  /** Completes with whether the checkpoint did. */
  CompletableFuture<Boolean> checkpoint() {
    return whileRunning(started.thenCompose(running -> running.triggerCheckpoint(job)))
        .handle((path, failure) -> failure == null);
  }

  CompletableFuture<String> savepoint(String target) {
    return whileRunning(cluster.triggerSavepoint(job, target, false, SavepointFormatType.NATIVE));
  }

  void cancel() {
    whileRunning(cluster.cancelJob(job)).exceptionally(alreadyEnded -> null).join();
  }

  @Override
  public void close() {
    ended.complete(Optional.of(new IOException("the cluster was closed")));
    started
        .exceptionally(notStarted -> cluster)
        .thenCompose(MiniCluster::closeAsync)
        .exceptionally(logged -> null)
        .join();
  }
}
