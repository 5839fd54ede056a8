package dev.deltagate.engine.operator;

import dev.deltagate.engine.operator.PartitionReader.Span;
import dev.deltagate.plan.SortColumn;
import dev.deltagate.plan.WindowFrame;
import dev.deltagate.plan.WindowFrame.Exclusion;
import java.util.List;

/** Finds each row's frame in a partition, and the rows whose frames a change can reach. */
final class Frames {
  /** A margin that takes in all the rest of the partition. */
  private static final long ALL = Long.MAX_VALUE / 2;

  private final PartitionReader rows;
  private final FrameBound start;
  private final FrameBound end;
  private final Exclusion exclusion;

  Frames(WindowFrame frame, List<SortColumn> order, PartitionReader rows) {
    this.rows = rows;
    this.start = new FrameBound(frame.start(), false, order, rows);
    this.end = new FrameBound(frame.end(), true, order, rows);
    this.exclusion = frame.exclusion();
  }

  /**
   * A row's frame, as its parts in order. There is one part if nothing is excluded. Otherwise they
   * are the rows before the excluded ones, the row itself under EXCLUDE TIES, and the rows after.
   */
  List<Span> of(long place) {
    long from = start.at(place);
    Span frame = new Span(from, Math.max(from, end.at(place)));
    if (exclusion == Exclusion.NO_OTHERS) {
      return List.of(frame);
    }
    Span excluded = around(place);
    return List.of(
        within(frame, 0, excluded.from()),
        exclusion == Exclusion.TIES ? within(frame, place, place + 1) : Span.NONE,
        within(frame, excluded.until(), rows.size()));
  }

  /**
   * The rows that have a change between themselves and a bound of their frame, or next to that
   * stretch. An unbounded end does not count, but the margins widen each row's stretch.
   *
   * @param change the places of the changed row's copies; it is empty where a row has gone
   */
  Span reachedBy(Span change, long marginBefore, long marginAfter) {
    return new Span(
        rows.first(change.from(), place -> highest(place) + marginAfter >= change.from()),
        rows.first(change.until(), place -> lowest(place) - marginBefore > change.until()));
  }

  /** As above, with every row of a frame counting. */
  Span reachedBy(Span change) {
    return reachedBy(change, start.isUnbounded() ? ALL : 0, end.isUnbounded() ? ALL : 0);
  }

  /** As above, without the later rows that the change reaches only through a stored summary. */
  Span reachedApartFromSummaries(Span change) {
    return reachedBy(change, 0, end.isUnbounded() ? ALL : 0);
  }

  private long lowest(long place) {
    return Math.min(around(place).from(), Math.min(lowest(start, place), lowest(end, place)));
  }

  private static long lowest(FrameBound bound, long place) {
    return bound.isUnbounded() ? place : Math.min(bound.at(place), bound.lookBack(place));
  }

  private long highest(long place) {
    return Math.max(around(place).until(), Math.max(highest(start, place), highest(end, place)));
  }

  private static long highest(FrameBound bound, long place) {
    return bound.isUnbounded() ? place : bound.at(place);
  }

  /** The row, with its peers if they are excluded. */
  private Span around(long place) {
    return exclusion == Exclusion.GROUP || exclusion == Exclusion.TIES
        ? rows.peers(place)
        : new Span(place, place + 1);
  }

  private static Span within(Span frame, long from, long until) {
    return new Span(clamp(frame, from), clamp(frame, until));
  }

  private static long clamp(Span frame, long place) {
    return Math.max(frame.from(), Math.min(frame.until(), place));
  }
}
