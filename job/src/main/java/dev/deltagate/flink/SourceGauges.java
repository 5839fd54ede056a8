package dev.deltagate.flink;

import dev.deltagate.model.change.Change;
import dev.deltagate.model.change.ChangeBatch;
import org.apache.flink.metrics.MetricGroup;

/** Follows one source's stream for the metrics and the runner's progress line. */
final class SourceGauges {
  private final String source;
  private final JobMonitor monitor;
  private volatile long snapshotRows;
  private volatile long estimatedRows;
  private volatile long changes;
  private volatile long lagMillis;
  private volatile boolean loading;

  SourceGauges(String source, MetricGroup parent, JobMonitor monitor) {
    this.source = source;
    this.monitor = monitor;
    MetricGroup group = parent.addGroup("source", source);
    group.gauge("snapshotRows", () -> snapshotRows);
    group.gauge("snapshotEstimatedRows", () -> estimatedRows);
    group.gauge("snapshotRunning", () -> loading ? 1 : 0);
    group.gauge("changes", () -> changes);
    group.gauge("lagSeconds", () -> lagMillis / 1000.0);
  }

  /** Returns whether a snapshot ended in this batch. */
  boolean observe(ChangeBatch batch) {
    long rows = snapshotRows;
    long writes = changes;
    boolean inLoad = loading;
    boolean loaded = false;
    long lastMicros = 0;
    for (Change change : batch.changes()) {
      if (change instanceof Change.Load load) {
        inLoad = true;
        rows = 0;
        estimatedRows = load.estimatedRows();
      } else if (change instanceof Change.Resumed resumed) {
        inLoad = true;
        rows = resumed.rows();
        estimatedRows = resumed.estimatedRows();
      } else if (change instanceof Change.Loaded) {
        inLoad = false;
        loaded = true;
      } else if (change instanceof Change.Commit commit) {
        lastMicros = commit.transaction().commitMicros();
      } else if (change instanceof Change.Heartbeat heartbeat) {
        lastMicros = heartbeat.micros();
      } else if (change instanceof Change.Progress) {
        lastMicros = 0;
        lagMillis = 0;
      } else if (inLoad) {
        rows += change instanceof Change.Insert ? 1 : 0;
      } else {
        writes += isWrite(change) ? 1 : 0;
      }
    }
    if (lastMicros != 0) {
      lagMillis = Math.max(0, System.currentTimeMillis() - lastMicros / 1000);
    }
    snapshotRows = rows;
    changes = writes;
    loading = inLoad;
    if (inLoad || loaded) {
      monitor.report(source, new JobMonitor.Loading(rows, estimatedRows, !inLoad));
    }
    return loaded;
  }

  private static boolean isWrite(Change change) {
    return change instanceof Change.Insert
        || change instanceof Change.Update
        || change instanceof Change.Delete
        || change instanceof Change.Truncate;
  }
}
