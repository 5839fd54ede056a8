package dev.deltagate.source.postgres.reader.offset;

import dev.deltagate.model.codec.ByteReader;
import dev.deltagate.model.codec.ByteWriter;
import dev.deltagate.model.cursor.Transaction;
import dev.deltagate.source.postgres.protocol.ReplicationMessage;
import dev.deltagate.source.postgres.server.LogMessages;
import dev.deltagate.source.postgres.server.Wal;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.UUID;

/**
 * An entry of the log that proves the server still has the history that was read. A server that is
 * restored from a copy uses the same LSNs again for other transactions, so an LSN alone proves
 * nothing. The marker is usually the last transaction that the source read.
 *
 * @param from the entry commits at or after this position
 * @param until the entry has ended by this position
 * @param token a transaction's id and commit time, or the content of a logical message
 */
public record HistoryMarker(long from, long until, String token) {
  /** No marker, as in an offset of format 1. The history is then not checked. */
  public static final HistoryMarker NONE = new HistoryMarker(0, 0, "");

  /**
   * A transaction that was read. {@code end} is its end LSN, or its commit LSN while it is only
   * partly read.
   */
  public static HistoryMarker of(Transaction transaction, long end) {
    return new HistoryMarker(transaction.commitLsn(), end, token(transaction));
  }

  /**
   * The marker after a snapshot that created the slot. It matches nothing in the log, and need not:
   * the slot starts at this position, so a slot of that name that is further back must belong to
   * another history.
   */
  public static HistoryMarker ofNewSlot(long position) {
    return new HistoryMarker(position - 1, position, "new slot");
  }

  /**
   * The marker after a snapshot beside an existing slot. Such a snapshot leaves nothing in the log,
   * so this writes a logical message with a random token. That touches no table. If the role may
   * not write one, there is no marker until the next transaction is read.
   */
  public static HistoryMarker afterSnapshot(Connection connection, long position)
      throws SQLException {
    String token = UUID.randomUUID().toString();
    return LogMessages.writeIfAllowed(connection, token)
        ? new HistoryMarker(position - 1, Wal.end(connection), token)
        : NONE;
  }

  public boolean matches(ReplicationMessage message) {
    return (message instanceof ReplicationMessage.Begin begin
            && begin.transaction().commitLsn() == from
            && token.equals(token(begin.transaction())))
        || (message instanceof ReplicationMessage.LogicalMessage logical
            && token.equals(logical.content()));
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
