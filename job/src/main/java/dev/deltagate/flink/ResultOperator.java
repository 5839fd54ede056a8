package dev.deltagate.flink;

import static java.util.Objects.requireNonNull;

import dev.deltagate.delivery.SpooledSink;
import dev.deltagate.delivery.Spools;
import dev.deltagate.engine.dataflow.CompiledQuery;
import dev.deltagate.engine.exchange.Page;
import dev.deltagate.engine.exchange.PageMerger;
import dev.deltagate.engine.result.CopyFeed;
import dev.deltagate.engine.result.ResultWorker;
import dev.deltagate.engine.state.LargeValues;
import dev.deltagate.model.delta.Delta;
import dev.deltagate.model.delta.Deltas;
import dev.deltagate.model.delta.Event;
import dev.deltagate.savepoint.ResultSummary;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import org.apache.flink.api.common.operators.MailboxExecutor;
import org.apache.flink.api.common.state.ListState;
import org.apache.flink.metrics.Counter;
import org.apache.flink.metrics.MetricGroup;
import org.apache.flink.runtime.jobgraph.OperatorID;
import org.apache.flink.runtime.state.StateInitializationContext;
import org.apache.flink.runtime.state.StateSnapshotContext;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;
import org.apache.flink.util.OutputTag;

/**
 * Hosts some queries' results. Each of their sinks has a spool here if it calls out, and else a
 * route to a {@link SinkRouter}.
 */
final class ResultOperator extends StoreOperator<Page> {
  private static final long serialVersionUID = 1L;

  private transient ListState<byte[]> summaries;
  private transient ResultWorker results;
  private transient PageMerger merger;
  private transient Spools spools;
  private transient JobMonitor monitor;
  private transient boolean restoredFormat1;
  private transient boolean hasCheckpointed;
  private transient volatile long queriesInError;

  ResultOperator(JobSpec spec) {
    super(spec, spec.dataflow().resultLevel());
  }

  @Override
  public void initializeState(StateInitializationContext context) throws Exception {
    super.initializeState(context);
    summaries = unionState(context, ResultSummary.STATE);
    List<String> stored = new ArrayList<>();
    for (byte[] encoded : summaries.get()) {
      ResultSummary summary = ResultSummary.decode(encoded);
      stored.add(summary.query());
      restoredFormat1 |= summary.format() == 1;
    }
    monitor = JobMonitor.of(spec.window().run());
    spools =
        new Spools(
            store,
            spec.spooled().stream().filter(sink -> owns(sink.query().query())).toList(),
            stored.stream().filter(this::owns).toList(),
            this::sinkMetrics,
            wakeUp());
    MetricGroup group = ownMetrics();
    group.gauge("queriesInError", () -> queriesInError);
    List<Map<Event.Type, Counter>> counters =
        spec.dataflow().queries().stream().map(query -> counters(group, query)).toList();
    results =
        new ResultWorker(
            spec.dataflow(),
            spec.window().resend(),
            worker(),
            store,
            stored,
            new Outputs(counters));
    spools.forEachSkip(results::markSkipped);
    merger = newPageMerger(results);
  }

  private final class Outputs implements ResultWorker.Transport {
    private final List<Map<Event.Type, Counter>> counters;
    private final Map<List<Integer>, Consumer<Deltas>> routes = new HashMap<>();
    private final BitSet served = new BitSet();

    Outputs(List<Map<Event.Type, Counter>> counters) {
      this.counters = counters;
      if (spec.serve() != null) {
        spec.serve().queries().forEach(query -> served.set(query.index()));
      }
    }

    @Override
    public void send(int query, int sink, Deltas deltas) {
      if (sink == 0) {
        count(deltas, counters.get(query));
      }
      if (!spools.add(query, sink, deltas)) {
        routes.computeIfAbsent(List.of(query, sink), unused -> route(query, sink)).accept(deltas);
      }
    }

    private Consumer<Deltas> route(int query, int sink) {
      int index = spec.routeOf(query, sink);
      JobSpec.Route route = spec.routes().get(index);
      if (route.task() == JobSpec.Route.STREAM) {
        OutputTag<Deltas> stream = SinkRouter.outputOf(route);
        return deltas ->
            deferred.send(
                deltas,
                SinkRouter.DELTAS,
                sent -> output.collect(stream, new StreamRecord<>(sent)));
      }
      OutputTag<SinkRouter.Piece> task = SinkRouter.inputOf(route);
      return deltas ->
          SinkRouter.send(
              index, deltas, deferred, piece -> output.collect(task, new StreamRecord<>(piece)));
    }

