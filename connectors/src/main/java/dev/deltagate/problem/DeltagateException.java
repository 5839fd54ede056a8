package dev.deltagate.problem;

import java.util.List;
import java.util.stream.Collectors;
import org.apache.flink.runtime.throwable.ThrowableAnnotation;
import org.apache.flink.runtime.throwable.ThrowableType;

/**
 * A definite error: trying again would meet it again, so Flink does not restart the job for it.
 * Anything else that a task throws counts as transient and is retried with backoff.
 */
@ThrowableAnnotation(ThrowableType.NonRecoverableError)
public final class DeltagateException extends RuntimeException {
  private static final long serialVersionUID = 1L;

  /** What the error means for the caller. */
  public enum Kind {
    /** Failed while running. */
    FAILED(1),
    /** Bad usage, file, SQL or server set-up. */
    INVALID(2),
    /** Going on would lose or repeat changes. */
    REFUSED(3);

    private final int exitStatus;

    Kind(int exitStatus) {
      this.exitStatus = exitStatus;
    }

    public int exitStatus() {
      return exitStatus;
    }
  }

  private final Kind kind;
  private final List<Problem> problems;

  public DeltagateException(Kind kind, List<Problem> problems) {
    super(problems.stream().map(Problem::toString).collect(Collectors.joining("\n")));
    this.kind = kind;
    this.problems = List.copyOf(problems);
  }

  public static DeltagateException failed(String message, String hint) {
    return new DeltagateException(Kind.FAILED, List.of(Problem.of(message, hint)));
  }

  public static DeltagateException invalid(String message, String hint) {
    return new DeltagateException(Kind.INVALID, List.of(Problem.of(message, hint)));
  }

  public static DeltagateException refused(String message, String hint) {
    return new DeltagateException(Kind.REFUSED, List.of(Problem.of(message, hint)));
  }

  public Kind kind() {
    return kind;
  }

  public List<Problem> problems() {
    return problems;
  }

  /** The same error, said of {@code subject}. */
  public DeltagateException about(String subject) {
    return new DeltagateException(kind, problems.stream().map(p -> p.about(subject)).toList());
  }
}
