package dev.deltagate.engine.exchange;

import static java.util.Objects.requireNonNull;

import dev.deltagate.engine.dataflow.Dataflow;
import dev.deltagate.engine.dataflow.Node;
import dev.deltagate.engine.dataflow.Port;
import dev.deltagate.engine.dataflow.RowLabels;
import dev.deltagate.engine.dataflow.RunningNodes;
import dev.deltagate.model.catalog.Column;
import dev.deltagate.model.codec.ByteWriter;
import dev.deltagate.model.delta.Event;
import dev.deltagate.model.value.DataException;
import dev.deltagate.model.value.Projection;
import dev.deltagate.model.value.Row;
import dev.deltagate.model.value.Value;
import dev.deltagate.plan.Relation;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Sends a node's rows down each of its edges. A scan is given whole rows of the mirror. What an
 * edge cannot compute becomes an error row of the same weight, so that a retraction cancels it.
 */
public final class Fanout implements RowOutput {
  private final Route[] routes;
  private final @Nullable Projection scanned;
  private final Errors failures;
  private final List<Recorder> recorders = new ArrayList<>();
  private final RowLabels outputLabels;
  private final RowLabels failureLabels;

  /** The error ports of some queries. */
  private record Errors(List<EdgeSteps.RowConsumer> ports) {
    void add(String message, String row, long weight) {
      Row error = Row.of(Value.of(message), Value.of(row));
      ports.forEach(port -> port.accept(error, weight));
    }
  }

  /** The edge to a query that emits every write, and the port for them. */
  private record Recorder(Route route, EdgeSteps.RowConsumer writes) {}

  /** One edge. It holds back a row, so that a change which its steps hide is never sent. */
  private final class Route {
    final EdgeSteps.RowConsumer steps;
    final EdgeSteps.RowConsumer end;
    final Errors errors;
    @Nullable Row held;
    long heldWeight;

    Route(List<Relation.Unary> steps, EdgeSteps.RowConsumer end, Errors errors) {
      this.steps = EdgeSteps.compile(steps, this::hold);
      this.end = end;
      this.errors = errors;
    }

    void run(Row whole, Row row, long weight) {
      try {
        steps.accept(row, weight);
      } catch (DataException e) {
        errors.add(String.valueOf(e.getMessage()), outputLabels.describe(whole), weight);
      }
    }

    private void hold(Row row, long weight) {
      if (weight == -heldWeight && row.equals(held)) {
        held = null;
      } else {
        release();
        held = row;
        heldWeight = weight;
      }
    }

    void release() {
      Row row = held;
      held = null;
      if (row != null) {
        try {
          end.accept(row, heldWeight);
        } catch (DataException e) {
          errors.add(String.valueOf(e.getMessage()), "", heldWeight);
        }
      }
    }

    /** What the steps make of one row, without sending it. */
    @Nullable Row preview(@Nullable Row whole) {
      try {
        if (whole != null) {
          steps.accept(narrow(whole), 1);
        }
        return held;
      } catch (DataException e) {
        return null;
      } finally {
        held = null;
      }
    }
  }

  private Fanout(Dataflow dataflow, Node node, PageSender pages, Predicate<Integer> served) {
    this.scanned =
        node.relation() instanceof Relation.Scan scan
            ? new Projection(scan.columns().stream().map(Column::position).toList())
            : null;
    Function<List<Integer>, Errors> errors =
        queries ->
            new Errors(
                queries.stream()
                    .filter(served.negate())
                    .map(query -> Partitioner.result(dataflow, query, Port.ERROR, pages))
                    .toList());
    this.failures = errors.apply(node.queries());
    this.outputLabels = RowLabels.ofOutput(node.relation());
    this.failureLabels = RowLabels.ofFailure(node.relation());
    List<Route> routes = new ArrayList<>();
    for (Node.Edge edge : node.edges()) {
      List<Integer> queries = dataflow.queries(edge);
      if (queries.stream().allMatch(served)) {
        continue;
      }
      Partitioner.RowSender sender =
          queries.stream().anyMatch(served) ? Partitioner.RowSender.DISCARD : pages;
      Route route =
          new Route(edge.steps(), Partitioner.end(dataflow, edge, sender), errors.apply(queries));
      routes.add(route);
      if (edge.toResult() && dataflow.queries().get(edge.target()).everyWrite()) {
        recorders.add(
            new Recorder(route, Partitioner.result(dataflow, edge.target(), Port.WRITE, pages)));
      }
    }
    this.routes = routes.toArray(Route[]::new);
  }

  public static Fanout of(Dataflow dataflow, Node node, PageSender pages) {
    return new Fanout(dataflow, node, pages, query -> false);
  }

  /**
   * For a node's output so far. Rows go down the edges that have not carried them, and errors to
   * the queries that have not had them.
   */
  public static Fanout toNewQueries(
      Dataflow dataflow, Node node, PageSender pages, RunningNodes runningNodes) {
    return new Fanout(dataflow, node, pages, query -> runningNodes.serves(node, query));
  }

  @Override
  public void emit(Row whole, long weight) {
    Row row = narrow(whole);
    for (Route route : routes) {
      route.run(whole, row, weight);
      route.release();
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
    for (Route route : routes) {
      route.run(after, added, 1);
      route.run(before, removed, -1);
      route.release();
    }
  }

  @Override
  public void fail(String message, Row row, long weight) {
    failures.add(message, failureLabels.describe(row), weight);
  }

  /** Sends a write to each query that emits every one, as that query sees it. */
  public void recordWrite(@Nullable Row before, @Nullable Row after) {
    for (int i = 0; i < recorders.size(); i++) {
      Row removed = recorders.get(i).route.preview(before);
      Row added = recorders.get(i).route.preview(after);
      if (removed != null || added != null) {
        Event event =
            added == null
                ? Event.exit(requireNonNull(removed))
                : removed == null ? Event.enter(added) : Event.update(removed, added);
        ByteWriter out = new ByteWriter();
        event.write(out);
        recorders.get(i).writes.accept(Row.wrap(out.toArray()), 1);
      }
    }
  }

  public boolean recordsWrites() {
    return !recorders.isEmpty();
  }

  private Row narrow(Row whole) {
    return scanned == null ? whole : scanned.apply(whole);
  }
}
