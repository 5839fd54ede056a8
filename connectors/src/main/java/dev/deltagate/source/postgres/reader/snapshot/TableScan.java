package dev.deltagate.source.postgres.reader.snapshot;

import dev.deltagate.client.postgres.Sql;
import dev.deltagate.model.catalog.Column;
import dev.deltagate.model.change.CapturedTable;
import dev.deltagate.source.postgres.protocol.RowDecoder;
import dev.deltagate.source.postgres.reader.offset.LoadedTable;
import dev.deltagate.source.postgres.reader.offset.PageRange;
import dev.deltagate.source.postgres.reader.offset.TableProgress;
import dev.deltagate.source.postgres.server.TableInspection;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import org.postgresql.PGConnection;
import org.postgresql.copy.CopyOut;

/** How one table is read from a snapshot: its ranges of pages, and the queries for them. */
final class TableScan {
  /** The fewest pages that are worth a range, or a connection, of their own. */
  static final long MIN_RANGE_PAGES = 256;

  /** A range is read again if it is cut short, and a round cannot end inside one. */
  private static final long MAX_RANGE_PAGES = 4096;

  private static final long RANGES_PER_TABLE = 64;

  /** A range spans all partitions, and should not be a few scattered pages of each. */
  private static final long PAGES_PER_PARTITION = 64;

  /** Only in the heap is a row known to keep its {@code ctid} until it is written. */
  private static final String IS_HEAP =
      """
      SELECT bool_and(amname = 'heap') FROM pg_class c JOIN pg_am a ON a.oid = c.relam
      WHERE c.oid = ANY (?::oid[])
      """;

  private final CapturedTable capture;
  private final TableInspection inspection;
  private final LoadedTable table;

  /** The size of each partition, or of the table itself, in pages. */
  private final List<Long> sizes;

  private final long longest;
  private final boolean divisible;
  private final boolean seesLaterPartitions;
  private final String select;

  /** The connection is in the snapshot, and has locked the table. */
  TableScan(Connection connection, CapturedTable capture, TableInspection inspection)
      throws SQLException {
    this.capture = capture;
    this.inspection = inspection;
    this.table = LoadedTable.of(capture, inspection);
    String leaves = Sql.numbers(inspection.version().leaves());
    sizes =
        Sql.list(
            connection,
            "SELECT pg_relation_size(leaf) / current_setting('block_size')::int FROM unnest(?::oid[]) AS leaf",
            row -> row.getLong(1),
            leaves);
    longest = Math.max(1, sizes.stream().mapToLong(Long::longValue).max().orElse(0));
    divisible = mayRead(connection, inspection, "ctid") && Sql.holds(connection, IS_HEAP, leaves);
    boolean plain = inspection.members().size() == 1 && !sizes.isEmpty();
    boolean filtered = !plain && mayRead(connection, inspection, "tableoid");
    seesLaterPartitions = !plain && !filtered;
    select =
        "SELECT %s FROM %s WHERE %s"
            .formatted(
                Sql.identifiers(capture.columns().stream().map(Column::name).toList()),
                (plain ? "ONLY " : "") + inspection.name(),
                filtered ? "tableoid = ANY ('" + leaves + "'::oid[])" : "true");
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

  CapturedTable capture() {
    return capture;
  }

  TableInspection inspection() {
    return inspection;
  }

  LoadedTable table() {
    return table;
  }

  long id() {
    return table.layout().id();
  }

  long pages() {
    return sizes.stream().mapToLong(Long::longValue).sum();
  }

  long estimatedRows() {
    return inspection.members().stream()
        .filter(member -> member.part().filenode() != 0)
        .mapToLong(TableInspection.Member::estimatedRows)
        .sum();
  }

  /** Whether it is partitioned, and the role cannot filter its rows by {@code tableoid}. */
  boolean seesLaterPartitions() {
    return seesLaterPartitions;
  }

  /**
   * Whether a later round can go on with it. Without a key, a row that is sent again would count
   * twice. And the log never takes back the rows of a partition that came after the snapshot.
   */
  boolean isResumable() {
    return !table.layout().identity().isEmpty() && !seesLaterPartitions;
  }

  /** Nothing read. Pages that are added later hold only rows that are in the log. */
  TableProgress start() {
    return new TableProgress(List.of(new PageRange(0, longest)), 0);
  }

  /** The unread pages, in ranges of one query each. */
  List<PageRange> divide(TableProgress progress) {
    if (!divisible && !progress.unread().isEmpty()) {
      return List.of(new PageRange(0, Long.MAX_VALUE));
    }
    long pages = Math.max(1, pages());
    long most = Math.max(MAX_RANGE_PAGES, PAGES_PER_PARTITION * sizes.size());
    long rangePages = Math.max(MIN_RANGE_PAGES, Math.min(pages / RANGES_PER_TABLE, most));
    long step = Math.max(1, rangePages * longest / pages);
    List<PageRange> ranges = new ArrayList<>();
    for (PageRange unread : progress.unread()) {
      for (long from = unread.from(); from < unread.to(); from += step) {
        ranges.add(new PageRange(from, Math.min(from + step, unread.to())));
      }
    }
    return ranges;
  }

  /** Starts to copy the rows in a range. */
  CopyOut copy(Connection connection, PageRange range) throws SQLException {
    return copyWhere(
        connection,
        (range.from() == 0 ? "true" : "ctid >= '(" + range.from() + ",0)'")
            + (range.to() >= longest ? "" : " AND ctid < '(" + range.to() + ",0)'"));
  }

  /** Starts to copy the rows that meet a condition. */
  CopyOut copyWhere(Connection connection, String condition) throws SQLException {
    return connection
        .unwrap(PGConnection.class)
        .getCopyAPI()
        .copyOut("COPY (" + select + " AND " + condition + ") TO STDOUT");
  }

  RowDecoder newDecoder() {
    return new RowDecoder(capture.layout(), capture.columns());
  }
}
