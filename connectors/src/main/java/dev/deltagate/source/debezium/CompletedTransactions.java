package dev.deltagate.source.debezium;

import dev.deltagate.model.codec.ByteReader;
import dev.deltagate.model.codec.ByteWriter;
import dev.deltagate.model.cursor.Lsn;
import dev.deltagate.source.debezium.input.Envelope;
import java.util.HashMap;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.Map;

/**
 * The latest transactions that have been read to their END. A restarted Debezium sends some of them
 * again. A change event does not say where its transaction ends, so a repeat cannot be recognised
 * by position, only by its transaction id.
 */
final class CompletedTransactions {
  private static final int REMEMBERED = 20_000;

  /** For each id, oldest first: its cursor, and the furthest LSN that a repeat of it may have. */
  private final LinkedHashMap<Long, Done> recent = new LinkedHashMap<>();

  /** The cursor of the last transaction that was forgotten. */
  private long horizon;

  private record Done(long cursor, long highestLsn) {}

  void add(long xid, long cursor, long highestLsn) {
    recent.put(xid, new Done(cursor, highestLsn));
    if (recent.size() > REMEMBERED) {
      Iterator<Done> oldest = recent.values().iterator();
      horizon = Lsn.max(horizon, oldest.next().cursor);
      oldest.remove();
    }
  }

  /** Adds the transactions that were read for other tables. Some may be among these. */
  void addAll(CompletedTransactions other) {
    Map<Long, Done> both = new HashMap<>(recent);
    other.recent.forEach(
        (xid, done) ->
            both.merge(
                xid, done, (a, b) -> new Done(a.cursor, Lsn.max(a.highestLsn, b.highestLsn))));
    horizon = Lsn.max(horizon, other.horizon);
    recent.clear();
    both.entrySet().stream()
        .sorted((a, b) -> Long.compareUnsigned(a.getValue().cursor, b.getValue().cursor))
        .forEach(
            entry -> add(entry.getKey(), entry.getValue().cursor, entry.getValue().highestLsn));
  }

  boolean has(long xid) {
    return recent.containsKey(xid);
  }

  /**
   * Whether an END, or a change, belongs to a completed transaction. One whose id is no longer
   * remembered is judged by its position.
   */
  boolean includes(Envelope event) {
    if (recent.containsKey(event.xid())) {
      return true;
    }
    if (horizon == 0) {
      return false;
    }
    long before = event.isEnd() ? event.endLsn().orElse(1) - 1 : event.previousCommit();
    return before != 0 && Lsn.isAfter(horizon, before);
  }

  /**
   * Whether a change of a completed transaction is after all that were taken from it, and so was
   * missed rather than repeated.
   */
  boolean lacks(Envelope change) {
    Done done = recent.get(change.xid());
    return done != null && Lsn.isAfter(change.lsn(), done.highestLsn);
  }

  void write(ByteWriter out) {
    out.writeUnsigned(horizon).writeUnsigned(recent.size());
    long xid = 0;
    long cursor = 0;
    for (Map.Entry<Long, Done> entry : recent.entrySet()) {
      Done done = entry.getValue();
      out.writeSigned(entry.getKey() - xid)
          .writeSigned(done.cursor - cursor)
          .writeSigned(done.cursor - done.highestLsn);
      xid = entry.getKey();
      cursor = done.cursor;
    }
  }

  static CompletedTransactions read(ByteReader in) {
    CompletedTransactions completed = new CompletedTransactions();
    completed.horizon = in.readUnsigned();
    long xid = 0;
    long cursor = 0;
    for (int count = in.readCount(); count > 0; count--) {
      xid += in.readSigned();
      cursor += in.readSigned();
      completed.recent.put(xid, new Done(cursor, cursor - in.readSigned()));
    }
    return completed;
  }
}
