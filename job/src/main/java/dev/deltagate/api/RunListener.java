package dev.deltagate.api;

import dev.deltagate.problem.Problem;
import java.nio.file.Path;

/** Hears what a person who watches a run would want to know. Calls must return quickly. */
public interface RunListener {
  /** The run has taken its state; {@code log} is where the command line keeps its log. */
  default void starting(Path log) {}

  /** Where a query's answers could differ from PostgreSQL's. */
  default void warning(Problem warning) {}

  /** A line of news, such as the cursors from which the run resumes. */
  default void notice(String message) {}

  /** A source's snapshot has read this many rows of an estimated number, which may be 0. */
  default void snapshotProgress(String source, long rows, long estimatedRows, boolean done) {}
}
