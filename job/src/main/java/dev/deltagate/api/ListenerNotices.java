package dev.deltagate.api;

import dev.deltagate.launch.Notices;
import dev.deltagate.problem.Problem;
import dev.deltagate.runtime.Monitor;
import java.nio.file.Path;
import java.util.function.Consumer;

/** Passes a run's notices on to the user's listener and error handlers. */
record ListenerNotices(RunListener listener, Consumer<SourceError> errors) implements Notices {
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
  public void loading(String source, Monitor.Loading progress) {
    listener.snapshotProgress(source, progress.rows(), progress.estimatedRows(), progress.done());
  }

  @Override
  public void retrying(String reason) {
    errors.accept(new SourceError(reason, true));
  }
}
