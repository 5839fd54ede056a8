package dev.deltagate.cli;

import dev.deltagate.api.RunListener;
import dev.deltagate.problem.Problem;
import java.io.PrintWriter;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.Map;

/** Tells the user how a run is going. On a terminal, a snapshot's progress is one changing line. */
final class ConsoleListener implements RunListener {
  private static final Duration LINE_INTERVAL = Duration.ofSeconds(5);

  private final PrintWriter err;
  private final boolean terminal = Boolean.getBoolean("deltagate.terminal.err");
  private final Map<String, ProgressLine> snapshots = new HashMap<>();
  private Instant lastLine = Instant.now();

  ConsoleListener(PrintWriter err) {
    this.err = err;
  }

  @Override
  public void starting(Path log) {
    LogFile.open(log, warning -> notice("warning: " + warning));
  }

  @Override
  public void warning(Problem warning) {
    notice("warning: " + warning);
  }

  @Override
  public void notice(String message) {
    err.println((terminal ? "\r\033[K" : "") + message);
  }

  @Override
  public void snapshotProgress(String source, long rows, long estimatedRows, boolean done) {
    ProgressLine progress = snapshots.computeIfAbsent(source, ProgressLine::new);
    String line = done ? progress.finished(rows) : progress.at(Instant.now(), rows, estimatedRows);
    if (done || (!terminal && Instant.now().isAfter(lastLine.plus(LINE_INTERVAL)))) {
      lastLine = Instant.now();
      notice(line);
    } else if (terminal) {
      err.print("\r\033[K" + line);
      err.flush();
    }
  }
}
