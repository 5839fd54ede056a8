package dev.deltagate.source.postgres.protocol;

import dev.deltagate.model.cursor.Transaction;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What a replication stream carries. Object ids and transaction ids are unsigned. */
public sealed interface ReplicationMessage {
  /** The server has decoded the log up to {@code position}, which is the end of a record. */
  record Keepalive(long position, boolean wantsReply) implements ReplicationMessage {}

  /**
   * Opens a transaction that has already committed.
   *
   * @param ageMicros how long before this message it did, by the server's clock
   */
  record Begin(Transaction transaction, long ageMicros) implements ReplicationMessage {}

  /**
   * Ends the transaction. Its commit record starts at {@code commitLsn} and ends at {@code endLsn}.
   */
  record Commit(long commitLsn, long endLsn) implements ReplicationMessage {}

  /**
   * A table as it was when the writes that follow were made.
   *
   * @param full whether old rows are sent whole
   */
  record Relation(long oid, String name, boolean full, List<Attribute> attributes)
      implements ReplicationMessage {}

  /** A column of a {@link Relation}; a key column is part of the replica identity. */
  record Attribute(String name, long type, boolean key) {}

  /**
   * A change to rows. A transaction has the same ones, in the same order, every time it is read.
   */
  sealed interface Write extends ReplicationMessage {}

  /**
   * An insert has only {@code after}, and a delete only {@code before}. An update has {@code
   * before} if its key changed or its table is {@link Relation#full}.
   */
  record RowWrite(long relation, boolean inserts, @Nullable Tuple before, @Nullable Tuple after)
      implements Write {}

  /** One {@code TRUNCATE} statement. */
  record Truncate(List<Long> relations) implements Write {}

  /**
   * What a pipeline wrote with {@code pg_logical_emit_message}. Only a stream that asks for
   * messages has any.
   */
  record LogicalMessage(String content) implements ReplicationMessage {
    public static final String PREFIX = "deltagate";
  }

  /** A type's name, a replication origin or another program's message: nothing about rows. */
  record Ignored() implements ReplicationMessage {}
}
