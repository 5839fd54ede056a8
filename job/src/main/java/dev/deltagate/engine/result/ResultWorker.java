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
import java.util.BitSet;
import java.util.Collection;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** One worker's share of the queries' results. */
public final class ResultWorker implements PageMerger.TickConsumer {
  /** Each result bounds what it holds on the heap. This bounds what hundreds hold together. */
  private static final long MOST_OPEN_BYTES = 8 << 20;

  private static final int ROW_BYTES = 150;

  /** Carries deltas to one of a query's sinks. */
  @FunctionalInterface
  public interface Transport {
    void send(int query, int sink, Deltas deltas);

    /** Whether the query has a served copy. */
    default boolean serves(int query) {
      return false;
    }

    default void send(CopyFeed feed) {}

    /** Whether no further tick should be closed before {@link #awaitRoom}. */
    default boolean isFull() {
      return false;
    }

    /** Called between ticks, when every batch has been sent whole. */
    default void awaitRoom() {}
  }

  private final @Nullable QueryResult[] byQuery;
  private final BitSet owned = new BitSet();
  private final Transport transport;
  private final @Nullable CopyFeedBuffer served;
  private long servedTicks;
  private @Nullable Tick closing;

  /**
   * The results that are told of every tick. The others are told only of the last one that they
   * missed, when they are next needed, so a tick costs only the queries that it concerns.
   */
  private final BitSet awake = new BitSet();

  private final BitSet unsent = new BitSet();
  private @Nullable Tick closed;
  private long ticks;

  /** For each result, the count of ticks when it was last told of one. */
  private final long[] seen;

  private long openBytes;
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
    served =
        IntStream.range(0, names.size())
                .anyMatch(
                    query -> transport.serves(query) && owns(dataflow, worker, names.get(query)))
            ? new CopyFeedBuffer(worker, transport::send)
            : null;
    byQuery = new QueryResult[names.size()];
    seen = new long[names.size()];
    for (int i = 0; i < byQuery.length; i++) {
      int query = i;
      if (owns(dataflow, worker, names.get(i))) {
        QueryResult result =
            new QueryResult(
                dataflow,
                i,
                resend,
                store,
                (sink, deltas) -> transport.send(query, sink, deltas),
                transport.serves(query) ? served : null);
        byQuery[i] = result;
        owned.set(i);
        awake.set(i);
      }
    }
  }

  public static boolean owns(Dataflow dataflow, int worker, String query) {
    return owner(dataflow, query) == worker;
  }

  public static int owner(Dataflow dataflow, String query) {
    return Buckets.owner(CompiledQuery.bucket(query), dataflow.workers(dataflow.resultLevel()));
  }

  @Override
  public void accept(int target, int port, int bucket, byte[] key, Row row, long weight) {
    if (port != Port.TICK) {
      wake(target).accept(port, row, weight);
      openBytes += ROW_BYTES + row.bytes().length;
      if (openBytes > MOST_OPEN_BYTES) {
        awake.stream().forEach(query -> requireNonNull(byQuery[query]).release());
        openBytes = 0;
      }
    } else if (!owned.isEmpty()) {
      closing = Tick.decode(row.bytes());
    }
  }

  @Override
  public void advance(long next) {
    Tick tick = closing;
    closing = null;
    if (tick != null) {
      if (!tick.isOrdinary()) {
        owned.stream().forEach(this::wake);
      }
      closed = tick;
      openBytes = 0;
      ticks++;
      for (int query = awake.nextSetBit(0); query >= 0; query = awake.nextSetBit(query + 1)) {
        Publisher publisher = upToDate(query).publisher();
        awake.set(query, !publisher.isSettled());
      }
      ended |= tick.kind() == Tick.Kind.END;
      if (transport.isFull()) {
        send();
        transport.awaitRoom();
      }
    }
  }

  private QueryResult wake(int query) {
    awake.set(query);
    return upToDate(query);
  }

  private QueryResult upToDate(int query) {
    QueryResult result = requireNonNull(byQuery[query]);
    if (seen[query] != ticks) {
      seen[query] = ticks;
      unsent.set(query);
      result.publisher().close(requireNonNull(closed));
    }
    return result;
  }

  private Stream<QueryResult> all() {
    unsent.or(owned);
    return owned.stream().mapToObj(this::upToDate);
  }

  /** Notes that a sink of this query was not given some batches, up to these cursors. */
  public void markSkipped(int query, Cursors cursors) {
    wake(query).markSkipped(cursors);
  }

  /** Whether the last tick of a bounded run has been closed. */
  public boolean hasEnded() {
    return ended;
  }

  /** Sends the deltas of all finished ticks. */
  public void send() {
    for (int query = unsent.nextSetBit(0); query >= 0; query = unsent.nextSetBit(query + 1)) {
      requireNonNull(byQuery[query]).publisher().send();
    }
    unsent.clear();
    if (served != null && closed != null && servedTicks != ticks) {
      servedTicks = ticks;
      List<CopyFeed.Held> held = new ArrayList<>();
      awake.stream()
          .forEach(query -> requireNonNull(byQuery[query]).publisher().held().ifPresent(held::add));
      served.send(new CopyFeed.Reached(closed.cursors(), closed.clock(), closed.gated(), held));
    }
  }

  /** Has each sink compare what it holds with the result, as it must before a checkpoint. */
  public void checkSinks() {
    all().forEach(result -> result.publisher().checkSinks());
    send();
  }

  public void reportProgress(long nowMillis) {
    all().forEach(result -> result.publisher().reportProgress(nowMillis, false));
    send();
  }

  public long queriesInError() {
    return awake.stream().filter(query -> requireNonNull(byQuery[query]).isInError()).count();
  }

  /** Puts everything in the store. */
  public List<ResultSummary> save() {
    return all().map(QueryResult::save).toList();
  }
}
