package dev.deltagate.engine.sequence;

import dev.deltagate.engine.dataflow.ResendRequest;
import dev.deltagate.model.cursor.Cursors;
import java.io.Serializable;
import java.util.List;
import java.util.Map;

/**
 * What one run is to deliver.
 *
 * @param run names this run
 * @param until empty for an unbounded run
 * @param sinkPositions positions that sinks have stored, through which a replay must pass exactly
 * @param mayResync whether the user allows a resync in place of the writes of {@code mode: events}
 * @param mismatchHints for each source, the way out if a change does not fit its table
 */
public record RunWindow(
    String pipeline,
    List<String> sources,
    String run,
    Cursors startAfter,
    Cursors until,
    List<Cursors> sinkPositions,
    ResendRequest resend,
    boolean mayResync,
    Map<String, String> mismatchHints)
    implements Serializable {

  /** A window without a resend or a resync. */
  public RunWindow(
      String pipeline,
      List<String> sources,
      String run,
      Cursors startAfter,
      Cursors until,
      List<Cursors> sinkPositions) {
    this(
        pipeline,
        sources,
        run,
        startAfter,
        until,
        sinkPositions,
        ResendRequest.NONE,
        false,
        Map.of());
  }
}
