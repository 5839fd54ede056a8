package dev.deltagate.engine;

import dev.deltagate.model.value.Row;
import dev.deltagate.model.value.Value;
import dev.deltagate.plan.AggregateCall;
import dev.deltagate.plan.Relation;
import dev.deltagate.plan.SortColumn;
import dev.deltagate.plan.WindowCall;
import dev.deltagate.plan.WindowFrame;
import dev.deltagate.plan.WindowFunction;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.stream.IntStream;

/** The window's naive twin: asks of every pair of rows whether one is in the other's frame. */
final class RecomputeWindow {
  private final Relation.Window window;
  private final List<Row> sorted;
  private final int[] groups;

  RecomputeWindow(Relation.Window window, List<Row> partition) {
    this.window = window;
    Comparator<Row> order = Recompute.order(window.order(), window.input().types());
    Comparator<Row> peers =
        Recompute.order(window.order().subList(0, window.peerColumns()), window.input().types());
    sorted =
        partition.stream()
            .sorted(order.thenComparing(Row::bytes, Arrays::compareUnsigned))
            .toList();
    groups = new int[sorted.size()];
    for (int i = 1; i < groups.length; i++) {
      groups[i] = groups[i - 1] + (peers.compare(sorted.get(i - 1), sorted.get(i)) == 0 ? 0 : 1);
    }
  }

  List<Row> rows() {
    return IntStream.range(0, sorted.size())
        .mapToObj(
            i ->
                sorted
                    .get(i)
                    .concat(Row.of(window.calls().stream().map(call -> call(call, i)).toList())))
        .toList();
  }

  private Value call(WindowCall call, int current) {
    List<Row> frame =
        IntStream.range(0, sorted.size())
            .filter(other -> isInFrame(call.function().frame(), other, current))
            .mapToObj(sorted::get)
            .toList();
    if (call.function() instanceof WindowFunction.Aggregate aggregate) {
      return Recompute.call(
          new AggregateCall(
              aggregate.function(), call.arguments(), false, call.filter(), List.of()),
          window.input().types(),
          frame);
    }
    long place = ((WindowFunction.Pick) call.function()).place();
    long index = place == WindowFunction.Pick.LAST ? frame.size() - 1 : place - 1;
    return index < 0 || index >= frame.size()
        ? Value.NULL
        : frame.get((int) index).get(call.arguments().get(0));
  }

  private boolean isInFrame(WindowFrame frame, int other, int current) {
    boolean excluded =
        switch (frame.exclusion()) {
          case NO_OTHERS -> false;
          case CURRENT_ROW -> other == current;
          case GROUP -> groups[other] == groups[current];
          case TIES -> groups[other] == groups[current] && other != current;
        };
    return !excluded
        && side(frame.start(), other, current) >= 0
        && side(frame.end(), other, current) <= 0;
  }

  /** Negative if the other row is before the current row's bound, and positive if it is after. */
  private long side(WindowFrame.Bound bound, int other, int current) {
    if (bound instanceof WindowFrame.Rows rows) {
      return other - (current + rows.offset());
    } else if (bound instanceof WindowFrame.Groups counted) {
      return groups[other] - (groups[current] + counted.offset());
    } else if (bound instanceof WindowFrame.Range range) {
      SortColumn key = window.order().get(0);
      Value value = sorted.get(other).get(key.column());
      Value base = sorted.get(current).get(key.column());
      return value == Value.NULL || base == Value.NULL
          ? Integer.compare(groups[other], groups[current])
          : key.descending() ? -range.compare(value, base) : range.compare(value, base);
    }
    return 0;
  }
}
