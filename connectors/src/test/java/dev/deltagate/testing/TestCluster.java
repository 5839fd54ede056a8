package dev.deltagate.testing;

import static org.awaitility.Awaitility.await;

import java.time.Duration;
import java.util.concurrent.Callable;
import org.apache.flink.api.common.JobID;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.JobManagerOptions;
import org.apache.flink.configuration.RestOptions;
import org.apache.flink.configuration.TaskManagerOptions;
import org.apache.flink.runtime.jobgraph.JobGraph;
import org.apache.flink.runtime.minicluster.MiniCluster;
import org.apache.flink.runtime.minicluster.MiniClusterConfiguration;

/** One Flink cluster on loopback for all the connector tests of a JVM. */
public final class TestCluster {
  private static MiniCluster shared;

  private TestCluster() {}

  public static synchronized MiniCluster get() {
    if (shared == null) {
      Configuration configuration = new Configuration();
      configuration.set(RestOptions.BIND_PORT, "0");
      configuration.set(RestOptions.BIND_ADDRESS, "127.0.0.1");
      configuration.set(JobManagerOptions.BIND_HOST, "127.0.0.1");
      configuration.set(TaskManagerOptions.BIND_HOST, "127.0.0.1");
      shared =
          new MiniCluster(
              new MiniClusterConfiguration.Builder()
                  .setConfiguration(configuration)
                  .setNumSlotsPerTaskManager(8)
                  .build());
      try {
        shared.start();
      } catch (Exception e) {
        throw new IllegalStateException(e);
      }
    }
    return shared;
  }

  public static JobID submit(JobGraph graph) {
    return get().submitJob(graph).join().getJobID();
  }

  /** Waits until a condition holds, looking often. */
  public static void eventually(Callable<Boolean> condition) {
    await()
        .atMost(Duration.ofSeconds(45))
        .pollInSameThread()
        .dontCatchUncaughtExceptions()
        .pollDelay(Duration.ZERO)
        .pollInterval(Duration.ofMillis(10))
        .until(condition);
  }
}
