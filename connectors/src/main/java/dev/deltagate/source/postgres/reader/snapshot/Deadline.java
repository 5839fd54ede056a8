package dev.deltagate.source.postgres.reader.snapshot;

import java.time.Duration;

/** When a round should take on no more work. */
interface Deadline {
  Deadline NEVER = () -> false;

  static Deadline after(Duration length) {
    long startNanos = System.nanoTime();
    return () -> Duration.ofNanos(System.nanoTime() - startNanos).compareTo(length) >= 0;
  }

  boolean hasPassed();
}
