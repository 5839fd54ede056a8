package dev.deltagate.cli;

import dev.deltagate.api.RunListener;
import dev.deltagate.problem.Problem;
import java.util.Arrays;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import picocli.CommandLine;

/** The job jar's main class. It takes the arguments of {@code deltagate run}. */
public final class ClusterMain {
  private ClusterMain() {}

  public static void main(String[] arguments) throws Exception {
    int first = arguments.length > 0 && arguments[0].equals("run") ? 1 : 0;
    RunOptions options = new RunOptions();
    new CommandLine(options)
        .setExpandAtFiles(false)
        .parseArgs(Arrays.copyOfRange(arguments, first, arguments.length));
    Logger log = LoggerFactory.getLogger(ClusterMain.class);
    options
        .pipeline()
        .listener(
            new RunListener() {
              @Override
              public void warning(Problem warning) {
                log.warn("{}", warning);
              }

              @Override
              public void notice(String message) {
                log.info("{}", message);
              }
            })
        .submit();
  }
}
