package dev.deltagate.bench;

import dev.deltagate.api.Batch;
import dev.deltagate.api.LiveQuery;
import dev.deltagate.api.Pipeline;
import dev.deltagate.api.ResultRow;
import dev.deltagate.api.RowEvent;
import java.util.Map;

/** Runs a workload on Deltagate. Arguments: workload, database URL, state folder, variant. */
public final class DeltagateContender {
  static final String DEFAULT = "default";

  /** Also keeps the table {@code result} in the database. */
  static final String TABLE = "postgres-sink";

  private DeltagateContender() {}

  public static void main(String[] arguments) {
    Tally.listen();
    Pipeline pipeline =
        Pipeline.named("bench")
            .source("db", Map.of("url", arguments[1]))
            .state(arguments[2])
            .clockInterval(Timers.INTERVAL)
            .parallelism(Contender.PARALLELISM);
    Contender.FLINK.forEach(pipeline::flinkOption);
    for (String sql : Workload.named(arguments[0], 1).queries()) {
      LiveQuery query =
          pipeline.query("q" + pipeline.queries().size(), sql).onBatch(DeltagateContender::tally);
      if (arguments[3].equals(TABLE)) {
        query.sink(Map.of("type", "postgres", "url", arguments[1], "table", "result"));
      }
    }
    pipeline.start().await();
  }

  private static void tally(Batch batch) {
    for (RowEvent event : batch.events()) {
      ResultRow previous = event.previousValue();
      if (previous != null) {
        Tally.add(hash(previous), false);
      }
      Tally.add(hash(event.value()), event.type() != RowEvent.Type.EXIT);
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
