package dev.deltagate.flink;

import dev.deltagate.delivery.SpooledSink;
import dev.deltagate.engine.dataflow.Dataflow;
import dev.deltagate.engine.dataflow.JvmTableVersions;
import dev.deltagate.engine.sequence.RunWindow;
import dev.deltagate.source.SourceSpec;
import java.io.Serializable;
import java.util.List;
import java.util.Map;

/**
 * What every operator of a job is built from.
 *
 * @param cacheBytes the heap for all stores' caches, or 0 for a third of the heap up to 1 GiB
 * @param spooled the sinks that call out
 * @param computing the sources that compute functions, by name
 */
public record JobSpec(
    Dataflow dataflow,
    RunWindow window,
    long cacheBytes,
    List<SpooledSink> spooled,
    Map<String, SourceSpec> computing,
    JvmTableVersions tables)
    implements Serializable {
  public JobSpec(
      Dataflow dataflow,
      RunWindow window,
      long cacheBytes,
      List<SpooledSink> spooled,
      Map<String, SourceSpec> computing) {
    this(dataflow, window, cacheBytes, spooled, computing, JvmTableVersions.of(dataflow.queries()));
  }

  /** One store's share. The mirror holds every table, and gets as much as a whole level. */
  long cacheBytes(int level) {
    long total =
        cacheBytes > 0 ? cacheBytes : Math.min(Runtime.getRuntime().maxMemory() / 3, 1L << 30);
    return total / (dataflow.resultLevel() + 1) / dataflow.workers(level);
  }
}
