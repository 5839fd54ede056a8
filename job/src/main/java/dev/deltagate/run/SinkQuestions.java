package dev.deltagate.run;

import dev.deltagate.config.PipelineDefinition;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.savepoint.StateFolder;
import dev.deltagate.sink.SendingSink;
import dev.deltagate.sink.SinkQuery;
import dev.deltagate.sink.SinkSpec;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;

/**
 * Asks sinks something before a job starts. One that has run before and is broken now must not keep
 * the others from going on after a restart, a reload or DDL. Its spool waits for it, and its writer
 * makes the same checks once it has connected.
 *
 * @param excused the sinks that need not answer
 */
record SinkQuestions(List<RunReport.Sink> excused) {
  static final SinkQuestions STRICT = new SinkQuestions(List.of());

  /**
   * Excuses the sinks of the live run or the last one, unless this run must wait for them anyway.
   */
  static SinkQuestions of(PipelineDefinition definition, RunRequest request) {
    return RunReport.read(new Workspace(new StateFolder(definition.stateLocation())))
        .filter(report -> request.until().isEmpty())
        .map(report -> new SinkQuestions(report.sinks()))
        .orElse(STRICT);
  }

  /** Empty if an excused sink is down. One that is known to be failing is not even asked. */
  <T> Optional<T> ask(SinkSpec sink, SinkQuery query, Supplier<T> question) {
    Optional<RunReport.Sink> known =
        excused.stream()
            .filter(each -> sink instanceof SendingSink sending && sending.awaitsRepair())
            .filter(
                each ->
                    each.query().equals(query.query()) && each.identity().equals(sink.identity()))
            .findAny();
    if (known.filter(RunReport.Sink::retrying).isPresent()) {
      return Optional.empty();
    }
    try {
      return Optional.of(question.get());
    } catch (DeltagateException e) {
      if (known.isEmpty() || e.kind() != DeltagateException.Kind.FAILED) {
        throw e;
      }
      return Optional.empty();
    }
  }
}
