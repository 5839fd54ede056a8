package dev.deltagate.run;

import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.deltagate.sink.SinkHealth;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * What a run last said of itself. It stays in the workspace after the run has ended.
 *
 * @param writtenMillis a live run writes it every second, even if nothing has changed
 * @param jobStartedMillis when the present job was submitted
 * @param restart why Flink last restarted the job, if it has
 * @param ending why the run ended; null while it is alive, and after a kill
 */
public record RunReport(
    Phase phase,
    long writtenMillis,
    long jobStartedMillis,
    SinkHealth.@Nullable Failure restart,
    List<Sink> sinks,
    @Nullable String ending) {
  private static final ObjectMapper JSON =
      new ObjectMapper().disable(DeserializationFeature.FAIL_ON_UNKNOWN_PROPERTIES);

  /** What the run is doing. */
  public enum Phase {
    STARTING,
    RUNNING,
    RELOADING,
    STOPPING,
    ENDED
  }

  /**
   * One sink.
   *
   * @param cursors it has taken everything up to these
   * @param writingSinceMillis when the write that is under way began, or 0
   * @param retrying whether its last attempt failed
   */
  public record Sink(
      String query,
      String identity,
      Map<String, String> cursors,
      long writingSinceMillis,
      SinkHealth.@Nullable Failure lastFailure,
      boolean retrying,
      long spooledBytes) {}

  /**
   * Empty if no run has written one. It is never synced, so a power cut may leave it unreadable.
   */
  static Optional<RunReport> read(Workspace workspace) {
    try {
      return Optional.of(JSON.readValue(workspace.report().toFile(), RunReport.class));
    } catch (IOException e) {
      return Optional.empty();
    }
  }

  void write(Workspace workspace) throws IOException {
    Workspace.publish(workspace.report(), JSON.writeValueAsBytes(this));
  }
}
