package dev.deltagate.delivery;

import dev.deltagate.model.delta.Delta;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.concurrent.TimeUnit;
import java.util.function.LongFunction;
import org.jspecify.annotations.Nullable;

/**
 * All that a {@link Spool} and its {@link Delivery} share: a bounded window of the next deltas, and
 * how far the sink has got.
 */
final class Handover {
  private static final long WINDOW_BYTES = 1 << 20;

  /** The sink has made every delta before {@code end} durable, and then had this state. */
  record Delivered(long end, String senderState) {}

  private final Runnable wakeWorker;
  private final Deque<Delta> window = new ArrayDeque<>();
  private long windowBytes;

  /** The number of the delta that follows the window. */
  private long next;

  /** Whether the spool has deltas for which the window had no room. */
  private boolean overflows;

  /** The number that follows the spool's last delta, as of the last fill. */
  private long tail;

  private boolean busy;
  private boolean halted;
  private volatile Delivered delivered;
  private volatile @Nullable Throwable failure;

  /** {@code wakeWorker} has the worker call {@link #fill} and look at {@link #failure} soon. */
  Handover(Delivered delivered, Runnable wakeWorker) {
    this.delivered = delivered;
    this.next = delivered.end;
    this.wakeWorker = wakeWorker;
  }

  /** For the worker: adds the deltas before {@code tail} that fit. */
  synchronized void fill(long tail, LongFunction<Delta> deltas) {
    this.tail = tail;
    long first = next;
    for (; next < tail && windowBytes < WINDOW_BYTES; next++) {
      Delta delta = deltas.apply(next);
      window.add(delta);
      windowBytes += delta.sizeBytes();
    }
    overflows = next < tail;
    if (next > first) {
      notifyAll();
    }
  }

  /** For the worker: while this is set, the sink starts no further batch. */
  synchronized void halt(boolean halt) {
    halted = halt;
    notifyAll();
  }

  /**
   * For the sink's thread: takes the next delta, or returns null if none comes in time.
   *
   * @param insideBatch whether the sink has had part of a batch, which a halt lets it finish
   */
  synchronized @Nullable Delta poll(long timeoutNanos, boolean insideBatch)
      throws InterruptedException {
    long start = System.nanoTime();
    while (window.isEmpty() || (halted && !insideBatch)) {
      long left = timeoutNanos - (System.nanoTime() - start);
      if (left <= 0) {
        return null;
      }
      TimeUnit.NANOSECONDS.timedWait(this, left);
    }
    Delta delta = window.remove();
    windowBytes -= delta.sizeBytes();
    busy = true;
    if (overflows && windowBytes < WINDOW_BYTES / 2) {
      overflows = false;
      wakeWorker.run();
    }
    return delta;
  }

  /** For the sink's thread: starts again at the first delta that is not durable, and returns it. */
  synchronized long rewind() {
    window.clear();
    windowBytes = 0;
    next = delivered.end;
    busy = false;
    wakeWorker.run();
    return next;
  }

  /** For the sink's thread: says that all it has taken is durable. */
  synchronized void acknowledge(Delivered reached) {
    delivered = reached;
    busy = false;
  }

  /** Whether the spool has deltas that the worker will soon put in the window. */
  synchronized boolean hasBacklog() {
    return next < tail && !halted;
  }

  Delivered delivered() {
    return delivered;
  }

  /** Whether the sink has taken deltas that it has not yet made durable. */
  synchronized boolean isBusy() {
    return busy;
  }

  /** For the sink's thread: ends the job. */
  void fail(Throwable cause) {
    failure = cause;
    wakeWorker.run();
  }

  @Nullable Throwable failure() {
    return failure;
  }
}
