package dev.deltagate.sink;

import java.time.Duration;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import org.apache.flink.metrics.Counter;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Reports one sink's failed attempts, and pauses longer after each. */
public final class Retries {
  private static final Logger LOG = LoggerFactory.getLogger(Retries.class);
  private static final long FIRST_PAUSE_MILLIS = 100;
  private static final long LONGEST_PAUSE_MILLIS = 30_000;

  private final String subject;
  private final SinkHealth health;
  private final Counter counter;
  private long pauseMillis = FIRST_PAUSE_MILLIS;
  private int failures;

  public Retries(SinkQuery sinkQuery, String identity, SinkHealth health, Counter counter) {
    this.subject = sinkQuery.subject(identity);
    this.health = health;
    this.counter = counter;
  }

  /** Notes a failed attempt, and returns when the next is due, which is no sooner than asked. */
  public void pause(String message, Duration asked) throws InterruptedException {
    String reason = message.startsWith(subject) ? message.substring(subject.length() + 2) : message;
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
