package dev.deltagate.run;

import dev.deltagate.config.PipelineDefinition;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.ServiceLoader;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import org.apache.flink.api.common.JobID;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.core.fs.FileSystem;
import org.apache.flink.core.plugin.PluginUtils;
import org.apache.flink.runtime.jobgraph.JobGraph;
import org.apache.flink.runtime.minicluster.MiniCluster;
import org.apache.flink.runtime.minicluster.MiniClusterConfiguration;
import org.apache.flink.runtime.rpc.RpcSystem;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.util.Reference;
import org.jspecify.annotations.Nullable;

/** A Flink cluster in this JVM that runs one job at a time, and listens on loopback only. */
final class EmbeddedFlink implements AutoCloseable {
  private final Capacity capacity;
  private final MiniCluster cluster;
  private final CompletableFuture<MiniCluster> started;
  private @Nullable FlinkJob job;

  /**
   * What a cluster is made for. The number of queries is rounded up, so that a few can be added.
   */
  private record Capacity(int parallelism, int queries, Map<String, String> options) {
    static Capacity of(PipelineDefinition definition) {
      return new Capacity(
          definition.parallelism(),
          (definition.queries().size() / 32 + 1) * 32,
          definition.flink());
    }
  }

  /** Starts the cluster in the background, while the caller builds the job. */
  EmbeddedFlink(PipelineDefinition definition, Path scratch, int uiPort) throws IOException {
    this.capacity = Capacity.of(definition);
    Configuration settings = new Configuration();
    settings.setString("io.tmp.dirs", scratchRoot(scratch).toString());
    settings.setString("web.tmpdir", scratchRoot(scratch).toString());
    settings.setString(
        "taskmanager.memory.managed.size", 128 + 64 * definition.parallelism() + "mb");
    int gates = definition.parallelism() * definition.parallelism() * 8 + capacity.queries;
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
    settings.addAll(Configuration.fromMap(definition.flink()));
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
  }

  /** Whether the cluster can also run this pipeline. */
  boolean suits(PipelineDefinition definition) {
    return capacity.equals(Capacity.of(definition));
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

  FlinkJob submit(StreamExecutionEnvironment environment) {
    JobGraph graph =
        environment.getStreamGraph().getJobGraph(EmbeddedFlink.class.getClassLoader(), new JobID());
    started.join().submitJob(graph).join();
    job = new FlinkJob(cluster, graph.getJobID());
    return job;
  }

  String uiAddress() {
    return cluster.getRestAddress().join().toString();
  }

  @Override
  public void close() {
    if (job != null) {
      job.abandon();
    }
    started
        .exceptionally(notStarted -> cluster)
        .thenCompose(MiniCluster::closeAsync)
        .exceptionally(logged -> null)
        .join();
  }
}
