package dev.deltagate.flink;

import dev.deltagate.engine.exchange.WaitingPages;
import dev.deltagate.engine.state.LargeValues;
import dev.deltagate.model.codec.Codec;
import java.io.Closeable;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.Queue;
import java.util.function.Consumer;

/**
 * An operator's output. Sending can block until the receiver has done its own work, so a thread
 * that has the lock of {@link LargeValues} must not send. Its output waits here, mostly on disk.
 */
final class DeferredOutput implements Closeable {
  private record Deferred(WaitingPages.Entry bytes, Consumer<byte[]> sender) {}

  private final WaitingPages waiting;
  private final Queue<Deferred> queue = new ArrayDeque<>();

  DeferredOutput(WaitingPages waiting) {
    this.waiting = waiting;
  }

  /** The sender must not hold on to the bytes itself. */
  void send(byte[] bytes, Consumer<byte[]> sender) {
    if (LargeValues.isLocked()) {
      queue.add(new Deferred(waiting.put(bytes), sender));
    } else {
      sender.accept(bytes);
    }
  }

  /** Encodes the value only if it must wait. */
  <T> void send(T value, Codec<T> codec, Consumer<T> sender) {
    if (LargeValues.isLocked()) {
      send(codec.encode(value), bytes -> sender.accept(codec.decode(bytes)));
    } else {
      sender.accept(value);
    }
  }

  /** Call it as soon as the lock is released. */
  void sendDeferred() {
    for (Deferred next = queue.poll(); next != null; next = queue.poll()) {
      next.sender.accept(waiting.take(next.bytes));
    }
  }

  @Override
  public void close() throws IOException {
    waiting.close();
  }
}
