package dev.deltagate.source.postgres.reader.snapshot;

import dev.deltagate.client.postgres.ServerErrors;
import dev.deltagate.client.postgres.SessionSettings;
import dev.deltagate.client.postgres.Sql;
import dev.deltagate.model.catalog.Column;
import dev.deltagate.model.catalog.TableName;
import dev.deltagate.model.change.CapturedTable;
import dev.deltagate.model.change.Change;
import dev.deltagate.problem.Reason;
import dev.deltagate.source.postgres.protocol.ReplicationConnection;
import dev.deltagate.source.postgres.protocol.RowDecoder;
import dev.deltagate.source.postgres.reader.catalog.DdlChecks;
import dev.deltagate.source.postgres.reader.offset.Gap;
import dev.deltagate.source.postgres.reader.offset.LoadedTable;
import dev.deltagate.source.postgres.reader.shared.ChangeBatcher;
import dev.deltagate.source.postgres.reader.shared.ReaderContext;
import dev.deltagate.source.postgres.server.TableInspection;
import dev.deltagate.source.postgres.server.TableInspector;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import org.postgresql.PGConnection;
import org.postgresql.copy.CopyOut;

/** Some tables as they were at one position, read by several connections in ranges of pages. */
final class Snapshot implements AutoCloseable {
  /** The fewest pages that are worth a range, or a connection, of their own. */
  private static final long RANGE_PAGES = 256;

  private static final int RANGES_PER_CONNECTION = 4;

  /** The partitions of some tables at every level, including any that are being detached. */
  private static final String DESCENDANTS =
      """
      WITH RECURSIVE family (oid) AS (
        SELECT unnest(?::oid[]) UNION SELECT inhrelid FROM family JOIN pg_inherits ON inhparent = family.oid)
      TABLE family
      """;

  private final ReaderContext context;
  private final ReplicationConnection.ExportedSnapshot exported;
  private final List<Connection> connections = new ArrayList<>();
  private final List<LoadedTable> tables = new ArrayList<>();
  private final Queue<Range> ranges = new ConcurrentLinkedQueue<>();
  private final List<TableInspection> inspections = new ArrayList<>();

  /** The partitioned tables whose rows the role cannot filter by {@code tableoid}. */
  private final List<Long> unfiltered = new ArrayList<>();

  private record Range(CapturedTable capture, String query) {}

  private Snapshot(ReaderContext context, ReplicationConnection.ExportedSnapshot exported) {
    this.context = context;
    this.exported = exported;
  }

