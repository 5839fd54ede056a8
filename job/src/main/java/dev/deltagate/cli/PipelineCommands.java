package dev.deltagate.cli;

import dev.deltagate.api.Administration;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.problem.Problem;
import java.io.PrintWriter;
import java.util.ArrayList;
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
      pipeline.pendingEdits().forEach(out::println);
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
      description =
          "Shows what is wrong, the cursors, gates and lag, the WAL that the slots hold, and the sinks.")
  static final class Status extends FileCommand {
    @Option(names = "--json", description = "Print one JSON object.")
    private boolean json;

    @Option(
        names = "--check",
        description =
            "Exit 1 unless the pipeline is running, no query is in error and no sink is failing.")
    private boolean check;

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
      if (check && !status.problems().isEmpty()) {
        throw DeltagateException.failed(
            String.join("; ", status.problems()), "the run's log, in the state folder, has more");
      }
    }
  }

  @Command(
      name = "reload",
      description =
          "Makes the run on this machine take the edited file. If it cannot, it goes on as it was.")
  static final class Reload extends FileCommand {
    @Option(
        names = "--resend",
        paramLabel = "QUERY",
        description = "Send this query's whole result again, to replace what its sinks hold.")
    private List<String> resend = new ArrayList<>();

    @Override
    void run(Administration pipeline, PrintWriter out) throws InterruptedException {
      pipeline.reload(file(), resend.toArray(String[]::new));
      out.println("ok: the run has taken the file");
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
