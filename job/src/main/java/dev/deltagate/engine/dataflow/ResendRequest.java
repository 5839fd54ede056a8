package dev.deltagate.engine.dataflow;

import java.io.Serializable;
import java.util.Map;
import java.util.Set;

/**
 * Which queries a run is to send whole again.
 *
 * @param epoch names the request, and is the epoch of what follows; 0 if nothing is resent
 * @param awaited the sources that may yet bridge a gap with a snapshot. The resend waits for each
 *     to say, so that it is not of a past that the source has left.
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
