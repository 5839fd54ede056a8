package dev.deltagate.engine.state;

import java.util.concurrent.CancellationException;
import java.util.concurrent.locks.ReentrantLock;

/**
 * Lets one thread of the JVM at a time work on large values. Each worker holds a few copies of the
 * value that it works on, and a heap that has room for one worker's has none for all.
 *
 * <p>Code calls {@link #expect} before it allocates one. The thread then has the lock until its
 * {@link Work} ends. Meanwhile it must not wait for another worker, which may need the lock.
 */
public final class LargeValues {
  public static final int LEAST_BYTES = 4 << 20;

  private static final ReentrantLock LOCK = new ReentrantLock(true);
  private static final ThreadLocal<Boolean> AT_WORK = ThreadLocal.withInitial(() -> false);

  private LargeValues() {}

  /** A stretch of one thread's work. When it ends, the thread holds no large value. */
  public static final class Work implements AutoCloseable {
    private Work() {}

    @Override
    public void close() {
      AT_WORK.set(false);
      release();
    }
  }

  public static Work beginWork() {
    AT_WORK.set(true);
    return new Work();
  }

  /** Takes the lock if this size is large. Outside a {@link Work} it does nothing. */
  public static void expect(long bytes) {
    if (bytes >= LEAST_BYTES && AT_WORK.get() && !isLocked()) {
      try {
        LOCK.lockInterruptibly();
      } catch (InterruptedException e) {
        Thread.currentThread().interrupt();
        throw new CancellationException("the job was cancelled");
      }
    }
  }

  /** Gives the lock up early, at a point where the thread holds no large value. */
  public static void release() {
    if (isLocked()) {
      LOCK.unlock();
    }
  }

  /** Whether this thread has the lock. */
  public static boolean isLocked() {
    return LOCK.isHeldByCurrentThread();
  }
}
