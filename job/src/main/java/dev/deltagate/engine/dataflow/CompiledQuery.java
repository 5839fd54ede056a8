package dev.deltagate.engine.dataflow;

import dev.deltagate.engine.state.Buckets;
import dev.deltagate.model.value.Digest;
import dev.deltagate.plan.QueryPlan;
import dev.deltagate.plan.Relation;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.savepoint.QueryText;
import java.io.Serializable;
import java.nio.charset.StandardCharsets;
import java.util.List;

/**
 * A query as the engine runs it.
 *
 * @param version changes when the plan does; state is kept under it
 */
public record CompiledQuery(
    String name,
    String version,
    QueryText text,
    QueryPlan plan,
    boolean skipInitial,
    boolean skipsEdits,
    List<QuerySink> sinks)
    implements Serializable {

  /**
   * One of its sinks.
   *
   * @param name a sink whose name the state does not know starts with a snapshot
   * @param destination a digest of where it writes
   * @param progressMillis how often it wants progress records, or 0
   */
  public record QuerySink(String name, long destination, long progressMillis)
      implements Serializable {
    /** What {@link Dataflow#definition} digests. Savepoints depend on the spelling. */
    String digestText() {
      return "Outlet[name="
          + name
          + ", destination="
          + destination
          + ", progressMillis="
          + progressMillis
          + "]";
    }
  }

  /** A query without its SQL text, for callers that have only a plan. */
  public static CompiledQuery of(
      String name, QueryPlan plan, boolean skipInitial, boolean everyWrite, List<QuerySink> sinks) {
    return of(name, new QueryText(version(plan), null, everyWrite), plan, skipInitial, sinks);
  }

  public static CompiledQuery of(
      String name, QueryText text, QueryPlan plan, boolean skipInitial, List<QuerySink> sinks) {
    if (text.everyWrite() && !readsOneTableRowByRow(plan.root())) {
      throw DeltagateException.invalid(
          "mode: events needs a query that only filters and projects one table",
          "remove the joins, aggregates, DISTINCT and LIMIT, or remove \"mode: events\"");
    }
    return new CompiledQuery(name, version(plan), text, plan, skipInitial, false, sinks);
  }

  /** The same query with {@code on-edit: skip}. */
  public CompiledQuery skippingEdits() {
    return new CompiledQuery(name, version, text, plan, skipInitial, true, sinks);
  }

  private static String version(QueryPlan plan) {
    return Digest.hex(new Fingerprints().of(plan.root()) + plan.schema());
  }

  /** Whether it emits each write rather than net changes. */
  public boolean everyWrite() {
    return text.everyWrite();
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
