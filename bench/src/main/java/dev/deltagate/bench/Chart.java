package dev.deltagate.bench;

import java.util.List;
import java.util.stream.DoubleStream;

/** Draws backlog rates as an SVG bar chart. */
final class Chart {
  private static final int LEFT = 110;
  private static final int WIDTH = 440;
  private static final int ROW = 68;

  /** Changes a second on one workload. */
  record Bars(String workload, double deltagate, double flinkSql, double flinkSqlOnHeap) {}

  private Chart() {}

  static String draw(List<Bars> rows) {
    double most =
        rows.stream()
            .flatMapToDouble(
                row -> DoubleStream.of(row.deltagate, row.flinkSql, row.flinkSqlOnHeap))
            .filter(Double::isFinite)
            .max()
            .orElse(1);
    StringBuilder svg =
        new StringBuilder(
            "<svg xmlns='http://www.w3.org/2000/svg' width='760' height='"
                + (44 + ROW * rows.size())
                + "' font-family='sans-serif' font-size='13'>\n");
    svg.append(
        "<rect width='100%' height='100%' fill='white'/>\n<text x='10' y='22' font-weight='bold'>Backlog changes a second</text>\n");
    for (int i = 0; i < rows.size(); i++) {
      Bars bars = rows.get(i);
      int top = 38 + ROW * i;
      svg.append("<text x='10' y='" + (top + 34) + "'>" + bars.workload + "</text>\n");
      svg.append(bar(top, bars.deltagate, most, "#1b6ca8", "Deltagate"))
          .append(bar(top + 20, bars.flinkSql, most, "#b0b7bd", "Flink SQL, RocksDB"))
          .append(bar(top + 40, bars.flinkSqlOnHeap, most, "#7d868e", "Flink SQL, heap"));
    }
    return svg.append("</svg>\n").toString();
  }

  private static String bar(int top, double rate, double most, String colour, String name) {
    if (!Double.isFinite(rate)) {
      return "";
    }
    long width = Math.round(WIDTH * rate / most);
    return "<rect x='%d' y='%d' width='%d' height='18' fill='%s'/><text x='%d' y='%d'>%s %s</text>\n"
        .formatted(LEFT, top, width, colour, LEFT + width + 6, top + 14, name, Figures.round(rate));
  }
}
