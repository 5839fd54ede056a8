package dev.deltagate.engine.result;

import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Gathers what one worker has for the served copies. */
final class CopyFeedBuffer {
  private static final int BUFFER_BYTES = 128 << 10;

  private final int worker;
  private final Consumer<CopyFeed> out;
  private List<CopyFeed.Item> items = new ArrayList<>();
  private long bytes;

  CopyFeedBuffer(int worker, Consumer<CopyFeed> out) {
    this.worker = worker;
    this.out = out;
  }

  void add(CopyFeed.Item item) {
    items.add(item);
    bytes += item.delta().sizeBytes();
    if (bytes >= BUFFER_BYTES) {
      send(null);
    }
  }

  void send(CopyFeed.@Nullable Reached reached) {
    out.accept(new CopyFeed(worker, items, reached));
    items = new ArrayList<>();
    bytes = 0;
  }
}
