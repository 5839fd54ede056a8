package dev.deltagate.source.postgres.cdc;

import dev.deltagate.model.change.ChangeBatch;
import dev.deltagate.source.postgres.reader.offset.SourceOffset;
import dev.deltagate.source.postgres.reader.shared.BatchQueue;
import dev.deltagate.source.postgres.reader.shared.BatchSlots;
import dev.deltagate.source.postgres.reader.shared.ChangeBatcher;
import io.debezium.connector.base.ChangeEventQueue;
import io.debezium.pipeline.DataChangeEvent;
import io.debezium.util.LoggingContext;
import java.time.Duration;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import org.apache.flink.cdc.connectors.base.config.JdbcSourceConfig;
import org.apache.flink.cdc.connectors.base.source.meta.split.SourceSplitBase;
import org.apache.flink.cdc.connectors.postgres.source.fetch.PostgresSourceFetchTaskContext;
import org.apache.kafka.connect.source.SourceRecord;

/**
 * Flink CDC's task context, reduced to Debezium's queue. The stock one also opens connections and
 * reads schemas.
 */
final class QueueContext extends PostgresSourceFetchTaskContext implements BatchQueue {
  private static final int BATCHES = 8;

  /**
   * A poll returns as soon as a batch arrives, so this adds no latency. It only bounds how soon a
   * close is noticed. Debezium spins through the last millisecond of each poll.
   */
  private static final Duration POLL = Duration.ofMillis(250);

  /**
   * Counts batches until they are emitted. Debezium's queue would block the reader without a time
   * limit when it is full, and the reader must go on sending status updates.
   */
  private final Semaphore room = new Semaphore(BATCHES);

  private final ChangeEventQueue<DataChangeEvent> batches =
      new ChangeEventQueue.Builder<DataChangeEvent>()
          .maxBatchSize(1)
          // One more, for a failure.
          .maxQueueSize(BATCHES + 1)
          .pollInterval(POLL)
          .loggingContextSupplier(
              () -> LoggingContext.forConnector("postgres", "deltagate", "stream"))
          .build();

  QueueContext(JdbcSourceConfig config, BatchDialect dialect) {
    super(config, dialect);
  }

  @Override
  public boolean offer(ChangeBatch batch, SourceOffset after, long timeoutMillis)
      throws InterruptedException {
    long sizeBytes = batch.changes().stream().mapToLong(ChangeBatcher::sizeBytes).sum();
    int slots = BatchSlots.taken(sizeBytes, BATCHES);
    if (!room.tryAcquire(slots, timeoutMillis, TimeUnit.MILLISECONDS)) {
      return false;
    }
    enqueue(
        (output, state) -> {
          if (!batch.changes().isEmpty()) {
            output.collect(batch);
          }
          state.setStartingOffset(new CdcOffset(after));
          room.release(slots);
        });
    return true;
  }

  /**
   * Fails Flink's task, once it has emitted the batches before. If the reader's thread threw
   * instead, a task that was just going idle could miss that, and would then go on checkpointing
   * with no source.
   */
  void fail(Exception failure) throws InterruptedException {
    enqueue(
        (output, state) -> {
          throw failure;
        });
  }

  private void enqueue(QueuedRecord.Emission emission) throws InterruptedException {
    batches.enqueue(new DataChangeEvent(new QueuedRecord(emission)));
  }

  @Override
  public boolean isBusy() {
    return room.availablePermits() < BATCHES - 1;
  }

  @Override
  public ChangeEventQueue<DataChangeEvent> getQueue() {
    return batches;
  }

  /**
   * Flink CDC filters data change records by their LSN and table. A batch has neither, and must
   * always pass.
   */
  @Override
  public boolean isDataChangeRecord(SourceRecord record) {
    return false;
  }

  @Override
  public void configure(SourceSplitBase split) {}

  @Override
  public void close() {}
}
