package dev.deltagate.net;

import static java.util.Objects.requireNonNull;

import dev.deltagate.delta.Deltas;
import dev.deltagate.flow.Dataflow;
import dev.deltagate.flow.Inbox;
import dev.deltagate.flow.Query;
import dev.deltagate.flow.Resend;
import dev.deltagate.flow.Tick;
import dev.deltagate.savepoint.ResultSummary;
import dev.deltagate.state.Buckets;
import dev.deltagate.state.Store;
import dev.deltagate.value.Row;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** One worker's share of the queries' results. */
public final class Results implements Inbox.Receiver {
  /** Carries deltas to one of a query's sinks. */
  @FunctionalInterface
  public interface Transport {
    void send(int query, int outlet, Deltas deltas);
  }

  private final @Nullable QueryResult[] byQuery;
  private final List<QueryResult> owned = new ArrayList<>();
  private @Nullable Tick closing;

  /** {@code stored} names the queries that the state holds; those that are gone are freed. */
  public Results(
      Dataflow dataflow,
      Resend resend,
      int worker,
      Store store,
      Collection<String> stored,
      Transport transport) {
    List<String> names = dataflow.queries().stream().map(Query::name).toList();
    stored.stream()
        .filter(name -> !names.contains(name) && owns(dataflow, worker, name))
        .forEach(name -> QueryResult.free(store, name));
    byQuery = new QueryResult[names.size()];
    for (int i = 0; i < byQuery.length; i++) {
      int query = i;
      if (owns(dataflow, worker, names.get(i))) {
        QueryResult result =
            new QueryResult(
                dataflow,
                i,
                resend,
                store,
                (outlet, deltas) -> transport.send(query, outlet, deltas));
        byQuery[i] = result;
        owned.add(result);
      }
    }
  }

  public static boolean owns(Dataflow dataflow, int worker, String query) {
    return Buckets.owner(Query.bucket(query), dataflow.workers(dataflow.resultLevel())) == worker;
  }

  @Override
  public void accept(int target, int port, int bucket, byte[] key, Row row, long weight) {
    if (port != Dataflow.TICK) {
      requireNonNull(byQuery[target]).accept(port, row, weight);
    } else if (!owned.isEmpty()) {
      closing = Tick.decode(row.bytes());
    }
  }

  @Override
  public void advance(long next) {
    Tick tick = closing;
    closing = null;
    if (tick != null) {
      for (QueryResult result : owned) {
        result.close(tick);
      }
    }
  }

  /** Sends the deltas of all finished ticks. */
  public void send() {
    for (QueryResult result : owned) {
      result.outlets.send();
    }
  }

  /** Has each sink compare what it holds with the result, as it must before a checkpoint. */
  public void checkSinks() {
    owned.forEach(QueryResult::checkSinks);
    send();
  }

  public void reportProgress(long nowMillis) {
    owned.forEach(result -> result.reportProgress(nowMillis, false));
    send();
  }

  public long queriesInError() {
    return owned.stream().filter(QueryResult::isInError).count();
  }

  /** Puts everything in the store. */
  public List<ResultSummary> save() {
    return owned.stream().map(QueryResult::save).toList();
  }
}
