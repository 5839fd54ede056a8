package dev.deltagate.bench;

import java.nio.file.Path;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import org.apache.flink.api.connector.sink2.SinkWriter;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.core.execution.SavepointFormatType;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.api.Schema;
import org.apache.flink.table.api.bridge.java.StreamTableEnvironment;
import org.apache.flink.table.connector.ChangelogMode;
import org.apache.flink.types.Row;
import org.apache.flink.types.RowKind;

/** Runs the assignment in a folder on Flink SQL, which keeps its state there. */
public final class FlinkSqlContender {
  private FlinkSqlContender() {}

  public static void main(String[] arguments) throws Exception {
    Control.listen();
    Path folder = Path.of(arguments[0]);
    Assignment assignment = Assignment.readFrom(folder);
    JobClient job = submit(assignment, folder);
    CompletableFuture<?> ended =
        job.getJobExecutionResult()
            .whenComplete((result, failure) -> Control.exitIfFailed(failure));
    Control.awaitStop();
    String savepoints = FlinkSqlSettings.savepoints(folder).toUri().toString();
    var unused = job.stopWithSavepoint(false, savepoints, SavepointFormatType.NATIVE);
    ended.join();
    System.exit(0);
  }

  private static JobClient submit(Assignment assignment, Path folder) throws Exception {
    Entrant.FlinkSql entrant = (Entrant.FlinkSql) assignment.entrant();
    Configuration settings = FlinkSqlSettings.of(entrant, folder);
    StreamExecutionEnvironment environment =
        StreamExecutionEnvironment.getExecutionEnvironment(settings);
    StreamTableEnvironment tables = StreamTableEnvironment.create(environment);
    tables.getConfig().addConfiguration(settings);
    for (Table table : assignment.tables()) {
      tables.executeSql(FlinkSqlTables.source(table, assignment.input(), entrant.variant()));
    }
    String query = Workload.union(assignment.queries());
    if (assignment.output() instanceof Assignment.Topic topic) {
      tables.executeSql(FlinkSqlTables.sink(topic));
      tables
          .createStatementSet()
          .addInsertSql("INSERT INTO `" + topic.result().name() + "` " + query)
          .attachAsDataStream();
    } else {
      tables
          .toChangelogStream(tables.sqlQuery(query), Schema.derived(), ChangelogMode.all())
          .sinkTo(context -> new Writer());
    }
    return environment.executeAsync();
  }

  private static final class Writer implements SinkWriter<Row> {
    @Override
    public void write(Row row, Context context) {
      long hash = 0;
      for (int i = 0; i < row.getArity(); i++) {
        hash = Tally.hash(hash, Objects.toString(row.getField(i), null));
      }
      Control.TALLY.add(
          hash, row.getKind() == RowKind.INSERT || row.getKind() == RowKind.UPDATE_AFTER);
    }

    @Override
    public void flush(boolean endOfInput) {}

    @Override
    public void close() {}
  }
}
