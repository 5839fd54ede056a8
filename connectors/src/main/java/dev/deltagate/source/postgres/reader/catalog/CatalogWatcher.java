package dev.deltagate.source.postgres.reader.catalog;

import dev.deltagate.client.postgres.Sql;
import dev.deltagate.model.catalog.TableName;
import dev.deltagate.model.change.CapturedTable;
import dev.deltagate.source.postgres.reader.offset.Gap;
import dev.deltagate.source.postgres.reader.offset.LoadedTable;
import dev.deltagate.source.postgres.reader.offset.OutdatedPlan;
import dev.deltagate.source.postgres.reader.offset.StaleTables;
import dev.deltagate.source.postgres.reader.shared.OffsetTracker;
import dev.deltagate.source.postgres.reader.shared.ReaderContext;
import dev.deltagate.source.postgres.server.TableInspection;
import dev.deltagate.source.postgres.server.TableInspector;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;

/**
 * Decides when to compare the catalog with the tables that the queries were planned for, and with
 * the {@link dev.deltagate.source.postgres.server.TableVersion}s in the offset.
 *
 * <p>The catalog shows the present, while the stream may be behind it. So one check finds all DDL
 * up to the point that is being read, and perhaps some later DDL too. No transaction is sent before
 * a check has seen it, so in a backlog one check covers many.
 *
 * <p>A check is usually one small query, for a checksum of the {@code xmin}s of the catalog rows
 * that matter. The tables are inspected only when that checksum has changed. Before a transaction
 * is sent, a quicker query over fewer of those rows is enough.
 */
public final class CatalogWatcher {
  private static final long INTERVAL_NANOS = TimeUnit.SECONDS.toNanos(1);

  /** However many transactions come, checks for them begin at least this far apart. */
  private static final long GAP_NANOS = TimeUnit.MILLISECONDS.toNanos(1);

  /** A transaction that is not yet visible nearly always is a moment later. */
  private static final long FIRST_RETRY_NANOS = TimeUnit.MICROSECONDS.toNanos(100);

  private static final long LAST_RETRY_NANOS = TimeUnit.MILLISECONDS.toNanos(20);

  /**
   * The catalog rows by which a table's content can go stale, or a column's name can come to mean
   * another. Their kinds are below 10.
   */
  private static final String CONTENT_ROWS =
      """
      SELECT 1, xmin FROM pg_class WHERE oid = ANY (oids)
      UNION ALL SELECT 2, xmin FROM pg_inherits WHERE inhparent = ANY (oids)
      UNION ALL SELECT 3, xmin FROM pg_enum WHERE enumtypid = ANY (oids)
      UNION ALL SELECT 4, xmin FROM pg_rewrite WHERE ev_class = ANY (oids)
      UNION ALL SELECT 9, xmin FROM pg_proc WHERE oid = ANY (oids)
      UNION ALL SELECT 5, xmin FROM pg_publication
      UNION ALL SELECT 6, xmin FROM pg_publication_rel WHERE prrelid = ANY (oids)
      UNION ALL SELECT 8, xmin FROM pg_attribute
        WHERE attrelid = ANY (ARRAY(SELECT oid FROM pg_class WHERE relname = ANY (names))) AND attnum > 0
      """;

  private static final String SCHEMA_PUBLICATION_ROWS =
      "UNION ALL SELECT 7, xmin FROM pg_publication_namespace ";

