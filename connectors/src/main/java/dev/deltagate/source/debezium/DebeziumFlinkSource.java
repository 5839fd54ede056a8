package dev.deltagate.source.debezium;

import dev.deltagate.model.change.Change;
import dev.deltagate.model.change.ChangeBatch;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.source.Subscription;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.apache.flink.api.connector.source.Boundedness;
import org.apache.flink.api.connector.source.ReaderOutput;
import org.apache.flink.api.connector.source.Source;
import org.apache.flink.api.connector.source.SourceReader;
import org.apache.flink.api.connector.source.SourceReaderContext;
import org.apache.flink.api.connector.source.SourceSplit;
import org.apache.flink.api.connector.source.SplitEnumerator;
import org.apache.flink.api.connector.source.SplitEnumeratorContext;
import org.apache.flink.core.io.InputStatus;
import org.apache.flink.core.io.SimpleVersionedSerializer;
import org.jspecify.annotations.Nullable;

/**
 * Runs a {@link DebeziumReader} on the task's own thread, so its state always matches what was
 * emitted.
 *
 * <p>Flink's Kafka source is not used, because it emits the partitions' records in whatever order
 * they arrive. They would have to be buffered in state until their transaction's turn. The reader
 * instead leaves them in Kafka, and takes from each partition only what is due.
 */
record DebeziumFlinkSource(DebeziumSource source, Subscription subscription)
    implements Source<ChangeBatch, DebeziumFlinkSource.Split, DebeziumFlinkSource.Split> {

  private static final long LONGEST_PAUSE_MILLIS = 25;

  /** The reader's whole state, as its one split. Nothing is ever assigned. */
  @SuppressWarnings("ArrayRecordComponent") // Neither compared nor changed.
  record Split(byte[] bytes) implements SourceSplit {
    @Override
    public String splitId() {
      return "events";
    }
  }

  @Override
  public Boundedness getBoundedness() {
    return Boundedness.CONTINUOUS_UNBOUNDED;
  }

  @Override
  public SourceReader<ChangeBatch, Split> createReader(SourceReaderContext context) {
    return new Reader(source.name(), new DebeziumReader(source, subscription));
  }

  @Override
  public SplitEnumerator<Split, Split> createEnumerator(SplitEnumeratorContext<Split> context) {
    return new IdleEnumerator();
  }

  @Override
  public SplitEnumerator<Split, Split> restoreEnumerator(
      SplitEnumeratorContext<Split> context, Split state) {
    return new IdleEnumerator();
  }

  @Override
  public SimpleVersionedSerializer<Split> getSplitSerializer() {
    return new SplitSerializer();
  }

  @Override
  public SimpleVersionedSerializer<Split> getEnumeratorCheckpointSerializer() {
    return new SplitSerializer();
  }

  private static final class Reader implements SourceReader<ChangeBatch, Split> {
    private final String name;
    private final DebeziumReader reader;
    private long pauseMillis;
    private CompletableFuture<Void> available = CompletableFuture.completedFuture(null);

    Reader(String name, DebeziumReader reader) {
      this.name = name;
      this.reader = reader;
    }

    @Override
    public InputStatus pollNext(ReaderOutput<ChangeBatch> output) throws IOException {
      List<Change> changes = new ArrayList<>();
      boolean more;
      try {
        more = reader.advance(changes);
      } catch (DeltagateException e) {
        throw e.about("source " + name);
      }
      if (!changes.isEmpty()) {
        output.collect(new ChangeBatch(name, changes));
      }
      pauseMillis = more ? 0 : Math.min(pauseMillis + 1, LONGEST_PAUSE_MILLIS);
      if (more) {
        return InputStatus.MORE_AVAILABLE;
      }
      available =
          CompletableFuture.runAsync(
              () -> {},
              CompletableFuture.delayedExecutor(pauseMillis, TimeUnit.MILLISECONDS, Runnable::run));
      return InputStatus.NOTHING_AVAILABLE;
    }

    @Override
    public CompletableFuture<Void> isAvailable() {
      return available;
    }

    @Override
    public List<Split> snapshotState(long checkpointId) {
      return List.of(new Split(reader.encode()));
    }

    @Override
    public void addSplits(List<Split> restored) {
      restored.forEach(state -> reader.restore(state.bytes));
    }

    @Override
    public void start() {}

    @Override
    public void notifyNoMoreSplits() {}

    @Override
    public void close() throws IOException {
      reader.close();
    }
  }

  private static final class IdleEnumerator implements SplitEnumerator<Split, Split> {
    @Override
    public Split snapshotState(long checkpointId) {
      return new Split(new byte[0]);
    }

    @Override
    public void start() {}

    @Override
    public void handleSplitRequest(int subtask, @Nullable String host) {}

    @Override
    public void addSplitsBack(List<Split> splits, int subtask) {}

    @Override
    public void addReader(int subtask) {}

    @Override
    public void close() {}
  }

  private static final class SplitSerializer implements SimpleVersionedSerializer<Split> {
    @Override
    public int getVersion() {
      return 1;
    }

    @Override
    public byte[] serialize(Split state) {
      return state.bytes;
    }

    @Override
    public Split deserialize(int version, byte[] bytes) {
      return new Split(bytes);
    }
  }
}
