package dev.deltagate.serve.http;

import dev.deltagate.model.cursor.Cursors;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.problem.Problem;
import dev.deltagate.source.SourceSession;
import dev.deltagate.source.SourceSpec;
import java.util.Optional;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.function.Function;
import org.apache.flink.util.concurrent.ExecutorThreadFactory;
import org.jspecify.annotations.Nullable;

/** The server's own connection to a source, and what it asks there. */
public final class SourceWatch implements AutoCloseable {
  /**
   * A PostgreSQL snapshot, as in {@code 700:704:701}.
   *
   * @param cursor every transaction that it shows as ended has ended by here
   */
  public record Visibility(String snapshot, long cursor) {}

  private final SourceSpec source;
  private final ScheduledThreadPoolExecutor thread =
      new ScheduledThreadPoolExecutor(
          1,
          new ExecutorThreadFactory("deltagate-serve-source"),
          new ThreadPoolExecutor.DiscardPolicy());
  private final Sampled<Long> end =
      new Sampled<>(thread, () -> ask(open -> Optional.of(open.now())));
  private final Sampled<Visibility> visibility =
      new Sampled<>(
          thread,
          () ->
              ask(
                  open ->
                      open.transactionSnapshot()
                          .map(snapshot -> new Visibility(snapshot, open.now()))));
  private final Sampled<SourceSession.Status> status =
      new Sampled<>(thread, () -> ask(open -> Optional.of(open.status())));
  private @Nullable SourceSession session;
  private volatile @Nullable Problem problem;

  SourceWatch(SourceSpec source) {
    this.source = source;
  }

  public SourceSpec source() {
    return source;
  }

  /** The end of the log. Asking also has PostgreSQL flush the log up to there. */
  Sampled<Long> end() {
    return end;
  }

  public Sampled<Visibility> visibility() {
    return visibility;
  }

  public Sampled<SourceSession.Status> status() {
    return status;
  }

  /** Why the last question had no answer. */
  public Optional<Problem> problem() {
    return Optional.ofNullable(problem);
  }

  public boolean isReached(Cursors cursors, long position) {
    return cursors.has(source.name()) && source.reaches(cursors.get(source.name()), position);
  }

  private <T> Optional<T> ask(Function<SourceSession, Optional<T>> question) {
    try {
      session = session == null ? source.connect() : session;
      Optional<T> answer = question.apply(session);
      problem = null;
      return answer;
    } catch (DeltagateException e) {
      problem = e.problems().get(0);
      disconnect();
      return Optional.empty();
    }
  }

  private void disconnect() {
    SourceSession open = session;
    session = null;
    if (open != null) {
      open.close();
    }
  }

  @Override
  public void close() {
    thread.execute(this::disconnect);
    thread.shutdown();
  }
}
