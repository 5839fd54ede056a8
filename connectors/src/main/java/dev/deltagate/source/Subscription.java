package dev.deltagate.source;

import dev.deltagate.model.catalog.PlanBasis;
import dev.deltagate.model.change.CapturedTable;
import java.io.Serializable;
import java.time.Duration;
import java.util.List;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/**
 * What one run asks of one source.
 *
 * @param captures the tables and columns to read
 * @param startAfter matters to a source only when it has no state: its first {@link
 *     dev.deltagate.model.change.Change.Loaded} must then be at or before this cursor. The source
 *     still sends the transactions up to the cursor; the engine holds back their output.
 * @param until send no commit that ends after this; then send {@link
 *     dev.deltagate.model.change.Change.Progress} up to it and {@link
 *     dev.deltagate.model.change.Change.Exhausted}, and idle. A load that is due is sent even if it
 *     ends later.
 * @param resync whether a gap in the log is repaired by a load rather than refused
 * @param parallelism how many connections may read a snapshot
 * @param resend which queries are to send their whole result again
 * @param plans what each query's plan took from the catalogs
 * @param replans whether the run plans its queries again at a {@link
 *     dev.deltagate.model.change.Change.Outdated}. If not, the source must refuse instead.
 * @param timed whether a query reads the clock, so that loads and heartbeats must tell the time
 * @param heartbeat how often this source is to put the time into its log, or zero
 * @param run names the run, for a source that loads its tables once in each run with {@code
 *     resync}. Empty if only a gap may cause a load.
 */
public record Subscription(
    List<CapturedTable> captures,
    @Nullable Long startAfter,
    @Nullable Long until,
    boolean resync,
    int parallelism,
    Resend resend,
    List<PlanBasis> plans,
    boolean replans,
    boolean timed,
    Duration heartbeat,
    String run)
    implements Serializable {

  /**
   * Unless this is {@code NONE}, a source that {@link SourceSpec#canFork} sends a mark as soon as
   * it knows that no load is due, since the resend waits for that.
   */
  public enum Resend {
    NONE,
    SOME,
    /** Every consumer starts over, so a load may end before the last cursor. */
    ALL
  }

  /** A subscription without a resend, whose plans are not watched. */
  public Subscription(
      List<CapturedTable> captures,
      @Nullable Long startAfter,
      @Nullable Long until,
      boolean resync,
      int parallelism) {
    this(
        captures,
        startAfter,
        until,
        resync,
        parallelism,
        Resend.NONE,
        List.of(),
        false,
        false,
        Duration.ZERO,
        UUID.randomUUID().toString());
  }
}
