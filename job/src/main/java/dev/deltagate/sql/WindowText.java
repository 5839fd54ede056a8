package dev.deltagate.sql;

import dev.deltagate.plan.WindowCall;
import dev.deltagate.plan.WindowFrame;
import dev.deltagate.plan.WindowFunction;
import java.util.List;
import java.util.stream.Collectors;

/** Writes a window's calls for {@link Explain}, much as SQL does. */
final class WindowText {
  private WindowText() {}

  static String of(WindowCall call, List<String> input) {
    String arguments =
        call.arguments().isEmpty()
            ? "*"
            : call.arguments().stream().map(input::get).collect(Collectors.joining(", "));
    return function(call.function(), arguments)
        + (call.filter() < 0 ? "" : " FILTER " + input.get(call.filter()))
        + " "
        + frame(call.function().frame());
  }

  private static String function(WindowFunction function, String arguments) {
    if (function instanceof WindowFunction.Aggregate aggregate) {
      return aggregate.function() + "(" + arguments + ")";
    }
    long place = ((WindowFunction.Pick) function).place();
    return place > 1
        ? "nth_value(" + arguments + ", " + place + ")"
        : (place == 1 ? "first_value(" : "last_value(") + arguments + ")";
  }

  private static String frame(WindowFrame frame) {
    List<WindowFrame.Bound> bounds = List.of(frame.start(), frame.end());
    String unit =
        bounds.stream().anyMatch(WindowFrame.Rows.class::isInstance)
            ? "ROWS "
            : bounds.stream().anyMatch(b -> b instanceof WindowFrame.Groups g && g.offset() != 0)
                ? "GROUPS "
                : "RANGE ";
    return unit
        + bound(frame.start(), "UNBOUNDED PRECEDING")
        + " to "
        + bound(frame.end(), "UNBOUNDED FOLLOWING")
        + (frame.exclusion() == WindowFrame.Exclusion.NO_OTHERS
            ? ""
            : " EXCLUDE " + frame.exclusion().name().replace('_', ' '));
  }

  private static String bound(WindowFrame.Bound bound, String unbounded) {
    if (bound instanceof WindowFrame.Rows rows) {
      return offset(rows.offset());
    } else if (bound instanceof WindowFrame.Groups groups) {
      return offset(groups.offset());
    }
    return bound instanceof WindowFrame.Range range ? range.describe() : unbounded;
  }

  private static String offset(long offset) {
    return offset == 0
        ? "CURRENT ROW"
        : offset < 0 ? -offset + " PRECEDING" : offset + " FOLLOWING";
  }
}
