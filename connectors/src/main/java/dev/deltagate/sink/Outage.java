package dev.deltagate.sink;

import dev.deltagate.problem.DeltagateException;
import dev.deltagate.problem.Reason;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.time.Duration;

/** A failed request that can be repeated as it is, without connecting anew. */
public final class Outage extends IOException {
  private static final long serialVersionUID = 1L;

  private final Duration retryAfter;
  private final boolean partial;

  /** {@code retryAfter} is how long the destination asked to be left alone, or zero. */
  public Outage(String message, Duration retryAfter) {
    this(message, retryAfter, false);
  }

  private Outage(String message, Duration retryAfter, boolean partial) {
    super(message);
    this.retryAfter = retryAfter;
    this.partial = partial;
  }

  /** Some of the request got through, so the pauses do not grow and the attempt is not counted. */
  public static Outage partial(String message) {
    return new Outage(message, Duration.ZERO, true);
  }

  /** The error to report for any outage before a job runs, when nothing is repeated. */
  public static DeltagateException atStart(IOException outage) {
    return DeltagateException.failed(
        Reason.of(outage), "check that the server is running, and the url");
  }

  /** For a call that was interrupted, and may throw only an {@link IOException}. */
  public static InterruptedIOException interrupted() {
    Thread.currentThread().interrupt();
    return new InterruptedIOException("the job was cancelled");
  }

  Duration retryAfter() {
    return retryAfter;
  }

  boolean isPartial() {
    return partial;
  }
}
