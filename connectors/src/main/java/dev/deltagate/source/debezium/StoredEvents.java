package dev.deltagate.source.debezium;

import dev.deltagate.model.change.ChangeBatch;
import dev.deltagate.source.SourceSession;
import dev.deltagate.source.SourceSpec;
import dev.deltagate.source.Subscription;
import dev.deltagate.source.debezium.input.DebeziumHints;
import dev.deltagate.source.debezium.input.StoredInput;
import dev.deltagate.wire.WireType;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/** Debezium's events in Kafka or in files, as a source of changes. */
record StoredEvents(DebeziumSource<StoredInput> source) implements SourceSpec {
  @Override
  public String name() {
    return source.name();
  }

  @Override
  public String mismatchHint() {
    return "if the table's message key is not its replica identity, set its key under the source's tables. If an update may have left a large value alone, give the table REPLICA IDENTITY FULL. Then "
        + DebeziumHints.NEW_SNAPSHOT;
  }

  @Override
  public SourceSession connect() {
    return source.connect();
  }

  @Override
  public DataStream<ChangeBatch> read(
      StreamExecutionEnvironment environment, Subscription subscription) {
    return environment
        .fromSource(
            new DebeziumFlinkSource(source, subscription),
            WatermarkStrategy.noWatermarks(),
            name(),
            WireType.CHANGES)
        .uid("source/debezium/" + name())
        .setParallelism(1);
  }
}
