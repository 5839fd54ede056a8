package dev.deltagate.engine.operator;

import dev.deltagate.engine.operator.PartitionReader.Span;
import dev.deltagate.model.value.Value;
import dev.deltagate.plan.SortColumn;
import dev.deltagate.plan.WindowFrame;
import java.util.List;

/**
 * Finds one end of each row's frame in a partition. A start is the place of the frame's first row,
 * and an end is the place after its last.
 */
final class FrameBound {
  private final WindowFrame.Bound bound;
  private final boolean isEnd;
  private final List<SortColumn> order;
  private final PartitionReader rows;

  /** The last answer, and the peers for which it holds. */
  private long known;

  private Span knownFor = Span.NONE;

  /** How far the rows of earlier days have taken the bound, for the rows of one day. */
  private long taken;

  private Span takenFor = Span.NONE;

  FrameBound(WindowFrame.Bound bound, boolean isEnd, List<SortColumn> order, PartitionReader rows) {
    this.bound = bound;
    this.isEnd = isEnd;
    this.order = order;
    this.rows = rows;
  }

  boolean isUnbounded() {
    return bound instanceof WindowFrame.Unbounded;
  }

  long at(long place) {
    if (isUnbounded()) {
      return isEnd ? rows.size() : 0;
    } else if (bound instanceof WindowFrame.Rows counted) {
      return Math.max(0, Math.min(rows.size(), place + counted.offset() + (isEnd ? 1 : 0)));
    } else if (!knownFor.contains(place)) {
      known =
          bound instanceof WindowFrame.Groups groups
              ? rows.groupStart(place, groups.offset() + (isEnd ? 1 : 0))
              : byDistance((WindowFrame.Range) bound, place);
      knownFor = rows.peers(place);
    }
    return known;
  }

  /** The lowest place that has a say in a row's bound, apart from the bound's own. */
  long lookBack(long place) {
    return bound instanceof WindowFrame.Range range
            && range.reorderedDays() > 0
            && key(place) != Value.NULL
        ? dayStart(range, place, -range.reorderedDays())
        : place;
  }

  /** NULL is at no distance from any other key, so its frame ends with its peers. */
  private long byDistance(WindowFrame.Range range, long place) {
    if (key(place) == Value.NULL) {
      return rows.groupStart(place, isEnd ? 1 : 0);
    }
    long own = search(range, place);
    return range.reorderedDays() == 0 ? own : Math.max(own, takenByEarlierDays(range, place));
  }

  private long search(WindowFrame.Range range, long place) {
    Value current = key(place);
    return rows.first(
        knownFor.size() == 0 ? place : known,
        other -> {
          Value key = key(other);
          return key == Value.NULL
              ? !order.get(0).nullsFirst()
              : direction() * range.compare(key, current) >= (isEnd ? 1 : 0);
        });
  }

  /** Keys of one day keep their order when they are moved, so each day's last row goes furthest. */
  private long takenByEarlierDays(WindowFrame.Range range, long place) {
    if (!takenFor.contains(place)) {
      taken = 0;
      for (int days = 0; days < range.reorderedDays(); days++) {
        long last = dayStart(range, place, -days) - 1;
        if (last >= 0 && key(last) != Value.NULL) {
          taken = Math.max(taken, search(range, last));
        }
      }
      takenFor = new Span(dayStart(range, place, 0), dayStart(range, place, 1));
    }
    return taken;
  }

  /** Where the rows begin that are at least so many days further on in the order than this one. */
  private long dayStart(WindowFrame.Range range, long place, int days) {
    long day = range.day(key(place));
    return rows.first(
        place,
        other -> {
          Value key = key(other);
          return key == Value.NULL
              ? !order.get(0).nullsFirst()
              : direction() * (range.day(key) - day) >= days;
        });
  }

  private int direction() {
    return order.get(0).descending() ? -1 : 1;
  }

  private Value key(long place) {
    return rows.row(place).get(order.get(0).column());
  }
}
