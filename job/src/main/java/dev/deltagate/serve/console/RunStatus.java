package dev.deltagate.serve.console;

import dev.deltagate.problem.Problem;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * What only an embedded run knows of itself.
 *
 * @param loading the snapshots under way, by source
 */
public record RunStatus(
    String phase, List<Problem> problems, List<SinkState> sinks, Map<String, Loading> loading) {
  /** For a job on a cluster. */
  public static final RunStatus UNKNOWN = new RunStatus("", List.of(), List.of(), Map.of());

  /** How far a snapshot is. */
  public record Loading(long rows, long estimatedRows) {}

  /** One sink, which has taken everything up to its cursors. */
  public record SinkState(
      String query,
      String identity,
      Map<String, String> cursors,
      long spooledBytes,
      boolean failing,
      @Nullable String lastError,
      long lastErrorMillis) {}
}
