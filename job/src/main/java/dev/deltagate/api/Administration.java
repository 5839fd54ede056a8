package dev.deltagate.api;

import dev.deltagate.model.cursor.Cursors;
import dev.deltagate.model.cursor.Lsn;
import dev.deltagate.problem.Problem;
import dev.deltagate.run.Maintenance;
import dev.deltagate.savepoint.Savepoint;
import dev.deltagate.savepoint.StateFolder;
import dev.deltagate.source.SourceSession;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** What can be asked of, or done to, a pipeline that need not be running. */
public final class Administration {
  private final Maintenance maintenance;

  /** Where a pipeline stands; {@code state} is its latest checkpoint, if it has one. */
  public record Status(
      boolean running, @Nullable SavepointInfo state, List<SourceStatus> sources) {}

  /**
   * Where a source stands.
   *
   * @param lagBytes how far the state is behind the end of the log, if both are known
   * @param heldBytes how much log the server keeps for the pipeline, if it could be asked
   * @param problem why it could not be asked
   */
  public record SourceStatus(
      String name,
      @Nullable Long lagBytes,
      @Nullable Long heldBytes,
      Map<String, String> facts,
      @Nullable String problem) {}

  Administration(Maintenance maintenance) {
    this.maintenance = maintenance;
  }

  /**
   * Tests the SQL, the servers' settings and privileges, the sinks and the state. Changes nothing.
   *
   * @return the warnings
   * @throws DeltagateException with every problem found
   */
  public List<Problem> check() {
    return maintenance.check();
  }

  /** Each query's operators, keys and state, and what is mirrored. */
  public String explain() {
    return maintenance.explain();
  }

  /** The cursors, gates, lag and log held. */
  public Status status() {
    Optional<Savepoint> latest = maintenance.state().latest();
    Cursors cursors = latest.map(savepoint -> savepoint.manifest().cursors()).orElse(Cursors.NONE);
    return new Status(
        maintenance.workspace().isInUse(),
        latest.map(SavepointInfo::of).orElse(null),
        maintenance.sources().stream().map(source -> status(source, cursors)).toList());
  }

  private static SourceStatus status(Maintenance.SourceStatus source, Cursors cursors) {
    String name = source.source();
    SourceSession.Status log = source.status();
    if (log == null) {
      return new SourceStatus(name, null, null, Map.of(), source.problems().get(0).message());
    }
    Long lag = cursors.has(name) ? Lsn.max(log.end(), cursors.get(name)) - cursors.get(name) : null;
    return new SourceStatus(name, lag, log.heldBytes(), log.facts(), null);
  }

  /** The savepoints in the state's folder, oldest first. */
  public List<SavepointInfo> savepoints() {
    return maintenance.state().listSavepoints().stream().map(SavepointInfo::of).toList();
  }

  /**
   * Has the run that is using the state, in any process on this machine, take a savepoint.
   *
   * @param folder where to put it; by default, with the state
   * @return its path
   */
  public String takeSavepoint(@Nullable String folder) throws InterruptedException {
    return maintenance
        .workspace()
        .requestSavepoint(folder == null ? "" : StateFolder.locate(folder).toString());
  }

  /** Removes the slots, publications and state that the pipeline made, and names each. */
  public List<String> drop() {
    return maintenance.drop();
  }
}
