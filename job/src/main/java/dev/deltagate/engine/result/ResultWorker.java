package dev.deltagate.engine.result;

import static java.util.Objects.requireNonNull;

import dev.deltagate.engine.dataflow.CompiledQuery;
import dev.deltagate.engine.dataflow.Dataflow;
import dev.deltagate.engine.dataflow.Port;
import dev.deltagate.engine.dataflow.ResendRequest;
import dev.deltagate.engine.exchange.PageMerger;
import dev.deltagate.engine.exchange.Tick;
import dev.deltagate.engine.state.Buckets;
import dev.deltagate.engine.state.Store;
import dev.deltagate.model.cursor.Cursors;
import dev.deltagate.model.delta.Deltas;
import dev.deltagate.model.value.Row;
import dev.deltagate.savepoint.ResultSummary;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** One worker's share of the queries' results. */
public final class ResultWorker implements PageMerger.TickConsumer {
  /** Carries deltas to one of a query's sinks. */
  @FunctionalInterface
  public interface Transport {
    void send(int query, int sink, Deltas deltas);

    /** Whether no further tick should be closed before {@link #awaitRoom}. */
    default boolean isFull() {
      return false;
    }

    /** Called between ticks, when every batch has been sent whole. */
    default void awaitRoom() {}
  }

  private final @Nullable QueryResult[] byQuery;
  private final List<QueryResult> owned = new ArrayList<>();
  private final Transport transport;
  private @Nullable Tick closing;
  private boolean ended;

  /** {@code stored} names the queries that the state holds; those that are gone are freed. */
  public ResultWorker(
      Dataflow dataflow,
      ResendRequest resend,
      int worker,
      Store store,
      Collection<String> stored,
      Transport transport) {
    this.transport = transport;
    List<String> names = dataflow.queries().stream().map(CompiledQuery::name).toList();
    stored.stream()
        .filter(name -> !names.contains(name) && owns(dataflow, worker, name))
        .forEach(name -> QueryResult.free(store, name));
    byQuery = new QueryResult[names.size()];
    for (int i = 0; i < byQuery.length; i++) {
      int query = i;
      if (owns(dataflow, worker, names.get(i))) {
        QueryResult result =
            new QueryResult(
                dataflow, i, resend, store, (sink, deltas) -> transport.send(query, sink, deltas));
        byQuery[i] = result;
        owned.add(result);
      }
    }
  }

  public static boolean owns(Dataflow dataflow, int worker, String query) {
    return Buckets.owner(CompiledQuery.bucket(query), dataflow.workers(dataflow.resultLevel()))
        == worker;
  }

  @Override
  public void accept(int target, int port, int bucket, byte[] key, Row row, long weight) {
    if (port != Port.TICK) {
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
        result.publisher().close(tick);
      }
      ended |= tick.kind() == Tick.Kind.END;
      if (transport.isFull()) {
        send();
        transport.awaitRoom();
      }
    }
  }

  /** Notes that a sink of this query was not given some batches, up to these cursors. */
  public void markSkipped(int query, Cursors cursors) {
    requireNonNull(byQuery[query]).markSkipped(cursors);
  }

  /** Whether the last tick of a bounded run has been closed. */
  public boolean hasEnded() {
    return ended;
  }

  /** Sends the deltas of all finished ticks. */
  public void send() {
    for (QueryResult result : owned) {
      result.publisher().send();
    }
  }

  /** Has each sink compare what it holds with the result, as it must before a checkpoint. */
  public void checkSinks() {
    owned.forEach(result -> result.publisher().checkSinks());
    send();
  }

  public void reportProgress(long nowMillis) {
    owned.forEach(result -> result.publisher().reportProgress(nowMillis, false));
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
