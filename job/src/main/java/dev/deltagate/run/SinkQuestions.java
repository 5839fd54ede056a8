package dev.deltagate.run;

import dev.deltagate.config.PipelineDefinition;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.savepoint.Savepoint;
import dev.deltagate.savepoint.StateFolder;
import dev.deltagate.sink.SendingSink;
import dev.deltagate.sink.SinkQuery;
import dev.deltagate.sink.SinkSpec;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;

/**
 * Asks sinks something before a job starts. One that has run before and is broken now must not keep
 * the others from going on. Its spool waits for it, and its writer checks the destination and its
 * position once it has connected.
 *
 * @param known the state whose sinks need not answer
 * @param reported how those sinks were last seen to be doing
 * @param unchanged whether the job follows another of the same file, so no sink need be asked
 */
record SinkQuestions(Optional<Savepoint> known, List<RunReport.Sink> reported, boolean unchanged) {
  static final SinkQuestions STRICT = new SinkQuestions(Optional.empty(), List.of(), false);

  /** A run that must wait for its sinks anyway excuses none. */
  static SinkQuestions of(
      PipelineDefinition definition, RunRequest request, Optional<Savepoint> state) {
    if (request.awaitsSinks()) {
      return STRICT;
    }
    return new SinkQuestions(
        state,
        RunReport.read(new Workspace(new StateFolder(definition.stateLocation())))
            .map(RunReport::sinks)
            .orElse(List.of()),
        request.purpose() == RunRequest.Purpose.REPLAN);
  }

  /** Empty if an excused sink is down. It is not even asked if it is known to be failing. */
  <T> Optional<T> ask(SinkSpec sink, SinkQuery query, Supplier<T> question) {
    return isExcused(sink, query) && (unchanged || isFailing(sink, query))
        ? Optional.empty()
        : insist(sink, query, question);
  }

  /** As {@link #ask}, for a question that the sink's writer does not repeat. */
  <T> Optional<T> insist(SinkSpec sink, SinkQuery query, Supplier<T> question) {
    try {
      return Optional.of(question.get());
    } catch (DeltagateException e) {
      if (isExcused(sink, query)
          && (e.kind() == DeltagateException.Kind.FAILED || unchanged || isFailing(sink, query))) {
        return Optional.empty();
      }
      throw e;
    }
  }

  private boolean isExcused(SinkSpec sink, SinkQuery query) {
    return sink instanceof SendingSink sending
        && sending.awaitsRepair()
        && known.stream()
            .flatMap(state -> state.sinksOf(query.query()).stream())
            .anyMatch(old -> old.destination() == SinkNames.destination(sink));
  }

  private boolean isFailing(SinkSpec sink, SinkQuery query) {
    return reported.stream()
        .anyMatch(
            each ->
                each.retrying()
                    && each.query().equals(query.query())
                    && each.identity().equals(sink.identity()));
  }
}
