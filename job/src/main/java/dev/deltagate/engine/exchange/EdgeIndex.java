package dev.deltagate.engine.exchange;

import dev.deltagate.model.value.Row;
import dev.deltagate.model.value.Value;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.apache.commons.lang3.ArrayUtils;

/**
 * Finds the edges of a node that a row may pass. Many queries often differ only in a constant, as
 * in {@code WHERE tenant = 7}. Their edges are looked up by that column's value, so that a row
 * costs only the queries that it concerns.
 */
final class EdgeIndex {
  private static final EdgeRunner[] NONE = {};

  /** Fewer edges than this are simply all run. */
  private static final int LEAST_EDGES = 3;

  /** The edges that every row is run through. */
  final EdgeRunner[] unindexed;

  private final int column;
  private final Map<Value, EdgeRunner[]> byValue = new HashMap<>();

  EdgeIndex(List<EdgeRunner> edges) {
    Map<Integer, Integer> uses = new TreeMap<>();
    edges.forEach(
        edge -> edge.firstTest().ifPresent(test -> uses.merge(test.column(), 1, Integer::sum)));
    this.column =
        uses.entrySet().stream()
            .filter(use -> use.getValue() >= LEAST_EDGES)
            .max(Map.Entry.comparingByValue())
            .map(Map.Entry::getKey)
            .orElse(-1);
    List<EdgeRunner> others = new ArrayList<>();
    for (EdgeRunner edge : edges) {
      edge.firstTest()
          .filter(test -> test.column() == column)
          .ifPresentOrElse(
              test ->
                  test.values()
                      .forEach(
                          value ->
                              byValue.merge(value, new EdgeRunner[] {edge}, ArrayUtils::addAll)),
              () -> others.add(edge));
    }
    this.unindexed = others.toArray(NONE);
  }

  /** The other edges that this row must be run through. */
  EdgeRunner[] matching(Row row) {
    return column < 0 ? NONE : byValue.getOrDefault(row.get(column), NONE);
  }
}
