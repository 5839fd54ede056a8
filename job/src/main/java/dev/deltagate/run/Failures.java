package dev.deltagate.run;

import dev.deltagate.problem.DeltagateException;
import dev.deltagate.problem.Problem;
import dev.deltagate.savepoint.Savepoint;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.apache.flink.util.SerializedThrowable;

/** Finds what a user needs to hear in what Flink throws. */
final class Failures {
  private Failures() {}

  static DeltagateException definite(Throwable thrown, String hint) {
    for (Throwable cause : chain(thrown)) {
      if (cause instanceof DeltagateException definite) {
        return definite;
      }
    }
    DeltagateException failure = DeltagateException.failed(reason(thrown), hint);
    failure.initCause(thrown);
    return failure;
  }

  static String firstMessage(Throwable thrown) {
    return definite(thrown, "").problems().get(0).message();
  }

  /** Whatever kept a reload from being taken, the run goes on, so it counts as a bad file. */
  static DeltagateException rejectedEdit(DeltagateException why) {
    return new DeltagateException(DeltagateException.Kind.INVALID, why.problems());
  }

  static boolean isOutOfMemory(Throwable thrown) {
    return chain(thrown).stream().anyMatch(OutOfMemoryError.class::isInstance);
  }

  /** The outermost message that is not Flink's wrapping, which is the one written for people. */
  static String reason(Throwable thrown) {
    List<Throwable> chain = chain(thrown);
    Throwable readable =
        chain.stream()
            .filter(
                cause ->
                    cause.getMessage() != null
                        && isOurs(cause)
                        && !cause.getMessage().matches("(?s)[\\w.$]+(Exception|Error)\\b.*"))
            .findFirst()
            .orElse(chain.get(chain.size() - 1));
    return Objects.requireNonNullElse(readable.getMessage(), readable.toString())
        .lines()
        .findFirst()
        .orElse("");
  }

  private static boolean isOurs(Throwable cause) {
    StackTraceElement[] frames = cause.getStackTrace();
    return frames.length > 0 && frames[0].getClassName().startsWith("dev.deltagate.");
  }

  private static List<Throwable> chain(Throwable thrown) {
    List<Throwable> chain = new ArrayList<>();
    for (Throwable cause = thrown; cause != null && chain.size() < 50; cause = cause.getCause()) {
      cause = SerializedThrowable.get(cause, Failures.class.getClassLoader());
      chain.add(cause);
    }
    return chain;
  }

  /** Ends a bounded run with an error if a query's result could not be computed. */
  static void requireNoQueryInError(Savepoint last) {
    List<Problem> errors =
        last.results().stream()
            .filter(result -> !result.error().isEmpty())
            .map(
                result ->
                    Problem.of(
                        "query " + result.query() + " is in error: " + result.error(),
                        "its error record names the row; the state is saved, and a resync batch follows once the data is fixed"))
            .toList();
    if (!errors.isEmpty()) {
      throw new DeltagateException(DeltagateException.Kind.FAILED, errors);
    }
  }
}
