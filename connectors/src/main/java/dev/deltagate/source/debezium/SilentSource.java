package dev.deltagate.source.debezium;

import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.apache.flink.api.connector.source.ReaderOutput;
import org.apache.flink.api.connector.source.SourceReader;
import org.apache.flink.api.connector.source.SourceReaderContext;
import org.apache.flink.core.io.InputStatus;

/** Emits nothing, and never ends. */
record SilentSource() implements SelfContainedSource<String> {
  @Override
  public SourceReader<String, Split> createReader(SourceReaderContext context) {
    return new SourceReader<>() {
      private final CompletableFuture<Void> never = new CompletableFuture<>();

      @Override
      public InputStatus pollNext(ReaderOutput<String> output) {
        return InputStatus.NOTHING_AVAILABLE;
      }

      @Override
      public CompletableFuture<Void> isAvailable() {
        return never;
      }

      @Override
      public List<Split> snapshotState(long checkpointId) {
        return List.of();
      }

      @Override
      public void addSplits(List<Split> splits) {}

      @Override
      public void start() {}

      @Override
      public void notifyNoMoreSplits() {}

      @Override
      public void close() {}
    };
  }
}
