package dev.deltagate.sink;

import dev.deltagate.model.delta.Cause;
import dev.deltagate.model.delta.Delta;
import dev.deltagate.model.delta.Position;
import dev.deltagate.model.delta.Stamp;
import dev.deltagate.problem.DeltagateException;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Lets a sink skip what it already has, and proves that it is a replay.
 *
 * <p>A delta at or before the sink's position should be one that the sink holds. It is not if the
 * source's history forked, the query was edited or the log was lost while the sink was ahead of the
 * state. So when the job passes the position, its result must have the checksum that the sink
 * stored, and the next batch must lead on from there. Otherwise the job is refused until a resend.
 */
public final class ReplayFilter {
  private final SinkQuery sinkQuery;
  private final String sink;
  private boolean takesSnapshots;
  private @Nullable Position position;

  public ReplayFilter(SinkQuery sinkQuery, String identity, Optional<Position> stored) {
    this.sinkQuery = sinkQuery;
    this.sink = sinkQuery.subject(identity);
    this.position = stored.orElse(null);
  }

  /** For a sink in which a second snapshot replaces the first, rather than repeat it. */
  public ReplayFilter takingSnapshots() {
    takesSnapshots = true;
    return this;
  }

  /** The position after the last batch or failure that was admitted whole. */
  public Optional<Position> position() {
    return Optional.ofNullable(position);
  }

  /** Whether the sink holds output that comes after this position. */
  public boolean hasPassed(Position at) {
    return position != null && position.isAfter(at);
  }

  /** Whether the sink must write this delta. It is asked once for each, in order. */
  public boolean admit(Delta delta) {
    Position at = delta.stamp().position();
    Position stored = position;
    if (delta instanceof Delta.Progress) {
      return stored == null
          || at.epoch() > stored.epoch()
          || at.cursors().reaches(stored.cursors().only(at.cursors().sources()));
    }
    if (stored != null && at.epoch() < stored.epoch()) {
      throw refusal("has had a resend since the state was saved");
    }
    if (delta instanceof Delta.Check) {
      if (stored != null && !stored.isAfter(at)) {
        requireSameResult(delta.stamp(), stored);
      }
      return false;
    }
    if (stored != null && !at.isAfter(stored)) {
      requireReplay(at, stored);
      return false;
    }
    if (stored != null && !leadsOn(delta, stored)) {
      return false;
    }
    if (delta.endsBatch()) {
      position = at;
    }
    return true;
  }

  private void requireReplay(Position at, Position stored) {
    if (!at.version().equals(stored.version())) {
      throw refusal(
          "is at "
              + stored.cursors()
              + " under another definition of the query, and the state is at "
              + at.cursors());
    }
    if (!stored.isAfter(at) && !at.checksum().agreesWith(stored.checksum())) {
      throw diverged(stored);
    }
  }

  /**
   * Refuses a delta that does not continue from the stored position. Returns false for a snapshot
   * of exactly what the sink holds, which a sink gets when its address is spelled another way.
   */
  private boolean leadsOn(Delta delta, Position stored) {
    Stamp stamp = delta.stamp();
    Position at = stamp.position();
    // A query that is in error reports that first, and resends once the error is gone.
    if (delta instanceof Delta.Part part
        ? part.cause() == Cause.RESEND
        : at.epoch() > stored.epoch()) {
      return true;
    }
    if (stamp.since().isEmpty()) {
      boolean held = stored.checksum().isKnown() && stored.checksum().equals(at.checksum());
      if (!held && !takesSnapshots) {
        throw refusal("holds output up to " + stored.cursors() + ", which a snapshot would repeat");
      }
      return !held;
    }
    if (at.epoch() == stored.epoch() && stored.cursors().isAnywhereAfter(stamp.since())) {
      throw refusal(
          "holds output up to "
              + stored.cursors()
              + ", and the batch at "
              + at.cursors()
              + " leads on from "
              + stamp.since());
    }
    requireSameResult(stamp, stored);
    return true;
  }

  /** A sink cannot hold a change that {@code start-after} or {@code skip-initial} kept from it. */
  private void requireSameResult(Stamp stamp, Position stored) {
    if (!stamp.before().agreesWith(stored.checksum())
        && !stamp.skipped().isAnywhereAfter(stored.cursors())) {
      throw diverged(stored);
    }
  }

  private DeltagateException diverged(Position stored) {
    return refusal(
        "holds output up to "
            + stored.cursors()
            + " that the state does not lead on from, as after a failover, a restore or a gap in the log");
  }

  /** Says that the sink does not fit the state, and how to go on. */
  public DeltagateException refusal(String why) {
    return DeltagateException.refused(sink + " " + why, sinkQuery.resendHint());
  }
}
