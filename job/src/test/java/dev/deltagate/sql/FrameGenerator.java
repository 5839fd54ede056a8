package dev.deltagate.sql;

import java.util.List;
import java.util.Random;

/** Writes random window frames that PostgreSQL accepts. */
final class FrameGenerator {
  private static final List<String> BOUNDS =
      List.of(
          "UNBOUNDED PRECEDING",
          "%s PRECEDING",
          "CURRENT ROW",
          "%s FOLLOWING",
          "UNBOUNDED FOLLOWING");
  private static final List<String> COUNTS = List.of("0", "1", "1", "2", "3", "20");
  private static final List<String> EXCLUSIONS =
      List.of("CURRENT ROW", "GROUP", "TIES", "NO OTHERS");

  private final Random random;

  FrameGenerator(Random random) {
    this.random = random;
  }

  String rows() {
    return frame("ROWS", COUNTS);
  }

  String groups() {
    return frame("GROUPS", COUNTS);
  }

  /** Without any offsets to choose from, each bound is unbounded or the current row. */
  String range(List<String> offsets) {
    return frame("RANGE", offsets);
  }

  /** Leaves out the one frame over which first_value, last_value and nth_value are refused. */
  static String forPicking(String frame) {
    return frame.matches("ROWS BETWEEN (\\d+ FOLLOWING.*|.* AND \\d+ PRECEDING.*)")
        ? frame.replace("TIES", "GROUP")
        : frame;
  }

  private String frame(String unit, List<String> offsets) {
    int start = offsets.isEmpty() ? 2 * random.nextInt(2) : random.nextInt(4);
    int earliestEnd = Math.max(1, start);
    int end =
        offsets.isEmpty()
            ? 2 + 2 * random.nextInt(2)
            : earliestEnd + random.nextInt(5 - earliestEnd);
    return unit
        + " BETWEEN "
        + bound(start, offsets)
        + " AND "
        + bound(end, offsets)
        + (random.nextInt(5) < 2 ? " EXCLUDE " + pick(EXCLUSIONS) : "");
  }

  private String bound(int kind, List<String> offsets) {
    return BOUNDS.get(kind).replace("%s", offsets.isEmpty() ? "" : pick(offsets));
  }

  private String pick(List<String> choices) {
    return choices.get(random.nextInt(choices.size()));
  }
}
