package dev.deltagate.engine;

import dev.deltagate.engine.dataflow.CompiledQuery;
import dev.deltagate.engine.dataflow.Dataflow;
import dev.deltagate.engine.sequence.RunWindow;
import dev.deltagate.model.catalog.FunctionServer;
import dev.deltagate.model.catalog.Table;
import dev.deltagate.model.catalog.TableName;
import dev.deltagate.model.change.CapturedTable;
import dev.deltagate.model.change.Change;
import dev.deltagate.model.change.ChangeBatch;
import dev.deltagate.model.change.TableLayout;
import dev.deltagate.model.cursor.Cursors;
import dev.deltagate.model.cursor.Transaction;
import dev.deltagate.model.delta.Delta;
import dev.deltagate.model.value.Row;
import dev.deltagate.plan.QueryOptions;
import dev.deltagate.plan.QueryPlan;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.function.Function;

/**
 * Runs one plan on the real engine, in memory. Give it the tables' whole content after each
 * transaction; it works out the writes, and {@link #rows} is what a consumer then holds.
 */
public final class Simulation {
  private final Random random;
  private final List<CapturedTable> captures;
  private final String source;
  private final Replica replica;
  private final InMemoryEngine machine;
  private final Map<TableName, List<Row>> content = new HashMap<>();
  private long cursor;
  private long clock;

  /** The plan must read a single source. The seed picks parallelism, cache size and orders. */
  public Simulation(QueryPlan plan, String source, long seed) {
    this(plan, source, seed, InMemoryEngine.NO_SERVER, QueryOptions.DEFAULT);
  }

  public Simulation(
      QueryPlan plan, String source, long seed, FunctionServer server, QueryOptions options) {
    this.random = new Random(seed);
    this.source = source;
    CompiledQuery query =
        CompiledQuery.of(
                "query", plan, false, false, List.of(new CompiledQuery.QuerySink("replica", 1, 0)))
            .skipping(false, options.skipsErrors());
    Dataflow dataflow = Dataflow.of(List.of(query), 1 + random.nextInt(3));
    RunWindow window =
        new RunWindow("test", List.of(source), "run", Cursors.NONE, Cursors.NONE, List.of());
    this.captures = dataflow.capturedTables(source);
    this.replica = new Replica(plan.schema());
    this.machine =
        new InMemoryEngine(
            dataflow,
            window,
            InMemoryEngine.Checkpoint.empty(),
            random,
            (q, querySink, delta) -> replica.accept(delta),
            server);
  }

  /**
   * The first call is the snapshot, and each later one a transaction.
   *
   * @param tables a table's rows, with each column at its position
   */
  public void update(Function<Table, List<Row>> tables) {
    List<Change> changes = new ArrayList<>();
    if (cursor == 0) {
      changes.add(new Change.Load(captures.stream().map(CapturedTable::layout).toList(), 0));
    }
    List<CapturedTable> order = new ArrayList<>(captures);
    Collections.shuffle(order, random);
    for (CapturedTable capture : order) {
      TableLayout layout = capture.layout();
      List<Row> now =
          tables.apply(capture.table()).stream().map(row -> Writes.captured(layout, row)).toList();
      changes.addAll(Writes.between(layout, content.getOrDefault(layout.table(), List.of()), now));
      content.put(layout.table(), now);
    }
    boolean first = cursor++ == 0;
    changes.add(
        first
            ? new Change.Loaded(cursor, clock)
            : new Change.Commit(cursor, new Transaction(cursor, cursor, clock)));
    machine.accept(new ChangeBatch(source, changes));
    if (first) {
      machine.settle();
    }
    machine.drain();
  }

  /** Sets the time of the updates that follow, in microseconds since 1970. */
  public void setClock(long micros) {
    clock = micros;
  }

  /** Moves the clock without a transaction. */
  public void heartbeat(long micros) {
    clock = micros;
    machine.accept(new ChangeBatch(source, List.of(new Change.Heartbeat(++cursor, micros))));
    machine.drain();
  }

  public List<Row> rows() {
    return replica.rows();
  }

  /** Why the result cannot be computed, if it cannot; {@link #rows} is then the last good one. */
  public Optional<String> error() {
    return replica.failure().map(failure -> failure.message() + " (" + failure.row() + ")");
  }

  public List<Delta> deltas() {
    return replica.deltas();
  }

  /** How many state reads all operators have made. */
  public long reads() {
    return machine.reads();
  }
}
