package dev.deltagate.bench;

import java.math.BigDecimal;
import java.math.MathContext;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.StringJoiner;

/** Measurements by workload and contender, reported as median and range. */
final class Figures {
  private final Map<String, Series> series = new LinkedHashMap<>();

  /** One contender's measurements on one workload. */
  static final class Series {
    private final String name;
    private final Map<String, List<Double>> values = new LinkedHashMap<>();

    private Series(String name) {
      this.name = name;
    }

    void add(String measure, double value) {
      values.computeIfAbsent(measure, unused -> new ArrayList<>()).add(value);
      System.err.printf(Locale.ROOT, "%s: %s = %s%n", name, measure, round(value));
    }

    /** Not a number if no run counted. */
    double median(String measure) {
      return values.containsKey(measure) ? quantile(values.get(measure), 0.5) : Double.NaN;
    }
  }

  Series of(String workload, String contender) {
    return series.computeIfAbsent(workload + " | " + contender, Series::new);
  }

  static double quantile(List<Double> values, double fraction) {
    List<Double> sorted = values.stream().sorted().toList();
    double place = fraction * (sorted.size() - 1);
    double below = sorted.get((int) Math.floor(place));
    return below + (sorted.get((int) Math.ceil(place)) - below) * (place - Math.floor(place));
  }

  static String round(double value) {
    return Double.isFinite(value)
        ? BigDecimal.valueOf(value).round(new MathContext(3)).stripTrailingZeros().toPlainString()
        : "null";
  }

  /** A Markdown table of everything. */
  String table() {
    StringJoiner table =
        new StringJoiner("\n")
            .add("| workload | contender | measure | median | range | runs |")
            .add("| --- | --- | --- | --- | --- | --- |");
    series.forEach(
        (name, measures) ->
            measures.values.forEach(
                (measure, values) ->
                    table.add(
                        "| %s | %s | %s | %s to %s | %d |"
                            .formatted(
                                name,
                                measure,
                                round(quantile(values, 0.5)),
                                round(quantile(values, 0)),
                                round(quantile(values, 1)),
                                values.size()))));
    return table.toString();
  }
}
