package dev.deltagate.config;

import dev.deltagate.plan.QueryOptions;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.sink.SinkSpec;
import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A query, and where its deltas go.
 *
 * @param key null to derive it
 * @param skipsEdits {@code on-edit: skip}
 * @param everyWrite {@code mode: events}
 */
public record QueryDefinition(
    String name,
    String sql,
    @Nullable List<String> key,
    boolean skipInitial,
    boolean skipsEdits,
    boolean everyWrite,
    QueryOptions options,
    List<Destination> destinations) {

  /**
   * A sink, or with no spec, a stream in the user's own job.
   *
   * @param progress how often it wants progress records, or zero
   * @param spoolBytes how much may wait for a sink that calls out, before the pipeline waits
   * @param deadLetterPath the folder for the records that it rejects, if it has one
   */
  public record Destination(
      @Nullable SinkSpec sink,
      Duration progress,
      long spoolBytes,
      @Nullable String deadLetterPath) {
    static final long DEFAULT_SPOOL_BYTES = 256 << 20;

    public Destination(@Nullable SinkSpec sink, Duration progress) {
      this(sink, progress, DEFAULT_SPOOL_BYTES);
    }

    public Destination(@Nullable SinkSpec sink, Duration progress, long spoolBytes) {
      this(sink, progress, spoolBytes, null);
    }
  }

  public QueryDefinition {
    if (!name.matches("\\P{Cc}{1,100}")) {
      throw DeltagateException.invalid(
          "\"" + name + "\" cannot be the name of a query", "use 1 to 100 printable characters");
    }
  }
}
