package dev.deltagate.cli;

import dev.deltagate.api.LiveQuery;
import dev.deltagate.api.Pipeline;
import dev.deltagate.api.Run;
import java.io.IOException;
import java.io.PrintWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import org.apache.commons.io.FileUtils;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

@Command(
    name = "watch",
    description =
        "Tries a query with no file: prints its result, then its changes. On exit it removes its slot, publication and state.")
final class WatchCommand implements Callable<Integer> {
  @Spec private CommandSpec command;

  @Parameters(
      index = "0",
      paramLabel = "URL",
      description = "The database, as in postgresql://app@localhost/shop.")
  private String url;

  @Parameters(index = "1", paramLabel = "SQL", description = "The query.")
  private String sql;

  @Option(
      names = "--key",
      paramLabel = "COLUMN",
      split = ",",
      description = "The columns that identify a row.")
  private List<String> key = new ArrayList<>();

  @Option(
      names = "--until",
      paramLabel = "LSN|now",
      description = "Exit once everything up to there is printed.")
  private List<String> until = new ArrayList<>();

  @Override
  public Integer call() throws IOException, InterruptedException {
    PrintWriter err = command.commandLine().getErr();
    String name = "watch_" + UUID.randomUUID().toString().substring(0, 8);
    Path state = Path.of(System.getProperty("java.io.tmpdir"), "deltagate-" + name);
    Pipeline pipeline =
        WatchCleaner.pipeline(name, url, state).parallelism(1).until(until.toArray(String[]::new));
    // A setting would read ${...} as a variable, but a query that is given in code is left as it
    // is.
    LiveQuery query = pipeline.query("result", sql);
    if (!key.isEmpty()) {
      query.key(key.toArray(String[]::new));
    }
    var unusedWarnings = pipeline.administration().check();
    FileUtils.forceMkdir(state.toFile());
    Files.setPosixFilePermissions(state, PosixFilePermissions.fromString("rwx------"));
    Process cleaner = WatchCleaner.start(name, url, state);
    CompletableFuture<Run> started = new CompletableFuture<>();
    Runnable stop =
        () -> {
          var unused = started.thenAccept(Run::requestStop);
        };
    Signals signals = Signals.onStop(stop);
    Signals hangUp = Signals.onHangUp(stop);
    try (signals;
        hangUp) {
      try {
        started.complete(pipeline.listener(new ConsoleListener(err)).start());
        var unused = started.join().await();
      } finally {
        WatchCleaner.clean(name, url, state).forEach(thing -> err.println("removed " + thing));
        cleaner.destroyForcibly().waitFor();
      }
    }
    return 0;
  }
}
