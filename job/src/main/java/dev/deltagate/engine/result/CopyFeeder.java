package dev.deltagate.engine.result;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.deltagate.engine.dataflow.CompiledQuery;
import dev.deltagate.engine.state.Cell;
import dev.deltagate.engine.state.Store;
import dev.deltagate.model.delta.Cause;
import dev.deltagate.model.delta.Delta;
import dev.deltagate.model.value.Digest;
import org.jspecify.annotations.Nullable;

/**
 * Keeps the served copy of one query equal to its result. A sink may be spared a snapshot, an edit
 * or what lies before start-after. The copy may not, so it is sent the whole result whenever its
 * changes alone would not do.
 */
final class CopyFeeder {
  private final int index;
  private final String version;
  private final Store store;
  private final String name;
  private final @Nullable CopyFeedBuffer out;

  /** The version under which the copy has had every change, or null if it has missed some. */
  private @Nullable String held;

  /** {@code out} is null if the query is not served. Its copy is then dropped by this job. */
  CopyFeeder(CompiledQuery query, int index, Store store, @Nullable CopyFeedBuffer out) {
    this.index = index;
    this.version = query.copyVersion();
    this.store = store;
    this.name = query.name();
    this.out = out;
    byte[] stored = cell(store, name).value();
    this.held = stored == null ? null : new String(stored, UTF_8);
    if (out == null) {
      missChanges();
    }
  }

  static Cell cell(Store store, String query) {
    return store.cell(Digest.of("served\0" + query), CompiledQuery.bucket(query), new byte[0]);
  }

  boolean isServed() {
    return out != null;
  }

  /** Whether the copy can take a change. */
  boolean follows() {
    return held != null;
  }

  boolean needsWhole() {
    return out != null && !version.equals(held);
  }

  void missChanges() {
    if (held != null) {
      hold(null);
    }
  }

  void change(Delta delta) {
    if (held != null) {
      add(CopyFeed.Role.CHANGE, delta);
    }
  }

  /** Takes each part of the whole result. */
  void whole(Delta delta) {
    if (out == null) {
      return;
    }
    boolean resent = delta instanceof Delta.Part part && part.cause() == Cause.RESEND;
    add(
        held == null ? CopyFeed.Role.FIRST : resent ? CopyFeed.Role.RESEND : CopyFeed.Role.REBUILT,
        delta);
    if (delta.endsBatch()) {
      hold(version);
    }
  }

  private void add(CopyFeed.Role role, Delta delta) {
    requireNonNull(out).add(new CopyFeed.Item(index, role, delta));
  }

  private void hold(@Nullable String next) {
    held = next;
    store.set(cell(store, name), next == null ? null : next.getBytes(UTF_8));
  }
}
