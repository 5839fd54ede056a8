package dev.deltagate.run;

import dev.deltagate.model.delta.Delta;
import dev.deltagate.model.delta.Deltas;
import dev.deltagate.sink.SinkHealth;
import dev.deltagate.sink.SinkQuery;
import org.apache.flink.api.common.functions.FlatMapFunction;
import org.apache.flink.util.Collector;
import org.jspecify.annotations.Nullable;

/**
 * Stands in front of a sink that has no spool, on the sink's own thread, and reports how far it has
 * got.
 */
final class SinkProbe implements FlatMapFunction<Deltas, Deltas> {
  private static final long serialVersionUID = 1L;

  private final SinkQuery query;
  private final String identity;
  private transient @Nullable SinkHealth health;

  SinkProbe(SinkQuery query, String identity) {
    this.query = query;
    this.identity = identity;
  }

  @Override
  public void flatMap(Deltas deltas, Collector<Deltas> sink) {
    if (health == null) {
      health = SinkHealth.of(query, identity);
    }
    health.beginWrite();
    try {
      sink.collect(deltas);
    } finally {
      health.endWrite();
    }
    Delta last = deltas.items().get(deltas.items().size() - 1);
    if (last.endsBatch()) {
      health.reach(last.stamp().position().cursors());
    }
  }
}
