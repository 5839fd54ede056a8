package dev.deltagate.bench;

import dev.deltagate.api.Batch;
import dev.deltagate.api.LiveQuery;
import dev.deltagate.api.Pipeline;
import dev.deltagate.api.QueryStreams;
import dev.deltagate.flink.FlinkSettings;
import java.nio.file.Path;
import java.util.Map;
import org.apache.flink.api.connector.sink2.SinkWriter;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.GlobalConfiguration;
import org.apache.flink.runtime.entrypoint.StandaloneSessionClusterEntrypoint;
import org.apache.flink.runtime.taskexecutor.TaskManagerRunner;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/**
 * One process of a session cluster that runs the assignment in a folder on Deltagate. Arguments:
 * the folder, and the process's role.
 */
public final class ClusterContender {
  static final String JOB_MANAGER = "jobmanager";
  static final String TASK_MANAGER = "taskmanager";
  static final String CLIENT = "client";

  private ClusterContender() {}

  public static void main(String[] arguments) throws Exception {
    Control.listen();
    String[] configured = {"--configDir", arguments[0]};
    switch (arguments[1]) {
      case JOB_MANAGER -> StandaloneSessionClusterEntrypoint.main(configured);
      case TASK_MANAGER -> TaskManagerRunner.main(configured);
      case CLIENT -> run(Path.of(arguments[0]));
      default -> throw new IllegalArgumentException("there is no role " + arguments[1]);
    }
  }

  /** Handlers need the embedded Flink, so each query's stream goes to a sink that does the same. */
  private static void run(Path folder) throws Exception {
    Configuration settings = GlobalConfiguration.loadConfiguration(folder.toString());
    settings.addAll(
        FlinkSettings.of(
            "bench",
            Assignment.CHECKPOINT_INTERVAL,
            false,
            Map.of(
                "execution.target", "remote",
                "execution.attached", "true",
                "execution.checkpointing.dir", folder.resolve("checkpoints").toUri().toString(),
                "pipeline.object-reuse", "true",
                "restart-strategy.type", "none")));
    StreamExecutionEnvironment environment = new StreamExecutionEnvironment(settings);
    Pipeline pipeline = DeltagateContender.pipeline(Assignment.readFrom(folder), folder);
    String[] queries = pipeline.queries().stream().map(LiveQuery::name).toArray(String[]::new);
    QueryStreams streams = pipeline.addTo(environment, queries);
    for (String query : queries) {
      streams.batches(query).sinkTo(context -> new Writer()).setParallelism(1);
    }
    environment.execute();
  }

  private static final class Writer implements SinkWriter<Batch> {
    @Override
    public void write(Batch batch, Context context) {
      DeltagateContender.tally(batch);
    }

    @Override
    public void flush(boolean endOfInput) {}

    @Override
    public void close() {}
  }
}