  /**
   * Imports the snapshot and locks the tables. After that, the connection that exported it may be
   * closed.
   */
  static Snapshot open(
      ReaderContext context,
      ReplicationConnection.ExportedSnapshot exported,
      List<CapturedTable> captures)
      throws SQLException {
    Snapshot snapshot = new Snapshot(context, exported);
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

  List<LoadedTable> tables() {
    return tables;
  }

  List<TableInspection> inspections() {
    return inspections;
  }

  private void plan(List<CapturedTable> captures) throws SQLException {
    Connection first = connect();
    TableInspector inspector = new TableInspector(first, context.options());
    for (CapturedTable capture : captures) {
      TableInspection inspection = DdlChecks.requireAsPlanned(capture, inspector.inspect(capture));
      inspections.add(inspection);
      tables.add(LoadedTable.of(capture, inspection));
    }
    lock(first);
    TableInspector present = new TableInspector(context.control(), context.options());
    long pages = 0;
    for (int i = 0; i < captures.size(); i++) {
      CapturedTable capture = captures.get(i);
      requireUntouched(
          tables.get(i), capture, DdlChecks.requireAsPlanned(capture, present.inspect(capture)));
      pages += divide(first, capture, inspections.get(i));
    }
    long wanted =
        Math.min(
            Math.min(context.subscription().parallelism(), ranges.size()), 1 + pages / RANGE_PAGES);
    try {
      while (connections.size() < wanted) {
        lock(connect());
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
  private void lock(Connection connection) throws SQLException {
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

  /** Queues a table's ranges, and returns its size in pages. The last range has no upper end. */
  private long divide(Connection connection, CapturedTable capture, TableInspection inspection)
      throws SQLException {
    String leaves = Sql.numbers(inspection.version().leaves());
    List<Long> sizes =
        Sql.list(
            connection,
            "SELECT pg_relation_size(leaf) / current_setting('block_size')::int FROM unnest(?::oid[]) AS leaf",
            row -> row.getLong(1),
            leaves);
    long pages = sizes.stream().mapToLong(Long::longValue).sum();
    long longest = sizes.stream().mapToLong(Long::longValue).max().orElse(0);
    int parallelism = context.subscription().parallelism();
    long count =
        parallelism == 1 || !mayRead(connection, inspection, "ctid")
            ? 1
            : Math.max(
                1, Math.min(pages / RANGE_PAGES, (long) parallelism * RANGES_PER_CONNECTION));
    boolean plain = inspection.members().size() == 1 && !sizes.isEmpty();
    boolean filtered = !plain && mayRead(connection, inspection, "tableoid");
    if (!plain && !filtered) {
      unfiltered.add(inspection.version().oid());
    }
    String select =
        "SELECT %s FROM %s WHERE %s"
            .formatted(
                Sql.identifiers(capture.columns().stream().map(Column::name).toList()),
                (plain ? "ONLY " : "") + inspection.name(),
                filtered ? "tableoid = ANY ('" + leaves + "'::oid[])" : "true");
    for (long i = 0; i < count; i++) {
      String from = i == 0 ? "" : " AND ctid >= '(" + longest * i / count + ",0)'";
      String to = i == count - 1 ? "" : " AND ctid < '(" + longest * (i + 1) / count + ",0)'";
      ranges.add(new Range(capture, "COPY (" + select + from + to + ") TO STDOUT"));
    }
    return pages;
  }

  /** A role with grants on single columns usually has none on the system columns. */
  private static boolean mayRead(Connection connection, TableInspection table, String column)
      throws SQLException {
    return Sql.holds(
        connection,
        "SELECT has_column_privilege(?::oid, ?::text, 'SELECT')",
        Long.toString(table.version().oid()),
        column);
  }

  /**
   * A query reads the partitions that a table has now, whatever its snapshot, and our locks do not
   * stop one from being attached. Its rows may then have been copied, so the load must be repeated.
   */
  private void requireNoNewPartition() throws SQLException {
    String tables = Sql.numbers(unfiltered);
    if (!unfiltered.isEmpty()
        && !Set.copyOf(Sql.texts(connections.get(0), DESCENDANTS, tables))
            .containsAll(Sql.texts(context.control(), DESCENDANTS, tables))) {
      throw new SQLException("a partition was attached during the snapshot", "40001");
    }
  }

  /** Starts a load, and sends every row. */
  void copyTo(ChangeBatcher batcher) throws SQLException, InterruptedException {
    batcher.beginLoad(
        tables,
        inspections.stream()
            .flatMap(inspection -> inspection.members().stream())
            .filter(member -> member.part().filenode() != 0)
            .mapToLong(TableInspection.Member::estimatedRows)
            .sum());
    BlockingQueue<List<Change>> batches = new ArrayBlockingQueue<>(2 * connections.size());
    ExecutorService threads =
        Executors.newFixedThreadPool(
            connections.size(), task -> new Thread(task, "snapshot-" + context.options().name()));
    try {
      List<Future<?>> workers = new ArrayList<>();
      for (Connection connection : connections) {
        workers.add(threads.submit(() -> copyRanges(connection, batches)));
      }
      while (!workers.isEmpty() || !batches.isEmpty()) {
        List<Change> batch = batches.poll(5, TimeUnit.MILLISECONDS);
        if (batch != null) {
          batcher.addAll(batch);
        }
        context.periodic().runDue();
        for (int i = workers.size() - 1; i >= 0; i--) {
          if (workers.get(i).isDone()) {
            rethrow(workers.remove(i));
          }
        }
      }
      requireNoNewPartition();
    } finally {
      threads.shutdownNow();
    }
  }

  private long copyRanges(Connection connection, BlockingQueue<List<Change>> batches)
      throws SQLException, InterruptedException {
    long rows = 0;
    for (Range range = ranges.poll(); range != null; range = ranges.poll()) {
      TableName name = range.capture.table().name();
      long id = name.id();
      RowDecoder decoder = new RowDecoder(name, range.capture.columns());
      CopyOut copy = connection.unwrap(PGConnection.class).getCopyAPI().copyOut(range.query);
      List<Change> batch = new ArrayList<>();
      int sizeBytes = 0;
      for (byte[] line = copy.readFromCopy(); line != null; line = copy.readFromCopy()) {
        Change insert = new Change.Insert(id, decoder.decodeCopy(line));
        batch.add(insert);
        sizeBytes += ChangeBatcher.sizeBytes(insert);
        if (sizeBytes >= ChangeBatcher.BATCH_BYTES) {
          batches.put(batch);
          batch = new ArrayList<>();
          sizeBytes = 0;
        }
      }
      batches.put(batch);
      rows += copy.getHandledRowCount();
    }
    return rows;
  }

  private static void rethrow(Future<?> worker) throws SQLException, InterruptedException {
    try {
      worker.get();
    } catch (ExecutionException e) {
      if (e.getCause() instanceof SQLException error) {
        throw error;
      }
      throw e.getCause() instanceof RuntimeException error
          ? error
          : new IllegalStateException(e.getCause());
    }
  }

  @Override
  public void close() throws SQLException {
    for (Connection connection : connections) {
      connection.abort(Runnable::run);
    }
  }
}
