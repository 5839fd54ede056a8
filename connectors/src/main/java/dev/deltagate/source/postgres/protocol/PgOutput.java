package dev.deltagate.source.postgres.protocol;

import dev.deltagate.model.cursor.Lsn;
import dev.deltagate.model.cursor.Transaction;
import dev.deltagate.model.value.DataException;
import dev.deltagate.model.value.Times;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;

/**
 * Parses the messages of a logical replication stream, in {@code pgoutput}'s protocol version 1.
 *
 * <p>Debezium's decoder is not used, because it completes each Relation message with the key and
 * column details that the catalog has now, which may be later than the write. This one reads only
 * the message.
 */
final class PgOutput {
  /** The server's clock counts from 2000. */
  static final long EPOCH_MICROS = Times.EPOCH_DAY * Times.DAY;

  private static final ReplicationMessage IGNORED = new ReplicationMessage.Ignored();

  private PgOutput() {}

  static ReplicationMessage parse(byte[] bytes) {
    ByteBuffer in = ByteBuffer.wrap(bytes);
    try {
      ReplicationMessage message = frame(in);
      if (in.hasRemaining()) {
        throw malformed("it goes on past its end");
      }
      return message;
    } catch (BufferUnderflowException e) {
      throw malformed("it ends early");
    }
  }

  private static ReplicationMessage frame(ByteBuffer in) {
    byte kind = in.get();
    long position = in.getLong();
    in.getLong();
    if (kind == 'k') {
      return new ReplicationMessage.Keepalive(position, in.get() != 0);
    }
    expect(kind, 'w');
    long sentMicros = in.getLong();
    byte tag = in.get();
    return switch (tag) {
      case 'B' -> begin(in, sentMicros);
      case 'C' -> commit(in);
      case 'R' -> relation(in);
      case 'I', 'U', 'D' -> write(tag, in);
      case 'T' -> truncate(in);
      case 'M' -> message(in);
      case 'Y', 'O' -> {
        in.position(in.limit());
        yield IGNORED;
      }
      default -> throw malformed("its kind is " + tag);
    };
  }

  private static ReplicationMessage begin(ByteBuffer in, long sentMicros) {
    long commitLsn = in.getLong();
    long micros = in.getLong();
    return new ReplicationMessage.Begin(
        new Transaction(unsigned(in), commitLsn, micros + EPOCH_MICROS), sentMicros - micros);
  }

  private static ReplicationMessage commit(ByteBuffer in) {
    in.get();
    ReplicationMessage.Commit commit = new ReplicationMessage.Commit(in.getLong(), in.getLong());
    in.getLong();
    if (!Lsn.isAfter(commit.endLsn(), commit.commitLsn())) {
      throw malformed("a commit ends before it starts");
    }
    return commit;
  }

  private static ReplicationMessage relation(ByteBuffer in) {
    long oid = unsigned(in);
    String name = string(in) + "." + string(in);
    boolean full = in.get() == 'f';
    List<ReplicationMessage.Attribute> attributes = new ArrayList<>();
    for (int count = in.getChar(); count > 0; count--) {
      boolean key = (in.get() & 1) != 0;
      attributes.add(new ReplicationMessage.Attribute(string(in), unsigned(in), key));
      in.getInt();
    }
    return new ReplicationMessage.Relation(oid, name, full, attributes);
  }

  private static ReplicationMessage write(byte tag, ByteBuffer in) {
    long relation = unsigned(in);
    byte part = in.get();
    Tuple before = null;
    if (tag != 'I' && (part == 'K' || part == 'O')) {
      before = tuple(in);
      if (tag == 'D') {
        return new ReplicationMessage.RowWrite(relation, false, before, null);
      }
      part = in.get();
    }
    if (tag == 'D') {
      throw malformed("a delete has no old row");
    }
    expect(part, 'N');
    return new ReplicationMessage.RowWrite(relation, tag == 'I', before, tuple(in));
  }

  private static Tuple tuple(ByteBuffer in) {
    int[] ranges = new int[2 * in.getChar()];
    for (int i = 0; i < ranges.length; i += 2) {
      byte kind = in.get();
      if (kind == 'n' || kind == 'u') {
        ranges[i] = kind == 'n' ? Tuple.NULL : Tuple.UNCHANGED;
        continue;
      }
      expect(kind, 't');
      int length = in.getInt();
      if (length < 0 || length > in.remaining()) {
        throw malformed("a value is longer than the message");
      }
      ranges[i] = in.arrayOffset() + in.position();
      ranges[i + 1] = length;
      in.position(in.position() + length);
    }
    return new Tuple(in.array(), ranges);
  }

  private static ReplicationMessage truncate(ByteBuffer in) {
    long count = unsigned(in);
    in.get();
    List<Long> relations = new ArrayList<>();
    while (relations.size() < count) {
      relations.add(unsigned(in));
    }
    return new ReplicationMessage.Truncate(relations);
  }

  private static ReplicationMessage message(ByteBuffer in) {
    in.get();
    in.getLong();
    String prefix = string(in);
    if (in.getInt() != in.remaining()) {
      throw malformed("its content has another length than it says");
    }
    String content = StandardCharsets.UTF_8.decode(in).toString();
    return prefix.equals(ReplicationMessage.LogicalMessage.PREFIX)
        ? new ReplicationMessage.LogicalMessage(content)
        : IGNORED;
  }

  private static String string(ByteBuffer in) {
    int start = in.arrayOffset() + in.position();
    int length = 0;
    while (in.get() != 0) {
      length++;
    }
    return new String(in.array(), start, length, StandardCharsets.UTF_8);
  }

  private static long unsigned(ByteBuffer in) {
    return Integer.toUnsignedLong(in.getInt());
  }

  private static void expect(byte found, char wanted) {
    if (found != wanted) {
      throw malformed("it has byte " + found + " in place of '" + wanted + "'");
    }
  }

  private static DataException malformed(String why) {
    return new DataException("a replication message is malformed: " + why);
  }
}
