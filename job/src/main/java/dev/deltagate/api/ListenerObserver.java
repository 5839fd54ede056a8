package dev.deltagate.api;

import dev.deltagate.flink.JobMonitor;
import dev.deltagate.problem.Problem;
import dev.deltagate.run.RunObserver;
import java.nio.file.Path;
import java.util.function.Consumer;

/** Passes a run's notices on to the user's listener and error handlers. */
record ListenerObserver(RunListener listener, Consumer<SourceError> errors) implements RunObserver {
  @Override
  public void logTo(Path file) {
    listener.starting(file);
  }

  @Override
  public void warning(Problem warning) {
    listener.warning(warning);
  }

  @Override
  public void notice(String message) {
    listener.notice(message);
  }

  @Override
  public void loading(String source, JobMonitor.Loading progress) {
    listener.snapshotProgress(source, progress.rows(), progress.estimatedRows(), progress.done());
  }

  @Override
  public void retrying(String reason) {
    errors.accept(new SourceError(reason, true));
  }
}
