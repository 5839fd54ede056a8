package dev.deltagate.run;

import dev.deltagate.problem.DeltagateException;
import dev.deltagate.sink.SendingSink;
import dev.deltagate.sink.SinkHealth;
import dev.deltagate.sink.SinkQuery;
import dev.deltagate.sink.SinkSpec;
import java.util.Optional;
import java.util.function.Supplier;

/**
 * Asks a sink something before a job starts. A reload or DDL starts a job in the middle of a run,
 * and a sink that is down then must not keep the others from going on. Its spool waits for it, and
 * its writer makes the same checks once it has connected.
 */
final class SinkQuestions {
  private SinkQuestions() {}

  /** Empty if there is no answer from a sink that a run in this JVM already has a spool for. */
  static <T> Optional<T> ask(SinkSpec sink, SinkQuery query, Supplier<T> question) {
    Optional<SinkHealth> running =
        sink instanceof SendingSink sending && sending.awaitsRepair()
            ? SinkHealth.watched(query, sink.identity())
            : Optional.empty();
    if (running.filter(SinkHealth::isRetrying).isPresent()) {
      return Optional.empty();
    }
    try {
      return Optional.of(question.get());
    } catch (DeltagateException e) {
      if (running.isEmpty() || e.kind() != DeltagateException.Kind.FAILED) {
        throw e;
      }
      return Optional.empty();
    }
  }
}
