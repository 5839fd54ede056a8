package dev.deltagate.source.postgres.reader.catalog;

import dev.deltagate.client.postgres.Sql;
import dev.deltagate.model.catalog.TableName;
import dev.deltagate.model.change.CapturedTable;
import dev.deltagate.source.postgres.reader.offset.Gap;
import dev.deltagate.source.postgres.reader.offset.LoadedTable;
import dev.deltagate.source.postgres.reader.shared.OffsetTracker;
import dev.deltagate.source.postgres.reader.shared.ReaderContext;
import dev.deltagate.source.postgres.server.TableInspection;
import dev.deltagate.source.postgres.server.TableInspector;
import java.sql.SQLException;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.TimeUnit;

/**
 * Decides when to compare the catalog with the tables that the queries were planned for, and with
 * the {@link dev.deltagate.source.postgres.server.TableVersion}s in the offset.
 *
 * <p>The catalog shows the present, while the stream may be behind it. So one check finds all DDL
 * up to the point that is being read, and perhaps some later DDL too.
 *
 * <p>A check is usually one small query, for a checksum of the {@code xmin}s of the catalog rows
 * that matter. The tables are inspected only when that checksum has changed.
 */
public final class CatalogWatcher {
  private static final long INTERVAL_NANOS = TimeUnit.SECONDS.toNanos(1);

  private static final String CHECKSUM =
      """
      SELECT txid_current_snapshot(), count(*) || ' ' || sum(hashtextextended(version::text, kind)::numeric)
      FROM (SELECT ?::oid[] AS oids) AS watched, LATERAL (
        SELECT 1, xmin FROM pg_class WHERE oid = ANY (oids)
        UNION ALL SELECT 2, xmin FROM pg_attribute WHERE attrelid = ANY (oids) AND attnum > 0
        UNION ALL SELECT 3, xmin FROM pg_inherits WHERE inhparent = ANY (oids) OR inhrelid = ANY (oids)
        UNION ALL SELECT 4, xmin FROM pg_index WHERE indrelid = ANY (oids)
        UNION ALL SELECT 5, xmin FROM pg_namespace
          WHERE oid IN (SELECT relnamespace FROM pg_class WHERE oid = ANY (oids))
        UNION ALL SELECT 6, xmin FROM pg_type WHERE oid = ANY (oids)
        UNION ALL SELECT 7, xmin FROM pg_enum WHERE enumtypid = ANY (oids)
        UNION ALL SELECT 11, xmin FROM pg_policy WHERE polrelid = ANY (oids)
        UNION ALL SELECT 12, xmin FROM pg_class WHERE oid IN (SELECT ev_class FROM pg_rewrite w
          JOIN pg_depend d ON d.classid = w.tableoid AND d.objid = w.oid
          WHERE d.refclassid = 'pg_class'::regclass AND d.refobjid = ANY (oids))
        UNION ALL SELECT 13, oid::text::xid FROM pg_roles WHERE rolsuper OR rolbypassrls
        UNION ALL SELECT 14, xmin FROM pg_auth_members
        UNION ALL SELECT 8, xmin FROM pg_publication
        UNION ALL SELECT 9, xmin FROM pg_publication_rel %s) AS versions (kind, version)
      """;

  /** A table and its ancestors, through any of which a partition may be published. */
  private static final String ANCESTORS =
      """
      WITH RECURSIVE lineage (oid) AS (
        SELECT ?::oid UNION SELECT inhparent FROM lineage JOIN pg_inherits ON inhrelid = lineage.oid)
      TABLE lineage
      """;

  private final ReaderContext context;
  private final OffsetTracker tracker;
  private final String query;

  /** The object ids of the tables and types that the checksum covers, as an array's text. */
  private String watched = "{}";

  private Poll last = Poll.NONE;
  private long checkedNanos;

  /**
   * The result of the checksum query.
   *
   * @param snapshot which transactions were visible to it, as {@code xmin:xmax:running,...}
   */
  private record Poll(String snapshot, String checksum) {
    static final Poll NONE = new Poll("", "");

    boolean saw(long xid) {
      String[] parts = snapshot.split("[:,]", -1);
      // The log has only the low 32 bits of a transaction id, so compare them modulo 2^32.
      return parts.length > 2
          && (int) (xid - Long.parseLong(parts[1])) < 0
          && Arrays.stream(parts, 2, parts.length)
              .noneMatch(
                  running -> !running.isEmpty() && (int) Long.parseLong(running) == (int) xid);
    }
  }

  public CatalogWatcher(ReaderContext context, OffsetTracker tracker) throws SQLException {
    this.context = context;
    this.tracker = tracker;
    this.query =
        CHECKSUM.formatted(
            Sql.majorVersion(context.control()) >= 15
                ? "UNION ALL SELECT 10, xmin FROM pg_publication_namespace"
                : "");
  }

  /** Makes the next check inspect the tables, as it must after a load has added some. */
  public void forceFullCheck() {
    last = Poll.NONE;
  }

  public void checkIfDue() throws SQLException {
    if (System.nanoTime() - checkedNanos >= INTERVAL_NANOS) {
      check();
    }
  }

  /**
   * Makes sure that a check has seen the DDL of this transaction. The slot can send a transaction
   * before it is visible to other sessions, for example while its commit waits for a synchronous
   * standby. This waits until it is visible.
   */
  public void checkAfter(long xid) throws SQLException {
    while (!last.saw(xid)) {
      check();
      if (!last.saw(xid)) {
        context.periodic().runDue();
        context.periodic().pause();
      }
    }
  }

  /**
   * Throws a {@link Gap} or a refusal if DDL has made the state unusable. After harmless DDL, it
   * stores the tables' new versions in the offset.
   */
  public void check() throws SQLException {
    checkedNanos = System.nanoTime();
    Poll poll = poll();
    if (!poll.checksum.equals(last.checksum)) {
      poll =
          Sql.transaction(
              context.control(), "ISOLATION LEVEL REPEATABLE READ", this::compareTables);
      context
          .publication()
          .comment()
          .recordPartitions(
              tracker.tables().stream()
                  .filter(table -> context.capture(table.name()).isPresent())
                  .map(LoadedTable::version)
                  .toList());
    }
    last = poll;
  }

  private Poll compareTables() throws SQLException {
    TableInspector inspector = new TableInspector(context.control(), context.options());
    Map<TableName, TableInspection> inspections = new HashMap<>();
    Set<String> oids = new HashSet<>();
    for (CapturedTable capture : context.captures()) {
      TableInspection inspection = DdlChecks.requireAsPlanned(capture, inspector.inspect(capture));
      inspections.put(capture.table().name(), inspection);
      inspection.version().parts().forEach(part -> oids.add(Long.toString(part.oid())));
      oids.addAll(inspection.types());
      oids.addAll(
          Sql.texts(context.control(), ANCESTORS, Long.toString(inspection.version().oid())));
    }
    for (LoadedTable table : tracker.tables()) {
      TableInspection inspection = inspections.get(table.name());
      if (inspection != null) {
        DdlChecks.requireAsLoaded(
            context.control(), table, context.capture(table.name()).orElseThrow(), inspection);
        tracker.replace(table.refreshed(inspection.version()));
      }
    }
    watched = Sql.numbers(oids);
    return poll();
  }

  private Poll poll() throws SQLException {
    return Sql.first(
            context.control(), query, row -> new Poll(row.getString(1), row.getString(2)), watched)
        .orElseThrow();
  }
}
