package dev.deltagate.client.postgres;

import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.Map;

/**
 * How long each login has been refused. A password that is being rotated is wrong for a while, so a
 * running job tries again, but not for ever. The times are kept for the whole JVM, since each
 * restart of the job makes new sources and sinks.
 */
final class RefusedLogins {
  static final Duration RETRY_TIME = Duration.ofMinutes(10);

  private static final Map<Long, Streak> STREAKS = new HashMap<>();

  private record Streak(Instant first, Instant last) {}

  private RefusedLogins() {}

  /** Records a refusal, and says whether the login should be tried again. */
  static synchronized boolean refused(long login, Instant now) {
    STREAKS.values().removeIf(streak -> streak.last().plus(RETRY_TIME).isBefore(now));
    Streak earlier = STREAKS.get(login);
    Instant first = earlier == null ? now : earlier.first();
    STREAKS.put(login, new Streak(first, now));
    return now.isBefore(first.plus(RETRY_TIME));
  }

  static synchronized void accepted(long login) {
    STREAKS.remove(login);
  }
}
