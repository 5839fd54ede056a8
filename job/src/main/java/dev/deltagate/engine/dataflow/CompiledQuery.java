package dev.deltagate.engine.dataflow;

import dev.deltagate.engine.state.Buckets;
import dev.deltagate.model.delta.ResultSchema;
import dev.deltagate.model.value.Digest;
import dev.deltagate.plan.QueryOptions;
import dev.deltagate.plan.QueryPlan;
import dev.deltagate.plan.Relation;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.savepoint.QueryText;
import java.io.Serializable;
import java.nio.charset.StandardCharsets;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A query as the engine runs it.
 *
 * @param version changes when the plan does; state is kept under it
 * @param failure why it can no longer be planned, or empty
 */
public record CompiledQuery(
    String name,
    String version,
    QueryText text,
    QueryPlan plan,
    boolean skipInitial,
    boolean skipsEdits,
    boolean skipsErrors,
    List<QuerySink> sinks,
    String failure)
    implements Serializable {
  static final String SKIPPING_ERRORS = "\0skipping errors";

  /**
   * One of its sinks.
   *
   * @param name a sink whose name the state does not know starts with a snapshot
   * @param destination a digest of where it writes
   * @param progressMillis how often it wants progress records, or 0
   * @param storesTypes whether it must hear of a column's new type even if no value has changed
   */
  public record QuerySink(String name, long destination, long progressMillis, boolean storesTypes)
      implements Serializable {
    /** A sink of records, in which values have no type but JSON's. */
    public QuerySink(String name, long destination, long progressMillis) {
      this(name, destination, progressMillis, false);
    }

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
    return of(
        name,
        text(version(plan), null, everyWrite, QueryOptions.DEFAULT),
        plan,
        skipInitial,
        sinks);
  }

  public static CompiledQuery of(
      String name, QueryText text, QueryPlan plan, boolean skipInitial, List<QuerySink> sinks) {
    if (text.everyWrite() && !readsOneTableRowByRow(plan.root())) {
      throw DeltagateException.invalid(
          "mode: events needs a query that only filters and projects one table",
          "remove the joins, aggregates, DISTINCT, LIMIT, the clock and server calls, or remove \"mode: events\"");
    }
    return new CompiledQuery(name, version(plan), text, plan, skipInitial, false, false, sinks, "");
  }

  /**
   * Stands in for a query that has run before, and can no longer be planned. It reads nothing and
   * is always in error, so its sinks keep what they have.
   */
  public static CompiledQuery failed(
      String name,
      QueryText text,
      ResultSchema schema,
      String failure,
      boolean skipInitial,
      List<QuerySink> sinks) {
    QueryPlan plan =
        new QueryPlan(new Relation.Constant(schema.types(), List.of()), schema, List.of());
    return new CompiledQuery(
        name, Digest.hex(failure), text, plan, skipInitial, false, false, sinks, failure);
  }

  /** The same query, with or without {@code on-edit: skip} and {@code on-error: skip}. */
  public CompiledQuery skipping(boolean edits, boolean errors) {
    String own = failure.isEmpty() ? version(plan) : Digest.hex(failure);
    return new CompiledQuery(
        name,
        errors ? Digest.hex(own + SKIPPING_ERRORS) : own,
        text,
        plan,
        skipInitial,
        edits,
        errors,
        sinks,
        failure);
  }

  public static QueryText text(
      String sql, @Nullable List<String> key, boolean everyWrite, QueryOptions options) {
    return new QueryText(
        sql,
        key,
        everyWrite,
        new QueryText.Options(
            options.assumeImmutable(),
            options.serverCalls(),
            options.recursionLimit(),
            options.skipsErrors()));
  }

  /** Changes with an edit that can change the result. */
  public long textDigest() {
    int limit = text.options().recursionLimit();
    return Digest.of(
        text.sql()
            + "\0"
            + text.key()
            + (limit == QueryOptions.DEFAULT.recursionLimit() ? "" : "\0" + limit)
            + (skipsErrors ? SKIPPING_ERRORS : ""));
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

  /** The first of the spaces that hold the result. */
  public long resultSpace() {
    return resultSpace(name, version);
  }

  public static long resultSpace(String name, String version) {
    return Digest.of("result\0" + name + "\0" + version) & ~0xFL;
  }

  /** Changes when a served copy must be built again. */
  public String copyVersion() {
    return everyWrite() ? version + " events" : version;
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
