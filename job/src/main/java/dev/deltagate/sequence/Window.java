package dev.deltagate.sequence;

import dev.deltagate.cursor.Cursors;
import dev.deltagate.flow.Resend;
import java.io.Serializable;
import java.util.List;

/**
 * What one run is to deliver.
 *
 * @param run names this run
 * @param until empty for an unbounded run
 * @param waypoints positions that sinks have stored, through which a replay must pass exactly
 */
public record Window(
    String pipeline,
    List<String> sources,
    String run,
    Cursors startAfter,
    Cursors until,
    List<Cursors> waypoints,
    Resend resend)
    implements Serializable {

  /** A window without a resend. */
  public Window(
      String pipeline,
      List<String> sources,
      String run,
      Cursors startAfter,
      Cursors until,
      List<Cursors> waypoints) {
    this(pipeline, sources, run, startAfter, until, waypoints, Resend.NONE);
  }
}
