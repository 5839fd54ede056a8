package dev.deltagate.run;

import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * What one run is asked to do beyond its pipeline.
 *
 * @param until each source's end, a cursor or "now"; empty for an unbounded run
 * @param resend the queries whose sinks get the whole result again
 * @param uiPort the loopback port of Flink's web UI, or -1 for none
 */
public record RunRequest(
    Map<String, String> until,
    @Nullable String savepoint,
    boolean resync,
    Set<String> resend,
    int uiPort) {
  /** An unbounded run from the latest state. */
  static final RunRequest PLAIN = new RunRequest(Map.of(), null, false, Set.of(), -1);
}
