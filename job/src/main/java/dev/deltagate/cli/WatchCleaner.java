package dev.deltagate.cli;

import static java.util.Objects.requireNonNull;

import dev.deltagate.api.Pipeline;
import dev.deltagate.problem.DeltagateException;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.apache.commons.io.FileUtils;

/**
 * Removes what {@code deltagate watch} made. A slot that is left behind keeps WAL until the disk is
 * full, so a second process waits for the first to end, however it does, and then runs this.
 */
public final class WatchCleaner {
  private static final String URL_VARIABLE = "DELTAGATE_WATCH_URL";
  private static final int ATTEMPTS = 30;

  /** Its input ends when the parent does. It ignores the signals that a terminal sends to both. */
  private static final String WAIT_THEN_RUN =
      "trap '' INT HUP TERM QUIT; read -r line; exec \"$@\"";

  /** A kill of the parent's whole process group, as by a shell's kill %1, then spares it. */
  private static final String IN_OWN_SESSION = "exec $(command -v setsid) sh -c \"$0\" sh \"$@\"";

  private WatchCleaner() {}

  public static void main(String[] arguments) throws InterruptedException {
    LogFile.silence();
    for (int attempt = 1; ; attempt++) {
      try {
        var unused =
            clean(arguments[0], requireNonNull(System.getenv(URL_VARIABLE)), Path.of(arguments[1]));
        return;
      } catch (DeltagateException e) {
        if (attempt == ATTEMPTS) {
          System.err.println("error: " + e.getMessage());
          return;
        }
        TimeUnit.SECONDS.sleep(2);
      }
    }
  }

  static Pipeline pipeline(String name, String url, Path state) {
    return Pipeline.named(name).source("db", Map.of("url", url)).state(state.toString());
  }

  static Process start(String name, String url, Path state) throws IOException {
    ProcessBuilder shell =
        new ProcessBuilder(
            "sh",
            "-c",
            IN_OWN_SESSION,
            WAIT_THEN_RUN,
            Path.of(System.getProperty("java.home"), "bin", "java").toString(),
            "-cp",
            System.getProperty("java.class.path"),
            WatchCleaner.class.getName(),
            name,
            state.toString());
    shell.environment().put(URL_VARIABLE, url);
    return shell
        .redirectOutput(ProcessBuilder.Redirect.DISCARD)
        .redirectError(ProcessBuilder.Redirect.INHERIT)
        .start();
  }

  /** Names each thing removed. */
  static List<String> clean(String name, String url, Path state) {
    Pipeline pipeline = pipeline(name, url, state);
    pipeline.query("result", "SELECT 1");
    try {
      return pipeline.administration().drop();
    } catch (DeltagateException e) {
      throw DeltagateException.failed(
          "the slot and publication of "
              + name
              + " could not be removed: "
              + e.problems().get(0).message(),
          "if they stay, drop the slot and the publication whose names end in "
              + name
              + "_db, since a slot keeps WAL");
    } finally {
      FileUtils.deleteQuietly(state.toFile());
    }
  }
}
