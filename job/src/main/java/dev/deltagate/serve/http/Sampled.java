package dev.deltagate.serve.http;

import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** A question for a server that is asked in the background, on demand and at a bounded rate. */
public final class Sampled<T> {
  private static final int KEPT = 64;

  /** An answer, and when the question was begun. */
  public record Sample<T>(T value, long askedNanos) {}

  private final ScheduledExecutorService thread;
  private final Supplier<Optional<T>> ask;
  private final AtomicBoolean queued = new AtomicBoolean();
  private volatile long askedNanos = System.nanoTime() - TimeUnit.HOURS.toNanos(1);
  private volatile List<Sample<T>> samples = List.of();

  Sampled(ScheduledExecutorService thread, Supplier<Optional<T>> ask) {
    this.thread = thread;
    this.ask = ask;
  }

  /** Has the question asked again, unless it was within this time. */
  public void refresh(Duration age) {
    if (System.nanoTime() - askedNanos >= age.toNanos() && queued.compareAndSet(false, true)) {
      thread.execute(
          () -> {
            long asked = System.nanoTime();
            askedNanos = asked;
            try {
              ask.get()
                  .ifPresent(
                      value ->
                          samples =
                              Stream.concat(Stream.of(new Sample<>(value, asked)), samples.stream())
                                  .limit(KEPT)
                                  .toList());
            } finally {
              queued.set(false);
            }
          });
    }
  }

  /** The latest answers, newest first. */
  public List<Sample<T>> samples() {
    return samples;
  }
}
