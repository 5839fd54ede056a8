package dev.deltagate.source.postgres.protocol;

import dev.deltagate.client.postgres.Endpoint;
import dev.deltagate.client.postgres.Sql;
import dev.deltagate.model.cursor.Lsn;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.Map;
import java.util.OptionalLong;
import java.util.UUID;
import org.postgresql.PGConnection;

/** A connection that speaks the replication protocol. */
public final class ReplicationConnection implements AutoCloseable {
  private final Connection connection;
  private final WaitingSocket socket;

  /**
   * What identifies a server's log and a database in it. LSNs from different clusters have nothing
   * to do with each other, and those of two timelines agree only up to where they part.
   */
  public record SystemIdentity(String cluster, long database, long timeline) {}

  /**
   * A new slot. The snapshot can be imported until this connection is next used.
   *
   * @param position the snapshot shows exactly the transactions that end at or before it
   */
  public record ExportedSnapshot(long position, String snapshot) {}

  private ReplicationConnection(Connection connection, WaitingSocket socket) {
    this.connection = connection;
    this.socket = socket;
  }

  public static ReplicationConnection open(Endpoint endpoint) throws SQLException {
    Connection connection =
        endpoint.connect(
            Map.of(
                "replication", "database",
                "preferQueryMode", "simple",
                "loginTimeout", "0",
                "socketTimeout", "0",
                "socketFactory", WaitingSocket.Factory.class.getName()));
    return new ReplicationConnection(connection, WaitingSocket.claim());
  }

  public SystemIdentity identifySystem() throws SQLException {
    long database =
        Long.parseLong(
            Sql.text(connection, "SELECT oid FROM pg_database WHERE datname = current_database()"));
    return command(
        "IDENTIFY_SYSTEM",
        row -> new SystemIdentity(row.getString("systemid"), database, row.getLong("timeline")));
  }

  /** Where the server's history leaves an earlier timeline; empty if it was never on it. */
  public OptionalLong endOfTimeline(long earlier, long current) throws SQLException {
    if (earlier >= current) {
      return OptionalLong.empty();
    }
    return command("TIMELINE_HISTORY " + current, row -> row.getString("content"))
        .lines()
        .map(line -> line.split("\t", -1))
        .filter(fields -> fields[0].equals(Long.toString(earlier)))
        .mapToLong(fields -> Lsn.parse(fields[1]))
        .findAny();
  }

  /** Creates a slot that lasts. This waits for every open transaction that has written. */
  public ExportedSnapshot createSlot(String name) throws SQLException {
    boolean failover = Sql.majorVersion(connection) >= 17;
    return export(
        Sql.identifier(name)
            + " LOGICAL pgoutput "
            + (failover ? "(SNAPSHOT 'export', FAILOVER)" : "EXPORT_SNAPSHOT"));
  }

  /** As {@link #createSlot}, but the slot goes with this connection. */
  public ExportedSnapshot createTemporarySlot() throws SQLException {
    String name = "deltagate_snapshot_" + UUID.randomUUID().toString().replace("-", "");
    return export(name + " TEMPORARY LOGICAL pgoutput EXPORT_SNAPSHOT");
  }

  private ExportedSnapshot export(String slot) throws SQLException {
    return command(
        "CREATE_REPLICATION_SLOT " + slot,
        row ->
            new ExportedSnapshot(
                Lsn.parse(row.getString("consistent_point")), row.getString("snapshot_name")));
  }

  /**
   * Streams the transactions whose commit record starts at or after {@code from}. If the slot has
   * passed that, the server silently starts later, so the caller must check the slot again
   * afterwards.
   */
  public ReplicationStream stream(String slot, String publication, long from, boolean messages)
      throws SQLException {
    long timeoutMillis =
        Long.parseLong(
            Sql.text(
                connection, "SELECT setting FROM pg_settings WHERE name = 'wal_sender_timeout'"));
    boolean encrypted =
        Sql.holds(connection, "SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()");
    String start =
        "START_REPLICATION SLOT %s LOGICAL %s (proto_version '1', publication_names %s, messages '%s')"
            .formatted(
                Sql.identifier(slot),
                Lsn.format(from),
                Sql.literal(Sql.identifier(publication)),
                messages);
    // A live server sends something within half of wal_sender_timeout, so a longer silence means a
    // dead connection. With that setting off, silence proves nothing.
    int silenceLimitMillis =
        timeoutMillis == 0
            ? 0
            : (int) Math.min(Math.max(60_000, 2 * timeoutMillis), Integer.MAX_VALUE);
    connection.setNetworkTimeout(Runnable::run, silenceLimitMillis);
    return new ReplicationStream(
        connection.unwrap(PGConnection.class).getCopyAPI().copyDual(start),
        socket,
        encrypted,
        silenceLimitMillis);
  }

  private <T> T command(String text, Sql.RowReader<T> reader) throws SQLException {
    try (Statement statement = connection.createStatement();
        ResultSet result = statement.executeQuery(text)) {
      result.next();
      return reader.read(result);
    }
  }

  /** Ends the command that another thread is waiting for. */
  public void cancel() throws SQLException {
    connection.unwrap(PGConnection.class).cancelQuery();
    connection.abort(Runnable::run);
  }

  /**
   * Closes without ending a running stream first, since that would read all that the server has
   * queued.
   */
  @Override
  public void close() throws SQLException {
    connection.close();
  }
}
