package dev.deltagate.flink;

import static java.util.Objects.requireNonNull;

import dev.deltagate.engine.dataflow.CompiledQuery;
import dev.deltagate.engine.exchange.Page;
import dev.deltagate.engine.exchange.PageMerger;
import dev.deltagate.engine.result.ResultWorker;
import dev.deltagate.model.delta.Delta;
import dev.deltagate.model.delta.Deltas;
import dev.deltagate.model.delta.Event;
import dev.deltagate.savepoint.ResultSummary;
import dev.deltagate.wire.WireType;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import org.apache.flink.api.common.state.ListState;
import org.apache.flink.metrics.Counter;
import org.apache.flink.metrics.MetricGroup;
import org.apache.flink.runtime.state.StateInitializationContext;
import org.apache.flink.runtime.state.StateSnapshotContext;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;
import org.apache.flink.util.OutputTag;

/** Hosts some queries' results, and has a side output for each of their sinks. */
final class ResultOperator extends StoreOperator<Page> {
  private static final long serialVersionUID = 1L;

  private transient ListState<byte[]> summaries;
  private transient ResultWorker results;
  private transient PageMerger merger;
  private transient volatile long queriesInError;

  ResultOperator(JobSpec spec) {
    super(spec, spec.dataflow().resultLevel());
  }

  static OutputTag<Deltas> deltasFor(int query, int sink) {
    return new OutputTag<>("query " + query + " sink " + sink, WireType.DELTAS);
  }

  @Override
  public void initializeState(StateInitializationContext context) throws Exception {
    super.initializeState(context);
    summaries = unionState(context, ResultSummary.STATE);
    List<String> stored = new ArrayList<>();
    summaries.get().forEach(summary -> stored.add(ResultSummary.decode(summary).query()));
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
            (query, sink, deltas) -> {
              if (sink == 0) {
                count(deltas, counters.get(query));
              }
              output.collect(deltasFor(query, sink), new StreamRecord<>(deltas));
            });
    merger = newPageMerger(results);
  }

  private Map<Event.Type, Counter> counters(MetricGroup group, CompiledQuery query) {
    Map<Event.Type, Counter> counters = new EnumMap<>(Event.Type.class);
    if (ResultWorker.owns(spec.dataflow(), worker(), query.name())) {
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
                      .scheduleWithFixedDelay(results::reportProgress, period, period);
            });
  }

  @Override
  public void processElement(StreamRecord<Page> record) throws Exception {
    stoppingOnBugs(() -> merger.accept(record.getValue()));
    results.send();
    queriesInError = results.queriesInError();
  }

  @Override
  public void prepareSnapshotPreBarrier(long checkpoint) {
    results.checkSinks();
  }

  @Override
  public void snapshotState(StateSnapshotContext context) throws Exception {
    merger.requireDrained();
    summaries.update(results.save().stream().map(ResultSummary::encode).toList());
    store.flush();
  }

  @Override
  public void close() throws Exception {
    super.close();
    if (merger != null) {
      merger.close();
    }
  }
}
