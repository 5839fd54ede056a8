package dev.deltagate.cli;

import dev.deltagate.api.Administration;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.problem.Problem;
import java.io.PrintWriter;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/** Sends dead letters again. */
@Command(
    name = "redeliver",
    description =
        "Sends dead letters again, except those whose key has had a later event. Exits 1 if any still wait.")
final class RedeliverCommand extends FileCommand {
  @Option(names = "--query", paramLabel = "QUERY", description = "Only this query's letters.")
  private List<String> queries = new ArrayList<>();

  @Override
  void run(Administration pipeline, PrintWriter out) throws InterruptedException {
    List<Problem> problems = new ArrayList<>();
    for (Administration.Redelivered sink : pipeline.redeliver(queries.toArray(String[]::new))) {
      String subject = "query " + sink.query() + ", sink " + sink.sink();
      out.println(
          "%s: %d delivered, %d rejected again, %d waiting"
              .formatted(subject, sink.delivered(), sink.rejected(), sink.waiting()));
      problem(sink).ifPresent(problem -> problems.add(problem.about(subject)));
    }
    if (!problems.isEmpty()) {
      throw new DeltagateException(DeltagateException.Kind.FAILED, problems);
    }
  }

  private static Optional<Problem> problem(Administration.Redelivered sink) {
    if (sink.error() != null) {
      return Optional.of(
          Problem.of(sink.error(), "\"deltagate check\" tests the sink; try again once it works"));
    }
    if (sink.rejected() > 0) {
      return Optional.of(
          Problem.of(
              "a dead letter was rejected again: " + sink.reason(),
              "make the destination take it, or correct the row in the source"));
    }
    return sink.waiting() == 0
        ? Optional.empty()
        : Optional.of(
            Problem.of(
                "some dead letters are of a batch that a run had not finished sending",
                "run the pipeline, which sends that batch again"));
  }
}