  private static final String OTHER_ROWS =
      """
      UNION ALL SELECT 10, xmin FROM pg_attribute WHERE attrelid = ANY (oids) AND attnum > 0
      UNION ALL SELECT 11, xmin FROM pg_inherits WHERE inhrelid = ANY (oids)
      UNION ALL SELECT 12, xmin FROM pg_index WHERE indrelid = ANY (oids)
      UNION ALL SELECT 13, xmin FROM pg_namespace
        WHERE oid IN (SELECT relnamespace FROM pg_class WHERE oid = ANY (oids))
      UNION ALL SELECT 14, xmin FROM pg_type WHERE oid = ANY (oids)
      UNION ALL SELECT 15, xmin FROM pg_policy WHERE polrelid = ANY (oids)
      UNION ALL SELECT 16, oid::text::xid FROM pg_roles WHERE rolsuper OR rolbypassrls
      UNION ALL SELECT 20, xmin FROM pg_proc WHERE oid >= 16384
      UNION ALL SELECT 21, xmin FROM pg_operator WHERE oid >= 16384
      UNION ALL SELECT 22, xmin FROM pg_cast WHERE oid >= 16384
      UNION ALL SELECT 23, xmin FROM pg_constraint WHERE contypid >= 16384
      UNION ALL SELECT 17, xmin FROM pg_auth_members
      UNION ALL SELECT 18, xmin FROM pg_publication_rel
      UNION ALL SELECT 19, xmin FROM pg_class WHERE relname = ANY (names) AND relpersistence <> 't'
      """;

  /**
   * The arrays are written into the text. The server then plans it once, which takes far longer
   * than running it.
   */
  private static final String CHECKSUMS =
      """
      SELECT txid_current_snapshot(), concat('#', sum(hash) FILTER (WHERE kind < 10)), concat('#', sum(hash))
      FROM (SELECT %s::oid[] AS oids, %s::name[] AS names) AS watched, LATERAL (%s) AS versions (kind, version),
        LATERAL (SELECT hashtextextended(version::text, kind) AS hash) AS hashes
      """;

  private static final String NAMED =
      "SELECT oid FROM pg_class WHERE relname = ANY (?::name[]) AND relpersistence <> 't'";

  /** A table and its ancestors, through any of which a partition may be published. */
  private static final String ANCESTORS =
      """
      WITH RECURSIVE lineage (oid) AS (
        SELECT ?::oid UNION SELECT inhparent FROM lineage JOIN pg_inherits ON inhrelid = lineage.oid)
      TABLE lineage
      """;

  private final ReaderContext context;
  private final OffsetTracker tracker;
  private final String contentRows;

  /** The names that the queries use, as an array's text. */
  private final String names;

  /** The object ids of the tables, views and types that the checksum covers, as an array's text. */
  private String watched = "{}";

  private Poll last = Poll.NONE;
  private long checkedNanos;

  /** The latest poll, whole or quick, after which the content was as at the last check. */
  private Poll lastQuick = Poll.NONE;

  private long polledNanos;

  /**
   * The result of the checksum query, and which transactions were visible to it: those before
   * {@code xmax} that were not running. The log has only the low 32 bits of a transaction id, so
   * ids are compared modulo 2^32.
   */
  private record Poll(int xmax, Set<Integer> running, String content, String checksum) {
    static final Poll NONE = new Poll(0, Set.of(), "", "");

    /** Reads a snapshot in the form {@code xmin:xmax:running,...}. */
    static Poll of(String snapshot, String content, String checksum) {
      List<Integer> ids =
          Arrays.stream(snapshot.split("[:,]", 0)).map(id -> (int) Long.parseLong(id)).toList();
      return new Poll(ids.get(1), Set.copyOf(ids.subList(2, ids.size())), content, checksum);
    }

    boolean saw(long xid) {
      return !checksum.isEmpty() && (int) xid - xmax < 0 && !running.contains((int) xid);
    }
  }

  public CatalogWatcher(ReaderContext context, OffsetTracker tracker) throws SQLException {
    this.context = context;
    this.tracker = tracker;
    this.names =
        context
            .control()
            .createArrayOf("text", PlanChecks.names(context).toArray(String[]::new))
            .toString();
    this.contentRows =
        CONTENT_ROWS + (Sql.majorVersion(context.control()) >= 15 ? SCHEMA_PUBLICATION_ROWS : "");
  }

  /** Makes the next check inspect the tables, as it must after a load has added some. */
  public void forceFullCheck() {
    last = Poll.NONE;
    lastQuick = Poll.NONE;
  }

