package dev.deltagate.source.postgres.cdc;

import dev.deltagate.model.change.ChangeBatch;
import dev.deltagate.source.postgres.reader.offset.SourceOffset;
import java.util.Map;
import org.apache.flink.api.connector.source.SourceOutput;
import org.apache.flink.cdc.connectors.base.source.meta.split.StreamSplitState;
import org.apache.kafka.connect.source.SourceRecord;

/**
 * A batch and the offset after it, in the record type that Debezium's and Flink CDC's queues carry.
 */
final class BatchRecord extends SourceRecord {
  private final ChangeBatch batch;
  private final SourceOffset after;
  private final Runnable delivered;

  BatchRecord(ChangeBatch batch, SourceOffset after, Runnable delivered) {
    super(Map.of(), Map.of(), batch.source(), null, null);
    this.batch = batch;
    this.after = after;
    this.delivered = delivered;
  }

  /**
   * Runs on the task's thread, which also takes checkpoints, so none can fall between emitting the
   * batch and storing its offset.
   */
  void emit(SourceOutput<ChangeBatch> output, StreamSplitState state) {
    if (!batch.changes().isEmpty()) {
      output.collect(batch);
    }
    state.setStartingOffset(new CdcOffset(after));
    delivered.run();
  }
}
