package dev.deltagate.source.debezium;

import static java.util.Objects.requireNonNull;

import dev.deltagate.model.change.Change;
import dev.deltagate.model.change.ChangeBatch;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.problem.Reason;
import dev.deltagate.source.Subscription;
import dev.deltagate.source.debezium.input.StoredInput;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.apache.flink.api.connector.source.ReaderOutput;
import org.apache.flink.api.connector.source.SourceReader;
import org.apache.flink.api.connector.source.SourceReaderContext;
import org.apache.flink.core.io.InputStatus;

/**
 * Runs a {@link DebeziumReader} on the task's own thread, so its state always matches what was
 * emitted.
 *
 * <p>Flink's Kafka source is not used, because it emits the partitions' records in whatever order
 * they arrive. They would have to be buffered in state until their transaction's turn. The reader
 * instead leaves them in Kafka, and takes from each partition only what is due.
 */
record DebeziumFlinkSource(DebeziumSource<StoredInput> source, Subscription subscription)
    implements SelfContainedSource<ChangeBatch> {

  private static final long LONGEST_PAUSE_MILLIS = 25;

  @Override
  public SourceReader<ChangeBatch, Split> createReader(SourceReaderContext context) {
    return new Reader(source.name(), new DebeziumReader(source, subscription));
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
      } catch (UncheckedIOException e) {
        throw new IOException(Reason.of(requireNonNull(e.getCause())), e);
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
      restored.forEach(state -> reader.restore(state.bytes()));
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
}
