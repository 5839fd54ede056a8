package dev.deltagate.source.postgres.cdc;

import dev.deltagate.model.change.ChangeBatch;
import dev.deltagate.source.postgres.reader.offset.SourceOffset;
import dev.deltagate.source.postgres.reader.shared.BatchQueue;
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

/** The connector's task context, less its connections and schemas: only the queue is left. */
final class QueueContext extends PostgresSourceFetchTaskContext implements BatchQueue {
  private static final int BATCHES = 8;

  /** A batch ends a poll at once, so this only bounds how soon a failure or a close is seen. */
  private static final Duration POLL = Duration.ofMillis(100);

  private final Semaphore room = new Semaphore(BATCHES);
  private final ChangeEventQueue<DataChangeEvent> batches =
      new ChangeEventQueue.Builder<DataChangeEvent>()
          .maxBatchSize(1)
          .maxQueueSize(BATCHES)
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
    if (!room.tryAcquire(timeoutMillis, TimeUnit.MILLISECONDS)) {
      return false;
    }
    batches.enqueue(new DataChangeEvent(new BatchRecord(batch, after, room::release)));
    return true;
  }

  @Override
  public boolean isBusy() {
    return room.availablePermits() < BATCHES - 1;
  }

  @Override
  public ChangeEventQueue<DataChangeEvent> getQueue() {
    return batches;
  }

  /** The connector filters what it takes for data changes by row LSN, which loses rows. */
  @Override
  public boolean isDataChangeRecord(SourceRecord record) {
    return false;
  }

  @Override
  public void configure(SourceSplitBase split) {}

  @Override
  public void close() {}
}
