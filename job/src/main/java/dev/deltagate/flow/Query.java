package dev.deltagate.flow;

import dev.deltagate.plan.QueryPlan;
import dev.deltagate.plan.Relation;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.state.Buckets;
import dev.deltagate.value.Digest;
import java.io.Serializable;
import java.nio.charset.StandardCharsets;
import java.util.List;

/**
 * A query as the engine runs it.
 *
 * @param version changes when the plan does; state is kept under it
 * @param everyWrite whether it emits each write rather than net changes
 */
public record Query(
    String name,
    String version,
    QueryPlan plan,
    boolean skipInitial,
    boolean everyWrite,
    List<Outlet> outlets)
    implements Serializable {

  /**
   * One of its sinks.
   *
   * @param name a sink whose name the state does not know starts with a snapshot
   * @param destination a digest of where it writes
   * @param progressMillis how often it wants progress records, or 0
   */
  public record Outlet(String name, long destination, long progressMillis)
      implements Serializable {}

  public static Query of(
      String name, QueryPlan plan, boolean skipInitial, boolean everyWrite, List<Outlet> outlets) {
    if (everyWrite && !readsOneTableRowByRow(plan.root())) {
      throw DeltagateException.invalid(
          "mode: events needs a query that only filters and projects one table",
          "remove the joins, aggregates, DISTINCT and LIMIT, or remove \"mode: events\"");
    }
    return new Query(
        name,
        Digest.hex(new Fingerprints().of(plan.root()) + plan.schema()),
        plan,
        skipInitial,
        everyWrite,
        outlets);
  }

  private static boolean readsOneTableRowByRow(Relation relation) {
    return (relation instanceof Relation.Filter || relation instanceof Relation.Project)
        ? readsOneTableRowByRow(relation.inputs().get(0))
        : relation instanceof Relation.Scan;
  }

  /** Differs between queries, and between versions of one. */
  String identity() {
    return name + "\0" + version;
  }

  /** The bucket that holds the query's result. */
  public static int bucket(String name) {
    return Buckets.of(0, name.getBytes(StandardCharsets.UTF_8));
  }
}
