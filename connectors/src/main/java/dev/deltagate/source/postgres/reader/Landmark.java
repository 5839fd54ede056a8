package dev.deltagate.source.postgres.reader;

import dev.deltagate.client.postgres.ServerErrors;
import dev.deltagate.client.postgres.Sql;
import dev.deltagate.model.codec.ByteReader;
import dev.deltagate.model.codec.ByteWriter;
import dev.deltagate.model.cursor.Transaction;
import dev.deltagate.source.postgres.protocol.LogMessage;
import dev.deltagate.source.postgres.server.Log;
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
record Landmark(long from, long until, String token) {
  /** Format 1 stored none. */
  static final Landmark NONE = new Landmark(0, 0, "");

  private static final String INSUFFICIENT_PRIVILEGE = "42501";

  /** A transaction that was read; {@code end} is its end, or for a partly read one its commit. */
  static Landmark of(Transaction transaction, long end) {
    return new Landmark(transaction.commitLsn(), end, token(transaction));
  }

  /** A slot that was made at this position. An older slot of its name is of another history. */
  static Landmark ofNewSlot(long position) {
    return new Landmark(position - 1, position, "new slot");
  }

  /**
   * A snapshot leaves no trace in an existing slot, so this writes a message to the log. It touches
   * no table. A role that may not write one has no landmark until its next transaction.
   */
  static Landmark afterSnapshot(Connection connection, long position) throws SQLException {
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
                LogMessage.Marker.PREFIX,
                token);
          });
    } catch (SQLException e) {
      if (ServerErrors.state(e).equals(INSUFFICIENT_PRIVILEGE)) {
        return NONE;
      }
      throw e;
    }
    return new Landmark(position - 1, Log.end(connection), token);
  }

  boolean is(LogMessage message) {
    return (message instanceof LogMessage.Begin begin
            && begin.transaction().commitLsn() == from
            && token.equals(token(begin.transaction())))
        || (message instanceof LogMessage.Marker marker && token.equals(marker.content()));
  }

  private static String token(Transaction transaction) {
    return transaction.xid() + "@" + transaction.commitMicros();
  }

  void write(ByteWriter out) {
    out.writeUnsigned(from).writeUnsigned(until).writeString(token);
  }

  static Landmark read(ByteReader in) {
    return new Landmark(in.readUnsigned(), in.readUnsigned(), in.readString());
  }
}
