package dev.deltagate.run;

import dev.deltagate.flink.JobMonitor;
import dev.deltagate.problem.Problem;
import java.nio.file.Path;

/** Hears what a person who watches a run would want to know. */
public interface RunObserver {
  /** The state is locked, so its log may be written. */
  default void logTo(Path file) {}

  default void warning(Problem warning) {}

  default void notice(String message) {}

  /** A source's snapshot has come this far. */
  default void loading(String source, JobMonitor.Loading progress) {}

  /** A source or sink has failed, and the job will try again from its last checkpoint. */
  default void retrying(String reason) {}
}
