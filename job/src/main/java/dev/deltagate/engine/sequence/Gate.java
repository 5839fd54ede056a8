package dev.deltagate.engine.sequence;

import dev.deltagate.model.change.Change;
import dev.deltagate.model.cursor.Cursors;
import dev.deltagate.model.cursor.Lsn;
import dev.deltagate.problem.DeltagateException;
import java.util.ArrayList;
import java.util.List;

/**
 * Says which marks may be applied. The gate, and each position that a sink has stored, is a point
 * that the cursors must pass through exactly: no source goes beyond it until all have reached it.
 */
final class Gate {
  private final Cursors gate;
  private final List<String> sources;
  private final List<Cursors> points = new ArrayList<>();

  Gate(Cursors gate, RunWindow window) {
    this.gate = gate.only(window.sources());
    this.sources = window.sources();
    points.add(this.gate);
    // Nothing is sent before the gate, so a sink's position there need not be met exactly.
    window.sinkPositions().forEach(position -> points.add(position.only(sources).max(this.gate)));
  }

  Cursors cursors() {
    return gate;
  }

  boolean isOpen(Cursors cursors) {
    return cursors.reaches(gate);
  }

  /** Whether a source's mark lies before the gate, so that its changes are not sent. */
  boolean hides(Cursors cursors, String source, long cursor) {
    return !isOpen(cursors) && gate.has(source) && !Lsn.isAfter(cursor, gate.get(source));
  }

  /** Whether every source that may be applied by now has had its first snapshot. */
  boolean allLoaded(Cursors cursors) {
    for (String source : isOpen(cursors) ? sources : gate.sources()) {
      if (!cursors.has(source)) {
        return false;
      }
    }
    return true;
  }

  boolean admits(Cursors cursors, String source, Change.Mark mark) {
    if (!cursors.has(source)) {
      requireNoSnapshotPastGate(cursors, source, mark);
      return isOpen(cursors) || gate.has(source);
    }
    if (!allLoaded(cursors)) {
      return false;
    }
    for (Cursors point : points) {
      if (!cursors.reaches(point) && Lsn.isAfter(mark.cursor(), point.find(source).orElse(0))) {
        return false;
      }
    }
    return true;
  }

  /**
   * The cursors with this source moved up to the nearest point ahead of it. Its next mark, which
   * was not admitted, shows that it has nothing before that point.
   */
  Cursors approach(Cursors cursors, String source, Change.Mark mark) {
    if (!cursors.has(source) || !allLoaded(cursors)) {
      return cursors;
    }
    requireNoSnapshotPastGate(cursors, source, mark);
    long nearest = mark.cursor();
    for (Cursors point : points) {
      nearest = cursors.reaches(point) ? nearest : Lsn.min(nearest, point.find(source).orElse(0));
    }
    if (mark instanceof Change.Loaded && Lsn.isAfter(nearest, cursors.get(source))) {
      throw DeltagateException.refused(
          "source "
              + source
              + ": a sink already holds output up to "
              + Lsn.format(nearest)
              + ", which a resync from "
              + Lsn.format(cursors.get(source))
              + " would repeat",
          "resync from the latest state rather than from an older savepoint");
    }
    return cursors.with(source, Lsn.max(nearest, cursors.get(source)));
  }

  /** A cursor that falls, as after a restore of the source, must not shut the gate again. */
  void requireStillOpen(Cursors cursors, String source, long fallen) {
    if (Lsn.isAfter(gate.find(source).orElse(0), fallen)
        && !Lsn.isAfter(gate.get(source), cursors.get(source))) {
      throw DeltagateException.refused(
          "source "
              + source
              + ": start-after "
              + Lsn.format(gate.get(source))
              + " is of a history that the server has left",
          "remove start-after, and run the same command again");
    }
  }

  /**
   * A snapshot taken past the gate does not show which of its rows were written before the gate.
   */
  void requireNoSnapshotPastGate(Cursors cursors, String source, Change.Mark mark) {
    if (mark instanceof Change.Loaded
        && gate.has(source)
        && Lsn.isAfter(mark.cursor(), gate.get(source))
        && (!cursors.has(source) || Lsn.isAfter(gate.get(source), cursors.get(source)))) {
      throw DeltagateException.refused(
          "source "
              + source
              + ": its snapshot is at "
              + Lsn.format(mark.cursor())
              + ", past start-after "
              + Lsn.format(gate.get(source))
              + ", and the transactions between them cannot be read",
          cursors.has(source)
              ? "run with --start-after "
                  + source
                  + "="
                  + Lsn.format(cursors.get(source))
                  + " to get the whole difference from the state as one resync batch"
              : "drop the pipeline and run without start-after to begin with a snapshot");
    }
  }
}
