package dev.deltagate.source;

import java.io.Serializable;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What one run asks of one source.
 *
 * @param startAfter matters to a source only when it has no state: its first {@link
 *     dev.deltagate.change.Change.Loaded} must then be at or before this cursor. The gate itself is
 *     further on.
 * @param until send no commit that ends after this; then send {@link
 *     dev.deltagate.change.Change.Progress} up to it and {@link
 *     dev.deltagate.change.Change.Exhausted}, and idle. A load that is due is sent even if it ends
 *     later.
 * @param resync whether a gap in the log is bridged by a load rather than refused
 * @param parallelism how many connections may read a snapshot
 */
public record Subscription(
    List<Capture> captures,
    @Nullable Long startAfter,
    @Nullable Long until,
    boolean resync,
    int parallelism)
    implements Serializable {}
