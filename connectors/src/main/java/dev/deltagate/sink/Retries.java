package dev.deltagate.sink;

import dev.deltagate.problem.DeltagateException;
import dev.deltagate.problem.Reason;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.time.Duration;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import org.apache.flink.metrics.Counter;
import org.apache.flink.metrics.SimpleCounter;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Reports one sink's failed attempts, and pauses longer after each. */
public final class Retries {
  private static final Logger LOG = LoggerFactory.getLogger(Retries.class);
  private static final long FIRST_PAUSE_MILLIS = 100;
  private static final long LONGEST_PAUSE_MILLIS = 30_000;

  /** This many failures in a row take about two minutes. */
  private static final int ATTEMPTS_IN_PLACE = 12;

  private static final int ATTEMPTS_OF_A_COMMAND = 6;

  /** A request that can be repeated. */
  @FunctionalInterface
  public interface Request<T> {
    T send() throws IOException;
  }

  private final String subject;
  private final SinkHealth health;
  private final Counter counter;
  private long pauseMillis = FIRST_PAUSE_MILLIS;
  private int failures;
  private int limit = Integer.MAX_VALUE;

  public Retries(SinkQuery sinkQuery, String identity, SinkHealth health, Counter counter) {
    this.subject = sinkQuery.subject(identity);
    this.health = health;
    this.counter = counter;
  }

  /** For a command, which gives up after a few seconds and reports to no run. */
  public static Retries limited(SinkQuery sinkQuery, String identity) {
    Retries retries =
        new Retries(sinkQuery, identity, SinkHealth.of(sinkQuery, ""), new SimpleCounter());
    retries.limit = ATTEMPTS_OF_A_COMMAND;
    return retries;
  }

  /**
   * Repeats a request after each {@link Outage}, so that a short one does not cost the work on a
   * large batch. One that lasts is thrown.
   */
  public <T> T repeat(Request<T> request) throws IOException {
    int failedBefore = failures;
    while (true) {
      try {
        T answer = request.send();
        forgetSince(failedBefore);
        return answer;
      } catch (Outage e) {
        if (e.isPartial()) {
          forgetSince(failedBefore);
        } else if (failures - failedBefore + 1 >= ATTEMPTS_IN_PLACE || failures + 1 >= limit) {
          throw e;
        }
        try {
          pause(Reason.of(e), e.retryAfter());
        } catch (InterruptedException cancelled) {
          throw Outage.interrupted();
        }
      }
    }
  }

  /** Earlier failures were of the whole attempt, which has yet to succeed. */
  private void forgetSince(int failedBefore) {
    if (failedBefore == 0) {
      reset();
    }
    failures = failedBefore;
  }

  /** Waits, for a caller that may throw only an {@link IOException}. */
  public static void sleep(Duration time) throws InterruptedIOException {
    try {
      Thread.sleep(time.toMillis());
    } catch (InterruptedException e) {
      throw Outage.interrupted();
    }
  }

  /** Notes a failed attempt, and returns when the next is due, which is no sooner than asked. */
  public void pause(String message, Duration asked) throws InterruptedException {
    String reason = message.startsWith(subject) ? message.substring(subject.length() + 2) : message;
    if (failures + 1 >= limit) {
      throw DeltagateException.failed(reason, "try again once the destination is back");
    }
    long jittered = ThreadLocalRandom.current().nextLong(pauseMillis / 2, pauseMillis + 1);
    long waitMillis = Math.max(jittered, asked.toMillis());
    failures++;
    counter.inc();
    health.retry(reason);
    LOG.warn("{}: {}; it is tried again in {} ms", subject, reason, waitMillis);
    TimeUnit.MILLISECONDS.sleep(waitMillis);
    pauseMillis = Math.min(2 * pauseMillis, LONGEST_PAUSE_MILLIS);
  }

  /** Notes an attempt that succeeded. */
  public void reset() {
    if (failures > 0) {
      failures = 0;
      pauseMillis = FIRST_PAUSE_MILLIS;
      health.recover();
    }
  }

  /** How many attempts in a row have failed. */
  public int failures() {
    return failures;
  }
}
