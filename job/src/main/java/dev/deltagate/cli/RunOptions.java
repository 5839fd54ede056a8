package dev.deltagate.cli;

import dev.deltagate.api.Pipeline;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** The arguments of a run, embedded or on a cluster. */
final class RunOptions {
  @Parameters(paramLabel = "FILE", description = "The pipeline file.")
  private Path file;

  @Option(
      names = "--until",
      paramLabel = "[SOURCE=]LSN|now",
      description = "Deliver everything up to there, save the state and exit.")
  private List<String> until = new ArrayList<>();

  @Option(
      names = "--start-after",
      paramLabel = "[SOURCE=]LSN",
      description = "Emit only what comes after this cursor. Overrides the file.")
  private List<String> startAfter = new ArrayList<>();

  @Option(
      names = "--from-savepoint",
      paramLabel = "PATH",
      description = "Restore this savepoint rather than the latest state.")
  private @Nullable String savepoint;

  @Option(
      names = "--resync",
      description =
          "If the log has a gap, take a new snapshot and emit the difference from the state.")
  private boolean resync;

  @Option(
      names = "--resend",
      paramLabel = "QUERY",
      description = "Send this query's whole result again, to replace what its sinks hold.")
  private List<String> resend = new ArrayList<>();

  @Option(names = "--parallelism", paramLabel = "N", description = "Overrides the file.")
  private @Nullable Integer parallelism;

  @Option(
      names = "--serve",
      paramLabel = "PORT",
      arity = "0..1",
      fallbackValue = "-1",
      description =
          "Serve the results and the console, on the file's port or 8080. 0 takes any free one.")
  private @Nullable Integer serve;

  Path file() {
    return file;
  }

  /** A pipeline file with the flags that override it. They hold for a reload too. */
  Pipeline load(Path from) {
    Pipeline pipeline = Pipeline.load(from);
    if (!startAfter.isEmpty()) {
      pipeline.startAfter(startAfter.toArray(String[]::new));
    }
    Optional.ofNullable(parallelism).ifPresent(pipeline::parallelism);
    return serve == null ? pipeline : serve == -1 ? pipeline.serve() : pipeline.serve(serve);
  }

  Pipeline pipeline() {
    Pipeline pipeline =
        load(file).until(until.toArray(String[]::new)).resend(resend.toArray(String[]::new));
    Optional.ofNullable(savepoint).ifPresent(pipeline::fromSavepoint);
    return resync ? pipeline.resync() : pipeline;
  }
}
