package dev.deltagate.run;

import dev.deltagate.config.PipelineDefinition;
import dev.deltagate.config.QueryDefinition;
import dev.deltagate.model.cursor.Cursors;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * What one run is asked to do beyond its pipeline.
 *
 * @param until each source's end, a cursor or "now"; empty for an unbounded run
 * @param resend the queries whose sinks get the whole result again
 * @param uiPort the loopback port of Flink's web UI, or -1 for none
 * @param id the same for all the jobs of one run, through its reloads; empty for a catch-up
 */
public record RunRequest(
    Map<String, String> until,
    @Nullable String savepoint,
    boolean resync,
    Set<String> resend,
    int uiPort,
    Purpose purpose,
    String id) {

  /** Why a job starts. */
  public enum Purpose {
    /** The user has started the run, or reloaded it. */
    ASKED,
    /** DDL has outdated the plan of the job before. The file is the same. */
    REPLAN,
    /** See {@link CatchUp}. It ends without waiting for its spools, since another job follows. */
    CATCH_UP
  }

  public RunRequest(
      Map<String, String> until,
      @Nullable String savepoint,
      boolean resync,
      Set<String> resend,
      int uiPort) {
    this(until, savepoint, resync, resend, uiPort, Purpose.ASKED, UUID.randomUUID().toString());
  }

  /** An unbounded run from the latest state. */
  static final RunRequest PLAIN = new RunRequest(Map.of(), null, false, Set.of(), -1);

  /** What is left of the request once a checkpoint has taken in its savepoint and its resend. */
  RunRequest fromLatest() {
    return new RunRequest(until, null, resync, Set.of(), uiPort, Purpose.ASKED, id);
  }

  RunRequest toReplan() {
    return new RunRequest(until, savepoint, resync, resend, uiPort, Purpose.REPLAN, id);
  }

  RunRequest fromSavepoint(@Nullable String path) {
    return new RunRequest(until, path, resync, resend, uiPort, purpose, id);
  }

  /** Whether the job is done only once every sink has taken all of its window. */
  boolean awaitsSinks() {
    return !until.isEmpty() && purpose != Purpose.CATCH_UP;
  }

  RunRequest endingAt(Cursors ends) {
    return new RunRequest(ends.spelled(), savepoint, resync, resend, uiPort, Purpose.ASKED, id);
  }

  /** Also resends these queries. Those that the pipeline no longer has are left out. */
  RunRequest resending(Set<String> more, PipelineDefinition definition) {
    Set<String> queries =
        definition.queries().stream()
            .map(QueryDefinition::name)
            .filter(name -> more.contains(name) || resend.contains(name))
            .collect(Collectors.toUnmodifiableSet());
    return new RunRequest(until, savepoint, resync, queries, uiPort, Purpose.ASKED, id);
  }
}
