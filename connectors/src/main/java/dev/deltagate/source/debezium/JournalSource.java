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
 * Runs a {@link Narrator} on the task's own thread, so its state always matches what was emitted.
 * Flink's Kafka source would mix the partitions as they arrive, and leave the sorting to state.
 */
record JournalSource(DebeziumSource source, Subscription subscription)
    implements Source<ChangeBatch, JournalSource.State, JournalSource.State> {

  private static final long LONGEST_PAUSE_MILLIS = 25;

  /** The reader's whole state, as its one split. Nothing is ever assigned. */
  @SuppressWarnings("ArrayRecordComponent") // Neither compared nor changed.
  record State(byte[] bytes) implements SourceSplit {
    @Override
    public String splitId() {
      return "journal";
    }
  }

  @Override
  public Boundedness getBoundedness() {
    return Boundedness.CONTINUOUS_UNBOUNDED;
  }

  @Override
  public SourceReader<ChangeBatch, State> createReader(SourceReaderContext context) {
    return new Reader(source.name(), new Narrator(source, subscription));
  }

  @Override
  public SplitEnumerator<State, State> createEnumerator(SplitEnumeratorContext<State> context) {
    return new Idle();
  }

  @Override
  public SplitEnumerator<State, State> restoreEnumerator(
      SplitEnumeratorContext<State> context, State state) {
    return new Idle();
  }

  @Override
  public SimpleVersionedSerializer<State> getSplitSerializer() {
    return new Bytes();
  }

  @Override
  public SimpleVersionedSerializer<State> getEnumeratorCheckpointSerializer() {
    return new Bytes();
  }

  private static final class Reader implements SourceReader<ChangeBatch, State> {
    private final String name;
    private final Narrator narrator;
    private long pauseMillis;
    private CompletableFuture<Void> available = CompletableFuture.completedFuture(null);

    Reader(String name, Narrator narrator) {
      this.name = name;
      this.narrator = narrator;
    }

    @Override
    public InputStatus pollNext(ReaderOutput<ChangeBatch> output) throws IOException {
      List<Change> changes = new ArrayList<>();
      boolean more;
      try {
        more = narrator.advance(changes);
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
    public List<State> snapshotState(long checkpointId) {
      return List.of(new State(narrator.encode()));
    }

    @Override
    public void addSplits(List<State> restored) {
      restored.forEach(state -> narrator.restore(state.bytes));
    }

    @Override
    public void start() {}

    @Override
    public void notifyNoMoreSplits() {}

    @Override
    public void close() throws IOException {
      narrator.close();
    }
  }

  private static final class Idle implements SplitEnumerator<State, State> {
    @Override
    public State snapshotState(long checkpointId) {
      return new State(new byte[0]);
    }

    @Override
    public void start() {}

    @Override
    public void handleSplitRequest(int subtask, @Nullable String host) {}

    @Override
    public void addSplitsBack(List<State> splits, int subtask) {}

    @Override
    public void addReader(int subtask) {}

    @Override
    public void close() {}
  }

  private static final class Bytes implements SimpleVersionedSerializer<State> {
    @Override
    public int getVersion() {
      return 1;
    }

    @Override
    public byte[] serialize(State state) {
      return state.bytes;
    }

    @Override
    public State deserialize(int version, byte[] bytes) {
      return new State(bytes);
    }
  }
}
