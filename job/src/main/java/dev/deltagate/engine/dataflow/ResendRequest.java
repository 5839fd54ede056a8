package dev.deltagate.engine.dataflow;

import java.io.Serializable;
import java.util.Map;
import java.util.Set;

/**
 * Which queries a run is to send whole again.
 *
 * @param epoch identifies the request, and is the epoch of all later output; 0 if nothing is resent
 * @param awaited the sources that may find their log gone and send a new snapshot. The resend waits
 *     until each has shown whether it will, so that it never sends rows which the source has lost.
 * @param sinkEpochs the epoch that each query's sinks are in, for a query that has no state
 */
public record ResendRequest(
    long epoch, Set<String> queries, Set<String> awaited, Map<String, Long> sinkEpochs)
    implements Serializable {
  public static final ResendRequest NONE = new ResendRequest(0, Set.of(), Set.of(), Map.of());

  public long epochOf(String query) {
    return queries.contains(query) ? epoch : 0;
  }
}
