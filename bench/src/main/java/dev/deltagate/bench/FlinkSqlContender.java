package dev.deltagate.bench;

import java.net.URI;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.apache.flink.api.connector.sink2.SinkWriter;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.api.Schema;
import org.apache.flink.table.api.bridge.java.StreamTableEnvironment;
import org.apache.flink.table.connector.ChangelogMode;
import org.apache.flink.types.Row;
import org.apache.flink.types.RowKind;

/** Runs a workload on Flink SQL. Arguments: workload, database URL, state folder, variant. */
public final class FlinkSqlContender {
  static final List<String> THROUGHPUT_VARIANTS = List.of("default", "mini-batch", "multi-join");
  static final String LOW_LATENCY = "low-latency";

  private FlinkSqlContender() {}

  public static void main(String[] arguments) throws Exception {
    Tally.listen();
    Workload workload = Workload.named(arguments[0], 1);
    Configuration settings = settings(arguments[2], arguments[3]);
    StreamExecutionEnvironment environment =
        StreamExecutionEnvironment.getExecutionEnvironment(settings);
    StreamTableEnvironment tables = StreamTableEnvironment.create(environment);
    tables.getConfig().addConfiguration(settings);
    URI url = URI.create(arguments[1]);
    workload
        .tables()
        .forEach(
            (table, columns) ->
                tables.executeSql(
                    """
            CREATE TABLE %1$s (%2$s, PRIMARY KEY (id) NOT ENFORCED) WITH (
              'connector' = 'postgres-cdc', 'hostname' = '%3$s', 'port' = '%4$d', 'username' = 'postgres', 'password' = 'unused',
              'database-name' = '%5$s', 'schema-name' = 'public', 'table-name' = '%1$s', 'slot.name' = 'flink_%1$s',
              'decoding.plugin.name' = 'pgoutput', 'debezium.publication.name' = 'everything',
              'scan.incremental.snapshot.enabled' = 'true', 'scan.incremental.snapshot.chunk.size' = '50000',
              'debezium.poll.interval.ms' = '%6$d')
            """
                        .formatted(
                            table,
                            columns.replace("varchar", "string"),
                            url.getHost(),
                            url.getPort(),
                            url.getPath().substring(1),
                            arguments[3].equals(LOW_LATENCY) ? 1 : 5)));
    tables
        .toChangelogStream(tables.sqlQuery(workload.union()), Schema.derived(), ChangelogMode.all())
        .sinkTo(context -> new Writer());
    environment.execute();
  }

  private static Configuration settings(String state, String variant) {
    Map<String, String> options = new HashMap<>(Contender.FLINK);
    options.put("parallelism.default", String.valueOf(Contender.PARALLELISM));
    options.put("state.backend.type", "rocksdb");
    options.put("state.backend.rocksdb.use-bloom-filter", "true");
    options.put("execution.checkpointing.incremental", "true");
    options.put("execution.checkpointing.dir", Path.of(state, "checkpoints").toUri().toString());
    options.put("io.tmp.dirs", state);
    options.put("pipeline.object-reuse", "true");
    options.put("restart-strategy.type", "none");
    options.put("rest.bind-address", "127.0.0.1");
    switch (variant) {
      case "mini-batch" ->
          options.putAll(
              Map.of(
                  "table.exec.mini-batch.enabled",
                  "true",
                  "table.exec.mini-batch.allow-latency",
                  "200 ms",
                  "table.exec.mini-batch.size",
                  "20000"));
      case "multi-join" -> options.put("table.optimizer.multi-join.enabled", "true");
      case LOW_LATENCY -> options.put("execution.buffer-timeout.interval", "0 ms");
      default -> {}
    }
    return Configuration.fromMap(options);
  }

  private static final class Writer implements SinkWriter<Row> {
    @Override
    public void write(Row row, Context context) {
      long hash = 0;
      for (int i = 0; i < row.getArity(); i++) {
        hash = Tally.hash(hash, Objects.toString(row.getField(i), null));
      }
      Tally.add(hash, row.getKind() == RowKind.INSERT || row.getKind() == RowKind.UPDATE_AFTER);
    }

    @Override
    public void flush(boolean endOfInput) {}

    @Override
    public void close() {}
  }
}
