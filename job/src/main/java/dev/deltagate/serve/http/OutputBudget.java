package dev.deltagate.serve.http;

import dev.deltagate.serve.copy.CopyView;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicLong;

/** Bounds the heap that answers take, so that no number of clients can run the job out of it. */
final class OutputBudget {
  /** A step that reads a row of this size holds several copies of it for a moment. */
  private static final int LARGE_ROW_BYTES = 512 << 10;

  private final long mostBytes = Runtime.getRuntime().maxMemory() / 16;
  private final AtomicLong unsentBytes = new AtomicLong();
  private final Semaphore largeStep = new Semaphore(1);

  boolean isSpent() {
    return unsentBytes.get() > mostBytes;
  }

  void add(long bytes) {
    unsentBytes.addAndGet(bytes);
  }

  /** Whether a step may run now. Of the queries that have large rows, one step runs at a time. */
  boolean tryEnter(CopyView view) {
    return !isSpent() && (!hasLargeRows(view) || largeStep.tryAcquire());
  }

  void leave(CopyView view) {
    if (hasLargeRows(view)) {
      largeStep.release();
    }
  }

  private static boolean hasLargeRows(CopyView view) {
    return view.head().largestEventBytes() >= LARGE_ROW_BYTES;
  }
}