    @Override
    public boolean serves(int query) {
      return served.get(query);
    }

    @Override
    public void send(CopyFeed feed) {
      deferred.send(
          feed,
          ServeOperator.FORMAT,
          sent -> output.collect(ServeOperator.INPUT, new StreamRecord<>(sent)));
    }

    @Override
    public boolean isFull() {
      return spools.mayBeFull();
    }

    @Override
    public void awaitRoom() {
      LargeValues.release();
      deferred.sendDeferred();
      spools.awaitRoom(monitor::isEnding);
    }
  }

  private boolean owns(String query) {
    return ResultWorker.owns(spec.dataflow(), worker(), query);
  }

  /** A sink's metrics have the names and labels that they would have if it were a Flink sink. */
  private MetricGroup sinkMetrics(SpooledSink sink) {
    return getContainingTask()
        .getEnvironment()
        .getMetricGroup()
        .getOrAddOperator(
            new OperatorID(),
            sink.query().query() + " to " + sink.sink().identity() + ": Writer",
            Map.of());
  }

  /** Has this task's thread serve the spools. Calls that come before it does so count as one. */
  private Runnable wakeUp() {
    MailboxExecutor mailbox = mailbox();
    AtomicBoolean queued = new AtomicBoolean();
    return () -> {
      if (queued.compareAndSet(false, true)) {
        mailbox.execute(
            () -> {
              queued.set(false);
              spools.exchange();
              monitor.noteActivity();
            },
            "serve the spools");
      }
    };
  }

  private Map<Event.Type, Counter> counters(MetricGroup group, CompiledQuery query) {
    Map<Event.Type, Counter> counters = new EnumMap<>(Event.Type.class);
    if (owns(query.name())) {
      for (Event.Type type : Event.Type.values()) {
        counters.put(
            type,
            group
                .addGroup("query", query.name())
                .addGroup("type", type.toString())
                .counter("events"));
      }
    }
    return counters;
  }

  private static void count(Deltas deltas, Map<Event.Type, Counter> counters) {
    for (Delta delta : deltas.items()) {
      if (delta instanceof Delta.Part part) {
        for (Event event : part.events()) {
          requireNonNull(counters.get(event.type())).inc();
        }
      }
    }
  }

  @Override
  public void open() {
    // The sinks' own state of format 1 has been checked and committed once a checkpoint completes.
    if (!restoredFormat1) {
      spools.start();
    }
    spec.dataflow().queries().stream()
        .flatMap(query -> query.sinks().stream())
        .mapToLong(CompiledQuery.QuerySink::progressMillis)
        .filter(millis -> millis > 0)
        .min()
        .ifPresent(
            millis -> {
              long period = Math.max(10, millis / 4);
              var unused =
                  getProcessingTimeService()
                      .scheduleWithFixedDelay(
                          now -> {
                            results.reportProgress(now);
                            monitor.noteActivity();
                          },
                          period,
                          period);
            });
  }

  @Override
  public void processElement(StreamRecord<Page> record) throws Exception {
    runEngine(() -> merger.accept(record.getValue()));
    results.send();
    queriesInError = results.queriesInError();
  }

  @Override
  public void prepareSnapshotPreBarrier(long checkpoint) {
    results.checkSinks();
    spools.beforeCheckpoint(occasion());
    hasCheckpointed = true;
  }

  private Spools.Occasion occasion() {
    if (monitor.isEnding()) {
      return Spools.Occasion.STOP;
    }
    if (results.hasEnded()) {
      return Spools.Occasion.END;
    }
    return hasCheckpointed ? Spools.Occasion.ROUTINE : Spools.Occasion.FIRST;
  }

  @Override
  public void notifyCheckpointComplete(long checkpoint) throws Exception {
    super.notifyCheckpointComplete(checkpoint);
    spools.start();
  }

  @Override
  public void snapshotState(StateSnapshotContext context) throws Exception {
    merger.requireDrained();
    summaries.update(spools.save(results.save()).stream().map(ResultSummary::encode).toList());
    store.flush();
  }

  @Override
  public void close() throws Exception {
    if (spools != null) {
      spools.close();
    }
    super.close();
    if (merger != null) {
      merger.close();
    }
  }
}
