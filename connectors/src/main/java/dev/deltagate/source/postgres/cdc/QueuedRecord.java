package dev.deltagate.source.postgres.cdc;

import dev.deltagate.model.change.ChangeBatch;
import java.util.Map;
import org.apache.flink.api.connector.source.SourceOutput;
import org.apache.flink.cdc.connectors.base.source.meta.split.StreamSplitState;
import org.apache.kafka.connect.source.SourceRecord;

/**
 * What the reader hands to Flink's task, in the type that Debezium's and Flink CDC's queues carry.
 */
final class QueuedRecord extends SourceRecord {
  /**
   * Runs on the task's thread, which also takes checkpoints, so none can fall between emitting a
   * batch and storing its offset.
   */
  interface Emission {
    void emit(SourceOutput<ChangeBatch> output, StreamSplitState state) throws Exception;
  }

  final Emission emission;

  QueuedRecord(Emission emission) {
    super(Map.of(), Map.of(), "", null, null);
    this.emission = emission;
  }
}
