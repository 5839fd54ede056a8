package dev.deltagate.bench;

import dev.deltagate.api.Batch;
import dev.deltagate.api.LiveQuery;
import dev.deltagate.api.Pipeline;
import dev.deltagate.api.ResultRow;
import dev.deltagate.api.RowEvent;
import dev.deltagate.api.Run;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.concurrent.CompletableFuture;

/** Runs the assignment in a folder on Deltagate, which keeps its state there. */
public final class DeltagateContender {
  private DeltagateContender() {}

  public static void main(String[] arguments) throws Exception {
    Control.listen();
    Path folder = Path.of(arguments[0]);
    Assignment assignment = Assignment.readFrom(folder);
    Pipeline pipeline =
        pipeline(assignment, folder)
            .state(folder.toString())
            .flinkOption(Memory.MANAGED_OPTION, assignment.entrant().memory().managedSize());
    pipeline.queries().forEach(query -> addSinks(query, assignment.output(), folder));
    Run run = pipeline.start();
    CompletableFuture<Map<String, String>> ended =
        CompletableFuture.supplyAsync(run::await, task -> new Thread(task).start())
            .whenComplete((cursors, failure) -> Control.exitIfFailed(failure));
    Control.awaitStop();
    run.requestStop();
    ended.join();
    System.exit(0);
  }

  /** The sources and queries, without sinks. */
  static Pipeline pipeline(Assignment assignment, Path folder) throws IOException {
    Pipeline pipeline =
        assignment.input() instanceof Assignment.EventFiles files
            ? Pipeline.load(debeziumPipeline(assignment, files, folder))
            : postgresPipeline(assignment, (Assignment.Slots) assignment.input());
    return pipeline.clockInterval(Timers.INTERVAL).parallelism(Assignment.PARALLELISM);
  }

  private static Pipeline postgresPipeline(Assignment assignment, Assignment.Slots slots) {
    Pipeline pipeline = Pipeline.named("bench");
    slots.urls().forEach((name, url) -> pipeline.source(name, Map.of("url", url)));
    assignment.queries().forEach(sql -> pipeline.query("q" + pipeline.queries().size(), sql));
    return pipeline;
  }

  /** Only a pipeline file can declare tables. */
  private static Path debeziumPipeline(
      Assignment assignment, Assignment.EventFiles files, Path folder) throws IOException {
    StringBuilder yaml =
        new StringBuilder(
            """
            pipeline: {name: bench}
            sources:
              events:
                type: debezium
                path: "%s"
                decimals: string
                snapshot: consistent
                tables:
            """
                .formatted(files.allEvents()));
    for (Table table : assignment.tables()) {
      yaml.append(
          "      %s:\n        key: [%s]\n        columns:\n".formatted(table.name(), table.key()));
      table
          .types()
          .forEach((column, type) -> yaml.append("          %s: %s\n".formatted(column, type)));
    }
    yaml.append("queries:\n");
    for (int n = 0; n < assignment.queries().size(); n++) {
      yaml.append("  q%d:\n    sql: |\n%s".formatted(n, assignment.queries().get(n).indent(6)));
    }
    return Files.writeString(folder.resolve("pipeline.yaml"), yaml);
  }

  private static void addSinks(LiveQuery query, Assignment.Output output, Path folder) {
    if (output instanceof Assignment.Topic topic) {
      query.sink(
          Map.of(
              "type",
              "kafka",
              "bootstrap-servers",
              topic.servers(),
              "topic",
              topic.name(),
              "format",
              "upsert"));
    } else if (output instanceof Assignment.ResultFiles) {
      Path path = Assignment.resultFiles(folder).resolve(query.name());
      query.sink(Map.of("type", "file", "path", path.toString()));
    } else {
      query.onBatch(DeltagateContender::tally);
      if (output instanceof Assignment.ResultTable table) {
        query.sink(Map.of("type", "postgres", "url", table.url(), "table", "result"));
      }
    }
  }

  static void tally(Batch batch) {
    for (RowEvent event : batch.events()) {
      ResultRow previous = event.previousValue();
      if (previous != null) {
        Control.TALLY.add(hash(previous), false);
      }
      Control.TALLY.add(hash(event.value()), event.type() != RowEvent.Type.EXIT);
    }
  }

  private static long hash(ResultRow row) {
    long hash = 0;
    for (String column : row.columns()) {
      hash = Tally.hash(hash, row.getString(column));
    }
    return hash;
  }
}
