package dev.deltagate.serve.http;

import dev.deltagate.model.value.DataException;
import dev.deltagate.serve.copy.CopyView;
import dev.deltagate.serve.copy.LogScan;
import dev.deltagate.serve.copy.RowFilter;
import dev.deltagate.serve.copy.StreamPosition;
import org.jspecify.annotations.Nullable;

/** A reader's place in a query's log, which is checked anew against each job that it meets. */
public final class LogFollower {

  /** Whether the reader can go on. */
  public enum Footing {
    SOUND,
    /** The job has yet to replay up to the position. */
    REPLAYING,
    LOST
  }

  private final LogScan scan;
  private @Nullable CopyView checkedIn;

  public LogFollower(StreamPosition after) {
    this.scan = new LogScan(after);
  }

  public StreamPosition position() {
    return scan.position();
  }

  public boolean isInBatch() {
    return scan.isInBatch();
  }

  public Footing footing(Site site, CopyView view) {
    if (checkedIn != null && checkedIn.isOfSameCopy(view)) {
      return position().batch() >= view.head().log().first().batch() ? Footing.SOUND : Footing.LOST;
    }
    CopyView.Standing standing = view.locate(position());
    if (standing == CopyView.Standing.KEPT && !scan.isInBatch()) {
      checkedIn = view;
      return Footing.SOUND;
    }
    return standing == CopyView.Standing.AHEAD && !scan.isInBatch() && !site.hasCaughtUp(view)
        ? Footing.REPLAYING
        : Footing.LOST;
  }

  /** Returns whether it has come to {@code until}. */
  public boolean read(
      CopyView view, RowFilter filter, StreamPosition until, LogScan.Visitor visitor) {
    try {
      return scan.read(view, filter, until, visitor);
    } catch (DataException e) {
      throw lost();
    }
  }

  static HttpError lost() {
    return HttpError.gone(
        "the position is older than serve.keep or serve.keep-size, or is not in this query's history",
        "read the rows again, or connect without a position");
  }
}
