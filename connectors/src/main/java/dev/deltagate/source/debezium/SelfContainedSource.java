package dev.deltagate.source.debezium;

import java.util.List;
import org.apache.flink.api.connector.source.Boundedness;
import org.apache.flink.api.connector.source.Source;
import org.apache.flink.api.connector.source.SourceSplit;
import org.apache.flink.api.connector.source.SplitEnumerator;
import org.apache.flink.api.connector.source.SplitEnumeratorContext;
import org.apache.flink.core.io.SimpleVersionedSerializer;
import org.jspecify.annotations.Nullable;

/** An endless Flink source whose one reader needs nothing from an enumerator. */
interface SelfContainedSource<T>
    extends Source<T, SelfContainedSource.Split, SelfContainedSource.Split> {
  /** The reader's whole state, as its one split. Nothing is ever assigned. */
  @SuppressWarnings("ArrayRecordComponent") // Neither compared nor changed.
  record Split(byte[] bytes) implements SourceSplit {
    @Override
    public String splitId() {
      return "events";
    }
  }

  @Override
  default Boundedness getBoundedness() {
    return Boundedness.CONTINUOUS_UNBOUNDED;
  }

  @Override
  default SplitEnumerator<Split, Split> createEnumerator(SplitEnumeratorContext<Split> context) {
    return new IdleEnumerator();
  }

  @Override
  default SplitEnumerator<Split, Split> restoreEnumerator(
      SplitEnumeratorContext<Split> context, Split state) {
    return new IdleEnumerator();
  }

  @Override
  default SimpleVersionedSerializer<Split> getSplitSerializer() {
    return new SplitSerializer();
  }

  @Override
  default SimpleVersionedSerializer<Split> getEnumeratorCheckpointSerializer() {
    return new SplitSerializer();
  }

  /** Assigns nothing. */
  final class IdleEnumerator implements SplitEnumerator<Split, Split> {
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

  /** Stores the bytes as they are. */
  final class SplitSerializer implements SimpleVersionedSerializer<Split> {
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
