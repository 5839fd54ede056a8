package dev.deltagate.source.postgres.server;

import dev.deltagate.client.postgres.Sql;
import dev.deltagate.model.cursor.Lsn;
import java.sql.Connection;
import java.sql.SQLException;

/** Where the server's write-ahead log stands. */
public final class Wal {
  static final String END =
      "CASE WHEN pg_is_in_recovery() THEN pg_last_wal_replay_lsn() ELSE pg_current_wal_flush_lsn() END";

  private static final int PAGE_BYTES = 8192;
  private static final int PAGE_HEADER_BYTES = 24;
  private static final int SMALLEST_SEGMENT_BYTES = 1 << 20;
  private static final int SEGMENT_HEADER_BYTES = 40;

  private Wal() {}

  /** The end of what is on disk, which is as far as a slot can be read. */
  public static long end(Connection connection) throws SQLException {
    return Lsn.parse(Sql.text(connection, "SELECT " + END));
  }

  /** A position after every commit, asynchronous ones too, that a slot will soon reach. */
  public static long now(Connection connection) throws SQLException {
    if (isStandby(connection)) {
      return end(connection);
    }
    long inserted = Lsn.parse(Sql.text(connection, "SELECT pg_current_wal_insert_lsn()"));
    if (!reaches(end(connection), inserted)) {
      // The server may not flush a partly filled page until something commits. Taking a transaction
      // id makes this statement a commit.
      Sql.execute(connection, "SELECT txid_current()");
    }
    return inserted;
  }

  /**
   * Whether a reader that is at {@code recordEnd} has read everything up to {@code position}. This
   * is a plain comparison, except when a record exactly fills a page. The server then reports its
   * position as just past the next page's header, where no record ends, and a reader could wait for
   * it for ever.
   */
  public static boolean reaches(long recordEnd, long position) {
    int header =
        recordEnd % SMALLEST_SEGMENT_BYTES == 0
            ? SEGMENT_HEADER_BYTES
            : recordEnd % PAGE_BYTES == 0 ? PAGE_HEADER_BYTES : 0;
    return !Lsn.isAfter(position, recordEnd + header);
  }

  /** A transaction id after that of every transaction that has ended. */
  public static long nextXid(Connection connection) throws SQLException {
    return Long.parseLong(
        Sql.text(connection, "SELECT txid_snapshot_xmax(txid_current_snapshot())"));
  }

  /** A standby does not list the running transactions, so only those before all of them count. */
  public static String transactionSnapshot(Connection connection) throws SQLException {
    return Sql.text(
        connection,
        """
        SELECT CASE WHEN pg_is_in_recovery() THEN format('%1$s:%1$s:', txid_snapshot_xmin(s)) ELSE s::text END
        FROM txid_current_snapshot() s""");
  }

  public static boolean isStandby(Connection connection) throws SQLException {
    return Sql.holds(connection, "SELECT pg_is_in_recovery()");
  }
}
