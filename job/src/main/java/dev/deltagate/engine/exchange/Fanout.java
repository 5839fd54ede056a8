package dev.deltagate.engine.exchange;

import dev.deltagate.engine.dataflow.Dataflow;
import dev.deltagate.engine.dataflow.Node;
import dev.deltagate.engine.dataflow.Port;
import dev.deltagate.engine.dataflow.RowLabels;
import dev.deltagate.engine.dataflow.RunningNodes;
import dev.deltagate.model.catalog.Column;
import dev.deltagate.model.value.Projection;
import dev.deltagate.model.value.Row;
import dev.deltagate.plan.Relation;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Sends a node's rows down each of its edges. A scan is given whole rows of the mirror, and passes
 * on only the columns that it reads.
 */
public final class Fanout implements RowOutput {
  private final List<EdgeRunner> runners = new ArrayList<>();
  private final EdgeIndex edges;
  private final @Nullable Projection scanned;
  private final ErrorPorts errors;
  private final List<WriteForwarder> forwarders = new ArrayList<>();
  private final RowLabels outputLabels;
  private final RowLabels failureLabels;

  /** {@code served} says which queries already have the rows that will be emitted. */
  private Fanout(Dataflow dataflow, Node node, PageSender pages, Predicate<Integer> served) {
    this.scanned =
        node.relation() instanceof Relation.Scan scan
            ? new Projection(scan.columns().stream().map(Column::position).toList())
            : null;
    this.errors = new ErrorPorts(dataflow, node.queries(), served, pages);
    this.outputLabels = RowLabels.ofOutput(node.relation());
    this.failureLabels = RowLabels.ofFailure(node.relation());
    for (Node.Edge edge : node.edges()) {
      List<Integer> queries = dataflow.queries(edge);
      if (queries.stream().allMatch(served)) {
        continue;
      }
      // An edge that some served query shares has carried its rows, and is run only for errors.
      Partitioner.RowSender sender =
          queries.stream().anyMatch(served) ? Partitioner.RowSender.DISCARD : pages;
      EdgeRunner runner =
          new EdgeRunner(
              edge.steps(),
              Partitioner.end(dataflow, edge, sender),
              new ErrorPorts(dataflow, queries, served, pages),
              outputLabels,
              dataflow.queries().get(queries.get(0)).skipsErrors());
      runners.add(runner);
      if (edge.toResult() && dataflow.queries().get(edge.target()).everyWrite()) {
        forwarders.add(
            new WriteForwarder(
                runner, Partitioner.result(dataflow, edge.target(), Port.WRITE, pages)));
      }
    }
    this.edges = new EdgeIndex(runners);
  }

  public static Fanout of(Dataflow dataflow, Node node, PageSender pages) {
    return new Fanout(dataflow, node, pages, query -> false);
  }

  /**
   * For replaying a node's output so far to the queries that an edit added. Rows go down the edges
   * that have not carried them, and errors to the queries that have not had them.
   */
  public static Fanout toNewQueries(
      Dataflow dataflow, Node node, PageSender pages, RunningNodes runningNodes) {
    return new Fanout(dataflow, node, pages, query -> runningNodes.serves(node, query));
  }

  @Override
  public void emit(Row whole, long weight) {
    Row row = narrow(whole);
    if (isOversized(row)) {
      runners.forEach(edge -> edge.failOversized(whole, row, weight));
    } else {
      emit(edges.unindexed, whole, row, weight);
      emit(edges.matching(row), whole, row, weight);
    }
  }

  private static void emit(EdgeRunner[] edges, Row whole, Row row, long weight) {
    for (EdgeRunner edge : edges) {
      edge.run(whole, row, weight);
      edge.flush();
    }
  }

  /** The new row goes first, so that an outer join's other side does not lose its last match. */
  @Override
  public void replace(Row before, Row after) {
    Row added = narrow(after);
    Row removed = narrow(before);
    if (added.equals(removed) && outputLabels.sameIdentity(before, after)) {
      return;
    }
    if (isOversized(added) || isOversized(removed)) {
      emit(after, 1);
      emit(before, -1);
      return;
    }
    replace(edges.unindexed, before, removed, after, added);
    EdgeRunner[] entered = edges.matching(added);
    EdgeRunner[] left = edges.matching(removed);
    if (Arrays.equals(entered, left)) {
      replace(entered, before, removed, after, added);
    } else {
      emit(entered, after, added, 1);
      emit(left, before, removed, -1);
    }
  }

  private static void replace(EdgeRunner[] edges, Row before, Row removed, Row after, Row added) {
    for (EdgeRunner edge : edges) {
      edge.run(after, added, 1);
      edge.run(before, removed, -1);
      edge.flush();
    }
  }

  @Override
  public void fail(String message, Row row, long weight) {
    errors.add(message, failureLabels.describe(row), weight);
  }

  @Override
  public void abort(String message, long weight) {
    errors.addFatal(message, weight);
  }

  /** Sends a table's write to each query with {@code mode: events}. */
  public void forwardWrite(@Nullable Row before, @Nullable Row after) {
    Row removed = readable(before);
    Row added = readable(after);
    for (int i = 0; i < forwarders.size(); i++) {
      forwarders.get(i).forward(removed, added);
    }
  }

  private @Nullable Row readable(@Nullable Row whole) {
    Row row = whole == null ? null : narrow(whole);
    return row == null || isOversized(row) ? null : row;
  }

  private boolean isOversized(Row row) {
    return scanned != null && row.hasOversizedColumn();
  }

  public boolean forwardsWrites() {
    return !forwarders.isEmpty();
  }

  private Row narrow(Row whole) {
    return scanned == null ? whole : scanned.apply(whole);
  }
}
