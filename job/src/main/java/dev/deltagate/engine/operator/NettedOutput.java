package dev.deltagate.engine.operator;

import dev.deltagate.engine.dataflow.Node;
import dev.deltagate.engine.exchange.RowOutput;
import dev.deltagate.model.catalog.TableName;
import dev.deltagate.model.value.Row;
import dev.deltagate.plan.Relation;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;

/**
 * Holds back a join's rows until the tick ends, so that those that come and go within it cancel.
 *
 * <p>When one write reaches both sides of a join, the join passes through pairs of an old and a new
 * row. Each further join of that kind multiplies them, so that a few layers of views would turn one
 * update into millions of rows.
 */
final class NettedOutput implements RowOutput {
  private static final int MOST_BYTES = 1 << 20;

  private final RowOutput output;
  private final Map<Row, Long> weights = new LinkedHashMap<>();
  private long bytes;

  NettedOutput(RowOutput output) {
    this.output = output;
  }

  /** Whether the node joins a table to itself, and its rows go on to another operator. */
  static boolean pays(Node node) {
    Relation.Join join = (Relation.Join) node.relation();
    return node.loop() < 0
        && !node.edges().stream().allMatch(Node.Edge::toResult)
        && !Collections.disjoint(tables(join.left()), tables(join.right()));
  }

  private static Set<TableName> tables(Relation relation) {
    return relation.descendants().stream()
        .filter(Relation.Scan.class::isInstance)
        .map(scan -> ((Relation.Scan) scan).table().name())
        .collect(Collectors.toSet());
  }

  @Override
  public void emit(Row row, long weight) {
    weights.merge(row, weight, Long::sum);
    bytes += row.bytes().length + 64;
    if (bytes > MOST_BYTES) {
      flush();
    }
  }

  @Override
  public void fail(String message, Row row, long weight) {
    output.fail(message, row, weight);
  }

  @Override
  public void abort(String message, long weight) {
    output.abort(message, weight);
  }

  /** New rows go first, so that an outer join's other side does not lose its last match. */
  void flush() {
    weights.forEach(
        (row, weight) -> {
          if (weight > 0) {
            output.emit(row, weight);
          }
        });
    weights.forEach(
        (row, weight) -> {
          if (weight < 0) {
            output.emit(row, weight);
          }
        });
    weights.clear();
    bytes = 0;
  }
}
