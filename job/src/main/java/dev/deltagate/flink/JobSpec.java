package dev.deltagate.flink;

import dev.deltagate.delivery.SpooledSink;
import dev.deltagate.engine.dataflow.Dataflow;
import dev.deltagate.engine.dataflow.JvmTableVersions;
import dev.deltagate.engine.sequence.RunWindow;
import dev.deltagate.serve.spec.ServeSpec;
import dev.deltagate.source.SourceSpec;
import java.io.Serializable;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * What every operator of a job is built from.
 *
 * @param cacheBytes the heap for the caches of all stores in one JVM, or 0 for a third of the heap
 *     up to 1 GiB
 * @param spooled the sinks that call out
 * @param routes every output; one that has a spool does not use its route
 * @param computing the sources that compute functions, by name
 */
public record JobSpec(
    Dataflow dataflow,
    RunWindow window,
    long cacheBytes,
    List<SpooledSink> spooled,
    List<Route> routes,
    Map<String, SourceSpec> computing,
    JvmTableVersions tables,
    @Nullable ServeSpec serve)
    implements Serializable {
  /**
   * One of a query's sinks or streams.
   *
   * @param task the number of the Flink task that runs it, or {@link #STREAM}
   */
  public record Route(int query, int sink, int task) implements Serializable {
    /**
     * A stream in a user's own job has no {@link SinkRouter}. Their operators may block, which a
     * router must not do with a large value, and another operator would change the ids that Flink
     * generates for theirs.
     */
    public static final int STREAM = -1;
  }

  public JobSpec(
      Dataflow dataflow,
      RunWindow window,
      long cacheBytes,
      List<SpooledSink> spooled,
      List<Route> routes,
      Map<String, SourceSpec> computing,
      @Nullable ServeSpec serve) {
    this(
        dataflow,
        window,
        cacheBytes,
        spooled,
        routes,
        computing,
        JvmTableVersions.of(dataflow.queries()),
        serve);
  }

  /** An index in {@link #routes}. */
  int routeOf(int query, int sink) {
    return IntStream.range(0, routes.size())
        .filter(index -> routes.get(index).query == query && routes.get(index).sink == sink)
        .findFirst()
        .orElseThrow();
  }

  /**
   * One store's share of its JVM's cache. The mirror holds every table, and gets as much as a whole
   * level. A slot runs at most one worker of a level.
   */
  long cacheBytes(int level, int slots) {
    long total =
        cacheBytes > 0 ? cacheBytes : Math.min(Runtime.getRuntime().maxMemory() / 3, 1L << 30);
    return total / (dataflow.resultLevel() + 1) / Math.min(slots, dataflow.workers(level));
  }
}