  public void checkIfDue() throws SQLException {
    if (System.nanoTime() - checkedNanos >= INTERVAL_NANOS) {
      check();
    }
  }

  /** Whether all content is known to be fresh up to the end of this transaction. */
  public boolean isFreshAfter(long xid) {
    return lastQuick.saw(xid);
  }

  /**
   * Makes sure that no table's content has gone stale up to the end of this transaction, or throws
   * as {@link #check} does. The slot can send a transaction before it is visible to other sessions,
   * for example while its commit waits for a synchronous standby. This waits until it is visible.
   */
  public void requireFreshAfter(long xid) throws SQLException {
    long gapNanos = GAP_NANOS;
    for (long retryNanos = FIRST_RETRY_NANOS;
        !lastQuick.saw(xid);
        retryNanos = Math.min(2 * retryNanos, LAST_RETRY_NANOS)) {
      LockSupport.parkNanos(polledNanos + gapNanos - System.nanoTime());
      gapNanos = retryNanos;
      context.periodic().runDue();
      requireFresh();
    }
  }

  /** Makes sure that no table's content has gone stale by now, or throws as {@link #check} does. */
  public void requireFresh() throws SQLException {
    polledNanos = System.nanoTime();
    Poll quick = poll(contentRows);
    if (quick.content.equals(last.content)) {
      lastQuick = quick;
    } else {
      check();
    }
  }

  /** Makes sure that a check has seen all DDL up to the end of this transaction. */
  public void checkAfter(long xid) throws SQLException {
    requireFreshAfter(xid);
    if (!last.saw(xid)) {
      check();
    }
  }

  /**
   * Throws a {@link Gap} or {@link OutdatedPlan} if DDL has made the state unusable. After harmless
   * DDL, it stores the tables' new versions in the offset.
   */
  public void check() throws SQLException {
    checkedNanos = System.nanoTime();
    Poll poll = poll(contentRows + OTHER_ROWS);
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
    lastQuick = poll;
  }

  private Poll compareTables() throws SQLException {
    TableInspector inspector = new TableInspector(context.control(), context.options());
    Map<TableName, TableInspection> inspections = new HashMap<>();
    Set<String> oids = new HashSet<>(Sql.texts(context.control(), NAMED, names));
    for (CapturedTable capture : context.captures()) {
      TableInspection inspection = DdlChecks.requireAsPlanned(capture, inspector.inspect(capture));
      inspections.put(capture.table().name(), inspection);
      inspection.version().parts().forEach(part -> oids.add(Long.toString(part.oid())));
      oids.addAll(inspection.types());
      oids.addAll(
          Sql.texts(context.control(), ANCESTORS, Long.toString(inspection.version().oid())));
    }
    PlanChecks.requireSameMeaning(context);
    oids.addAll(PlanChecks.typeOids(context));
    oids.addAll(PlanChecks.functionOids(context));
    List<StaleTables.Finding> findings = new ArrayList<>();
    for (LoadedTable table : tracker.tables()) {
      TableInspection inspection = inspections.get(table.name());
      if (inspection != null) {
        try {
          DdlChecks.requireAsLoaded(
              context.control(), table, context.capture(table.name()).orElseThrow(), inspection);
          tracker.replace(table.refreshed(inspection.version()));
        } catch (StaleTables stale) {
          findings.addAll(stale.findings());
        }
      }
    }
    if (!findings.isEmpty()) {
      throw new StaleTables(findings);
    }
    watched = Sql.numbers(oids);
    return poll(contentRows + OTHER_ROWS);
  }

  private Poll poll(String rows) throws SQLException {
    return Sql.first(
            context.control(),
            CHECKSUMS.formatted(Sql.literal(watched), Sql.literal(names), rows),
            row -> Poll.of(row.getString(1), row.getString(2), row.getString(3)))
        .orElseThrow();
  }
}
