package dev.deltagate.cli;

import dev.deltagate.api.Pipeline;
import dev.deltagate.api.Run;
import dev.deltagate.problem.DeltagateException;
import java.io.PrintWriter;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

@Command(
    name = "run",
    description =
        "Runs a pipeline on an embedded Flink, resuming from its state. SIGINT or SIGTERM stops it cleanly, and SIGHUP reloads its file.")
final class RunCommand implements Callable<Integer> {
  @Spec private CommandSpec command;
  @Mixin private RunOptions options;

  @Option(names = "--ui", description = "Serve Flink's web UI on loopback.")
  private boolean ui;

  @Option(
      names = "--ui-port",
      paramLabel = "PORT",
      description = "The web UI's port (default: any free one).")
  private @Nullable Integer uiPort;

  @Override
  public Integer call() {
    PrintWriter err = command.commandLine().getErr();
    Pipeline pipeline =
        options.pipeline().listener(new ConsoleListener(err)).reloadWith(options::load);
    if (ui || uiPort != null) {
      pipeline.webUi(uiPort == null ? 0 : uiPort);
    }
    pipeline.onSourceError(
        error -> {
          if (error.retried()) {
            err.println("warning: " + error.message() + "; trying again");
          }
        });
    CompletableFuture<Run> started = new CompletableFuture<>();
    Map<String, String> cursors;
    Signals signals =
        Signals.onStop(
            () -> {
              err.println("stopping; a second signal stops at once");
              var unused = started.thenAccept(Run::requestStop);
            });
    Signals hangUp = Signals.onHangUp(() -> reload(started.join(), err));
    try (signals;
        hangUp) {
      started.complete(pipeline.start());
      cursors = started.join().await();
    }
    err.println(
        cursors.isEmpty()
            ? "stopped before the snapshot was complete"
            : "saved at " + Reports.cursors(cursors));
    return 0;
  }

  private void reload(Run run, PrintWriter err) {
    try {
      run.reload(options.load(options.file()));
    } catch (DeltagateException e) {
      e.problems().forEach(problem -> err.println("warning: not reloaded: " + problem));
    }
  }
}
