package dev.deltagate.flink;

import static org.assertj.core.api.Assertions.assertThat;

import dev.deltagate.model.change.Change;
import dev.deltagate.model.change.ChangeBatch;
import dev.deltagate.model.cursor.Transaction;
import dev.deltagate.model.value.Row;
import dev.deltagate.model.value.Value;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.flink.metrics.Gauge;
import org.apache.flink.metrics.MetricGroup;
import org.apache.flink.metrics.groups.UnregisteredMetricsGroup;
import org.junit.jupiter.api.Test;

class SourceGaugesTest {
  private final Map<String, Gauge<?>> gauges = new HashMap<>();
  private final MetricGroup group =
      new UnregisteredMetricsGroup() {
        @Override
        public MetricGroup addGroup(String key, String value) {
          return this;
        }

        @Override
        public <T, G extends Gauge<T>> G gauge(String name, G gauge) {
          gauges.put(name, gauge);
          return gauge;
        }
      };

  @Test
  void aResumedSnapshotCountsOnFromWhatWasRead() {
    SourceGauges source = new SourceGauges("db", group, JobMonitor.of("unwatched"));
    Row row = Row.of(Value.of(1));

    source.observe(
        new ChangeBatch(
            "db",
            List.of(
                new Change.Resumed(60, 100),
                new Change.Upsert(1, row),
                new Change.Insert(1, row))));

    assertThat(gauges.get("snapshotRunning").getValue()).isEqualTo(1);
    assertThat(gauges.get("snapshotRows").getValue()).isEqualTo(61L);
    assertThat(gauges.get("snapshotEstimatedRows").getValue()).isEqualTo(100L);
  }

  @Test
  void theLagFollowsTheLastMarkOfABatch() {
    SourceGauges source = new SourceGauges("db", group, JobMonitor.of("unwatched"));
    Change old = new Change.Commit(10, new Transaction(1, 5, 1));

    source.observe(new ChangeBatch("db", List.of(new Change.Progress(4), old)));
    assertThat((Double) gauges.get("lagSeconds").getValue()).isPositive();

    source.observe(new ChangeBatch("db", List.of(old, new Change.Progress(20))));
    assertThat((Double) gauges.get("lagSeconds").getValue()).isZero();
  }
}
