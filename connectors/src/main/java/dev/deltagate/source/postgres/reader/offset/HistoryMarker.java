package dev.deltagate.source.postgres.reader.offset;

import dev.deltagate.client.postgres.ServerErrors;
import dev.deltagate.client.postgres.Sql;
import dev.deltagate.model.codec.ByteReader;
import dev.deltagate.model.codec.ByteWriter;
import dev.deltagate.model.cursor.Transaction;
import dev.deltagate.source.postgres.protocol.ReplicationMessage;
import dev.deltagate.source.postgres.server.Wal;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.UUID;

/**
 * Something in the log that only the history which was read can have. After a restore from a copy,
 * a server uses the same positions again for other transactions, so a position alone proves
 * nothing.
 *
 * @param from it commits at or after this position
 * @param until it has ended by this position
 * @param token a transaction's id and commit time, or the content of a message
 */
public record HistoryMarker(long from, long until, String token) {
  /** Format 1 stored none. */
  public static final HistoryMarker NONE = new HistoryMarker(0, 0, "");

  private static final String INSUFFICIENT_PRIVILEGE = "42501";

  /** A transaction that was read; {@code end} is its end, or for a partly read one its commit. */
  public static HistoryMarker of(Transaction transaction, long end) {
    return new HistoryMarker(transaction.commitLsn(), end, token(transaction));
  }

  /** A slot that was made at this position. An older slot of its name is of another history. */
  public static HistoryMarker ofNewSlot(long position) {
    return new HistoryMarker(position - 1, position, "new slot");
  }

  /**
   * A snapshot leaves no trace in an existing slot, so this writes a message to the log. It touches
   * no table. A role that may not write one has no landmark until its next transaction.
   */
  public static HistoryMarker afterSnapshot(Connection connection, long position)
      throws SQLException {
    String token = UUID.randomUUID().toString();
    try {
      Sql.transaction(
          connection,
          "",
          () -> {
            Sql.execute(connection, "SET LOCAL synchronous_commit = local");
            return Sql.text(
                connection,
                "SELECT pg_logical_emit_message(true, ?::text, ?::text)",
                ReplicationMessage.Marker.PREFIX,
                token);
          });
    } catch (SQLException e) {
      if (ServerErrors.state(e).equals(INSUFFICIENT_PRIVILEGE)) {
        return NONE;
      }
      throw e;
    }
    return new HistoryMarker(position - 1, Wal.end(connection), token);
  }

  public boolean matches(ReplicationMessage message) {
    return (message instanceof ReplicationMessage.Begin begin
            && begin.transaction().commitLsn() == from
            && token.equals(token(begin.transaction())))
        || (message instanceof ReplicationMessage.Marker marker && token.equals(marker.content()));
  }

  private static String token(Transaction transaction) {
    return transaction.xid() + "@" + transaction.commitMicros();
  }

  void write(ByteWriter out) {
    out.writeUnsigned(from).writeUnsigned(until).writeString(token);
  }

  static HistoryMarker read(ByteReader in) {
    return new HistoryMarker(in.readUnsigned(), in.readUnsigned(), in.readString());
  }
}
