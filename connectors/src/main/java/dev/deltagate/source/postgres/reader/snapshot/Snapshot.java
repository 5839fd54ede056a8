package dev.deltagate.source.postgres.reader.snapshot;

import dev.deltagate.client.postgres.ServerErrors;
import dev.deltagate.client.postgres.SessionSettings;
import dev.deltagate.client.postgres.Sql;
import dev.deltagate.model.change.CapturedTable;
import dev.deltagate.problem.Reason;
import dev.deltagate.source.postgres.protocol.ReplicationConnection;
import dev.deltagate.source.postgres.reader.catalog.DdlChecks;
import dev.deltagate.source.postgres.reader.offset.Gap;
import dev.deltagate.source.postgres.reader.offset.LoadedTable;
import dev.deltagate.source.postgres.reader.shared.ReaderContext;
import dev.deltagate.source.postgres.server.TableInspection;
import dev.deltagate.source.postgres.server.TableInspector;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Some tables as they were at one position, and the connections that see them so. */
final class Snapshot implements AutoCloseable {
  /** The partitions of some tables at every level, including any that are being detached. */
  private static final String DESCENDANTS =
      """
      WITH RECURSIVE family (oid) AS (
        SELECT unnest(?::oid[]) UNION SELECT inhrelid FROM family JOIN pg_inherits ON inhparent = family.oid)
      TABLE family
      """;

  private final ReaderContext context;
  private final ReplicationConnection.ExportedSnapshot exported;
  private final ReplicationConnection.SystemIdentity system;
  private final long horizon;
  private final List<Connection> connections = new ArrayList<>();
  private final List<TableScan> scans = new ArrayList<>();

  private long clockMicros;

  private Snapshot(
      ReaderContext context,
      ReplicationConnection.ExportedSnapshot exported,
      ReplicationConnection.SystemIdentity system,
      long horizon) {
    this.context = context;
    this.exported = exported;
    this.system = system;
    this.horizon = horizon;
  }

  /**
   * Imports the snapshot and locks the tables. After that, the connection that exported it may be
   * closed.
   */
  static Snapshot open(
      ReaderContext context,
      ReplicationConnection.ExportedSnapshot exported,
      ReplicationConnection.SystemIdentity system,
      long horizon,
      List<CapturedTable> captures)
      throws SQLException {
    Snapshot snapshot = new Snapshot(context, exported, system, horizon);
    try {
      snapshot.plan(captures);
      return snapshot;
    } catch (SQLException | RuntimeException e) {
      snapshot.close();
      throw e;
    }
  }

  long position() {
    return exported.position();
  }

  ReplicationConnection.SystemIdentity system() {
    return system;
  }

  /** Every transaction with a lower id had ended by the position. */
  long horizon() {
    return horizon;
  }

  /** The server's time just after the position, since 1970; 0 if no query reads the clock. */
  long clockMicros() {
    return clockMicros;
  }

  /** There is at least one. */
  List<Connection> connections() {
    return connections;
  }

  List<TableScan> scans() {
    return scans;
  }

  List<LoadedTable> tables() {
    return scans.stream().map(TableScan::table).toList();
  }

  List<TableInspection> inspections() {
    return scans.stream().map(TableScan::inspection).toList();
  }

  long estimatedRows() {
    return scans.stream().mapToLong(TableScan::estimatedRows).sum();
  }

  private void plan(List<CapturedTable> captures) throws SQLException {
    Connection first = connect();
    if (context.subscription().timed()) {
      clockMicros =
          Long.parseLong(
              Sql.text(first, "SELECT (extract(epoch FROM clock_timestamp()) * 1000000)::bigint"));
    }
    TableInspector inspector = new TableInspector(first, context.options());
    List<TableInspection> inspections = new ArrayList<>();
    for (CapturedTable capture : captures) {
      inspections.add(DdlChecks.requireAsPlanned(capture, inspector.inspect(capture)));
    }
    lock(first, inspections);
    TableInspector present = new TableInspector(context.control(), context.options());
    long pages = 0;
    long ranges = 0;
    for (int i = 0; i < captures.size(); i++) {
      CapturedTable capture = captures.get(i);
      requireUntouched(
          LoadedTable.of(capture, inspections.get(i)),
          capture,
          DdlChecks.requireAsPlanned(capture, present.inspect(capture)));
      TableScan scan = new TableScan(first, capture, inspections.get(i));
      scans.add(scan);
      pages += scan.pages();
      ranges += scan.divide(scan.start()).size();
    }
    long wanted =
        Math.min(
            Math.min(context.subscription().parallelism(), ranges),
            1 + pages / TableScan.MIN_RANGE_PAGES);
    try {
      while (connections.size() < wanted) {
        lock(connect(), inspections);
      }
    } catch (SQLException e) {
      // 53300 is too_many_connections. The connections that are open then read all the ranges.
      if (!ServerErrors.state(e).equals("53300")) {
        throw e;
      }
    }
  }

  private Connection connect() throws SQLException {
    Connection connection = context.options().endpoint().connect(Map.of("socketTimeout", "0"));
    connections.add(connection);
    SessionSettings.set(
        connection,
        Map.of(
            "row_security", "'off'",
            "lock_timeout", "'10s'",
            "enable_tidscan", "'on'",
            "max_parallel_workers_per_gather", "'0'"));
    Sql.execute(
        connection,
        "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET TRANSACTION SNAPSHOT "
            + Sql.literal(exported.snapshot()));
    SessionSettings.applyToTransaction(connection);
    return connection;
  }

  /**
   * Locks all tables on this connection before any is read. If a connection locked a table only
   * when it got to it, it could queue behind an {@code ALTER TABLE} that itself waits for another
   * of our connections, and the snapshot would stall.
   */
  private static void lock(Connection connection, List<TableInspection> inspections)
      throws SQLException {
    for (TableInspection inspection : inspections) {
      // This locks the partitions too. Unlike LOCK TABLE, it needs a grant on only one column.
      Sql.execute(connection, "SELECT FROM " + inspection.name() + " LIMIT 0");
    }
  }

  /**
   * Checks that the table was not truncated or rewritten between the snapshot's export and the
   * lock. Those commands are not MVCC-safe: the snapshot would see the table as empty. The error is
   * reported as a serialization failure, so that the job restarts and takes another snapshot.
   */
  private void requireUntouched(LoadedTable table, CapturedTable capture, TableInspection now)
      throws SQLException {
    try {
      DdlChecks.requireAsLoaded(context.control(), table, capture, now);
      if (!now.version().parts().containsAll(table.version().parts())) {
        throw new Gap("table " + table.name() + " was truncated or rewritten");
      }
    } catch (Gap gap) {
      throw new SQLException("as the snapshot began, " + Reason.of(gap), "40001", gap);
    }
  }

  /**
   * A query reads the partitions that a table has now, whatever its snapshot, and our locks do not
   * stop one from being attached. Its rows may then have been copied, so the load must be repeated.
   */
  void requireNoNewPartition() throws SQLException {
    List<Long> unfiltered =
        scans.stream()
            .filter(TableScan::seesLaterPartitions)
            .map(scan -> scan.table().version().oid())
            .toList();
    String tables = Sql.numbers(unfiltered);
    if (!unfiltered.isEmpty()
        && !Set.copyOf(Sql.texts(connections.get(0), DESCENDANTS, tables))
            .containsAll(Sql.texts(context.control(), DESCENDANTS, tables))) {
      throw new SQLException("a partition was attached during the snapshot", "40001");
    }
  }

  @Override
  public void close() throws SQLException {
    for (Connection connection : connections) {
      connection.abort(Runnable::run);
    }
  }
}
