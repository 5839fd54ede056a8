package dev.deltagate.flow;

import static java.util.Objects.requireNonNull;

import dev.deltagate.catalog.Column;
import dev.deltagate.delta.Event;
import dev.deltagate.operator.Operator;
import dev.deltagate.plan.Relation;
import dev.deltagate.value.ByteWriter;
import dev.deltagate.value.DataException;
import dev.deltagate.value.Projection;
import dev.deltagate.value.Row;
import dev.deltagate.value.Value;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Sends a node's rows down each of its edges. A scan is given whole rows of the mirror. What an
 * edge cannot compute becomes an error row of the same weight, so that a retraction cancels it.
 */
public final class Fanout implements Operator.Output {
  private final Route[] routes;
  private final @Nullable Projection scanned;
  private final Steps.Next errors;
  private final Steps.Next writes;
  private final RowLabels outputLabels;
  private final RowLabels failureLabels;

  /** One edge. It holds back a row, so that a change which its steps hide is never sent. */
  private final class Route {
    final Steps.Next steps;
    final Steps.Next end;
    @Nullable Row held;
    long heldWeight;

    Route(List<Relation.Unary> steps, Steps.Next end) {
      this.steps = Steps.compile(steps, this::hold);
      this.end = end;
    }

    void run(Row whole, Row row, long weight) {
      try {
        steps.accept(row, weight);
      } catch (DataException e) {
        error(String.valueOf(e.getMessage()), outputLabels.describe(whole), weight);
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
          error(String.valueOf(e.getMessage()), "", heldWeight);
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

  public Fanout(Dataflow dataflow, Node node, Outbox outbox) {
    this.scanned =
        node.relation() instanceof Relation.Scan scan
            ? new Projection(scan.columns().stream().map(Column::position).toList())
            : null;
    this.errors = Inlets.result(dataflow, node.query(), Dataflow.ERROR, outbox);
    this.writes = Inlets.result(dataflow, node.query(), Dataflow.WRITE, outbox);
    this.outputLabels = RowLabels.ofOutput(node.relation());
    this.failureLabels = RowLabels.ofFailure(node.relation());
    this.routes = new Route[node.edges().size()];
    for (int i = 0; i < routes.length; i++) {
      Node.Edge edge = node.edges().get(i);
      Steps.Next end =
          edge.target() == Node.Edge.RESULT
              ? Inlets.result(dataflow, node.query(), Dataflow.ROW, outbox)
              : Inlets.node(dataflow, edge.target(), edge.port(), outbox);
      routes[i] = new Route(edge.steps(), end);
    }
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
    error(message, failureLabels.describe(row), weight);
  }

  /** For a query that emits every write: sends this one as the query sees it. */
  public void recordWrite(@Nullable Row before, @Nullable Row after) {
    Row removed = routes[0].preview(before);
    Row added = routes[0].preview(after);
    if (removed != null || added != null) {
      Event event =
          added == null
              ? Event.exit(requireNonNull(removed))
              : removed == null ? Event.enter(added) : Event.update(removed, added);
      ByteWriter out = new ByteWriter();
      event.write(out);
      writes.accept(Row.wrap(out.toArray()), 1);
    }
  }

  private Row narrow(Row whole) {
    return scanned == null ? whole : scanned.apply(whole);
  }

  private void error(String message, String row, long weight) {
    errors.accept(Row.of(Value.of(message), Value.of(row)), weight);
  }
}
