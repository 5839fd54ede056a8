package dev.deltagate.cli;

import dev.deltagate.api.Administration;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.problem.Problem;
import java.io.PrintWriter;
import java.util.List;
import java.util.stream.Stream;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/** The commands that look at a pipeline, or remove it. */
final class PipelineCommands {
  private PipelineCommands() {}

  @Command(
      name = "check",
      description =
          "Tests the file, the SQL, the servers' settings and privileges, and the sinks. Changes nothing.")
  static final class Check extends FileCommand {
    @Override
    void run(Administration pipeline, PrintWriter out) {
      pipeline.check().forEach(warning -> err().println("warning: " + warning));
      out.println("ok: the pipeline is ready to run");
    }
  }

  @Command(name = "explain", description = "Prints each query's operators, keys and state.")
  static final class Explain extends FileCommand {
    @Override
    void run(Administration pipeline, PrintWriter out) {
      out.println(pipeline.explain());
    }
  }

  @Command(
      name = "status",
      description = "Shows the cursors, gates, lag, and the WAL that the slots hold.")
  static final class Status extends FileCommand {
    @Option(names = "--json", description = "Print one JSON object.")
    private boolean json;

    @Override
    void run(Administration pipeline, PrintWriter out) {
      Administration.Status status = pipeline.status();
      out.println(json ? Reports.json(status) : Reports.status(status));
      List<Problem> unreachable =
          status.sources().stream()
              .flatMap(source -> Stream.ofNullable(source.problem()))
              .map(problem -> Problem.of(problem, "\"deltagate check\" says how to fix it"))
              .toList();
      if (!unreachable.isEmpty()) {
        throw new DeltagateException(DeltagateException.Kind.FAILED, unreachable);
      }
    }
  }

  @Command(
      name = "drop",
      description =
          "Removes the slots, publications and state that the pipeline made. Sinks keep their output.")
  static final class Drop extends FileCommand {
    @Override
    void run(Administration pipeline, PrintWriter out) {
      List<String> removed = pipeline.drop();
      removed.forEach(thing -> out.println("removed " + thing));
      if (removed.isEmpty()) {
        out.println("there was nothing to remove");
      }
    }
  }
}
