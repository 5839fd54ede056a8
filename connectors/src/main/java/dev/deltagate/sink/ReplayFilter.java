package dev.deltagate.sink;

import dev.deltagate.delta.Delta;
import dev.deltagate.delta.Position;
import dev.deltagate.delta.Stamp;
import dev.deltagate.problem.DeltagateException;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Lets a sink that stores its position skip what it already has. Replays are identical, so a delta
 * at or before the position is one that the sink holds. A later one must lead on from a point that
 * the sink has not passed; otherwise it would repeat changes, and the job is refused.
 */
public final class ReplayFilter {
  private final String sink;
  private @Nullable Position position;

  public ReplayFilter(Feed feed, String identity, Optional<Position> stored) {
    this.sink = "query " + feed.query() + ", sink " + identity;
    this.position = stored.orElse(null);
  }

  /** The position after the last batch or failure that was admitted whole. */
  public Optional<Position> position() {
    return Optional.ofNullable(position);
  }

  /** Whether the sink must write this delta. It is asked once for each, in order. */
  public boolean admit(Delta delta) {
    Stamp stamp = delta.stamp();
    Position stored = position;
    if (delta instanceof Delta.Progress) {
      return stored == null
          || stamp
              .position()
              .cursors()
              .reaches(stored.cursors().only(stamp.position().cursors().sources()));
    }
    if (stored != null) {
      if (!stamp.position().isAfter(stored)) {
        requireSameVersion(stamp, stored);
        return false;
      }
      requireContinuation(stamp, stored);
    }
    if (!(delta instanceof Delta.Part part) || part.last()) {
      position = stamp.position();
    }
    return true;
  }

  private void requireSameVersion(Stamp stamp, Position stored) {
    if (!stamp.position().version().equals(stored.version())) {
      throw DeltagateException.refused(
          sink
              + " is at "
              + stored.cursors()
              + " under another definition of the query, and the state is at "
              + stamp.position().cursors(),
          "run the query as the sink last saw it until the state has caught up, stop, and edit it then");
    }
  }

  private void requireContinuation(Stamp stamp, Position stored) {
    if (stamp.since().isEmpty() || stored.cursors().isAnywhereAfter(stamp.since())) {
      throw DeltagateException.refused(
          sink
              + " already holds output up to "
              + stored.cursors()
              + ", which the batch at "
              + stamp.position().cursors()
              + " would repeat",
          "restore the state that wrote it, run with --start-after that position, or empty the sink");
    }
  }
}
