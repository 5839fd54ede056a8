package dev.deltagate.engine.sequence;

import dev.deltagate.engine.dataflow.Dataflow;
import dev.deltagate.engine.dataflow.ResendRequest;
import dev.deltagate.savepoint.Manifest;
import java.util.HashSet;
import java.util.Set;

/**
 * Holds a resend until every source has either confirmed its cursor or sent a snapshot. A mark that
 * an earlier run queued confirms nothing, unless it ends a snapshot.
 */
final class ResendWait {
  private final long request;
  private final boolean everyQuery;
  private final Set<String> awaited;
  private long released;

  ResendWait(ResendRequest resend, Dataflow dataflow, Manifest restored) {
    this.released = restored.resend();
    this.request = resend.queries().isEmpty() ? released : resend.epoch();
    this.everyQuery = resend.queries().containsAll(dataflow.versions().keySet());
    this.awaited = new HashSet<>(isPending() ? resend.awaited() : Set.of());
  }

  boolean isPending() {
    return request != released;
  }

  boolean waits() {
    return !awaited.isEmpty();
  }

  /** Whether every consumer is about to start over, so that cursors may be lower afterwards. */
  boolean restartsAll() {
    return everyQuery && isPending();
  }

  void confirm(String source) {
    awaited.remove(source);
  }

  /** Notes a tick at which results are published, and with them the resend unless it waits. */
  void published() {
    released = waits() ? released : request;
  }

  /** The last request that the results have been given. */
  long released() {
    return released;
  }
}
