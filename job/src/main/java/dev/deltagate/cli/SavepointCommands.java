package dev.deltagate.cli;

import dev.deltagate.api.Administration;
import dev.deltagate.api.Pipeline;
import dev.deltagate.api.SavepointInfo;
import java.io.PrintWriter;
import java.nio.file.Path;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

@Command(
    name = "savepoint",
    description = "Takes, lists and inspects savepoints.",
    subcommands = {
      SavepointCommands.Take.class,
      SavepointCommands.Listing.class,
      SavepointCommands.Inspect.class
    })
final class SavepointCommands {
  private SavepointCommands() {}

  @Command(
      name = "take",
      description = "Takes a savepoint of the running pipeline, and prints its path.")
  static final class Take extends FileCommand {
    @Option(
        names = "--to",
        paramLabel = "FOLDER",
        description = "Where to put it (default: savepoints, in the state).")
    private @Nullable String folder;

    @Override
    void run(Administration pipeline, PrintWriter out) throws InterruptedException {
      out.println(pipeline.takeSavepoint(folder));
    }
  }

  @Command(
      name = "list",
      description = "Lists the savepoints in the pipeline's state, oldest first.")
  static final class Listing extends FileCommand {
    @Override
    void run(Administration pipeline, PrintWriter out) {
      List<SavepointInfo> savepoints = pipeline.savepoints();
      savepoints.forEach(savepoint -> out.println(Reports.line(savepoint)));
      if (savepoints.isEmpty()) {
        err().println("there are no savepoints");
      }
    }
  }

  @Command(
      name = "inspect",
      description = "Shows a savepoint's cursors, gates, queries and sizes. Needs no database.")
  static final class Inspect implements Runnable {
    @Spec private CommandSpec command;

    @Parameters(paramLabel = "PATH", description = "The savepoint's folder.")
    private String path;

    @Option(names = "--json", description = "Print one JSON object.")
    private boolean json;

    @Option(
        names = "--pipeline",
        paramLabel = "FILE",
        description = "For a PATH that is a URI: the pipeline file that says how to reach it.")
    private @Nullable Path file;

    @Override
    public void run() {
      SavepointInfo savepoint =
          file == null
              ? SavepointInfo.read(path)
              : Pipeline.load(file).administration().savepoint(path);
      command
          .commandLine()
          .getOut()
          .println(json ? Reports.json(savepoint) : Reports.savepoint(savepoint));
    }
  }
}
