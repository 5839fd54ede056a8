package dev.deltagate.source.debezium;

import dev.deltagate.model.codec.ByteReader;
import dev.deltagate.model.codec.ByteWriter;
import dev.deltagate.model.codec.Codec;
import dev.deltagate.model.cursor.Lsn;
import dev.deltagate.model.value.Row;
import dev.deltagate.source.debezium.input.Envelope;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;

/**
 * The changes of one table that have been taken in the open transaction, and the rule that tells a
 * new change from a repeat.
 *
 * <p>Debezium numbers a table's changes from 1, but after a restart inside the transaction it may
 * number the rest from 1 again. So a change is recognised by its LSN, which never falls within a
 * transaction. Some changes share an LSN: the rows that a COPY puts on one page, and the delete and
 * create of a change of key. Those are told apart by their keys, or by their numbers if the table
 * has no key.
 */
final class TakenChanges {
  enum Verdict {
    NEW,
    REPEAT,
    /** It equals a row of a table without a key, and may or may not be a further copy. */
    UNKNOWN
  }

  /** A change at the latest LSN. Its row is the key, or the whole row if the table has none. */
  private record Seen(char operation, Row row, long order) {}

  private final List<Seen> latest = new ArrayList<>();

  /** The numbers under which those changes have come, as repeats too. */
  private final Set<Long> orders = new TreeSet<>();

  private long count;
  private long lsn;

  /** Format 1 kept only how many changes were taken, and the furthest LSN of any table. */
  static TakenChanges ofCount(long taken, long highestLsn) {
    TakenChanges changes = new TakenChanges();
    changes.count = taken;
    changes.lsn = highestLsn;
    changes.orders.add(taken);
    return changes;
  }

  long lsn() {
    return lsn;
  }

  long count() {
    return count;
  }

  /** Whether the latest change has come under this number. */
  boolean endsWith(long order) {
    return orders.contains(order);
  }

  /**
   * Whether the latest LSN has several inserts. That is a page of a COPY, which may have had more
   * rows.
   */
  boolean endsInsideCopy() {
    return latest.size() > 1 && latest.get(0).operation == 'c';
  }

  /**
   * Judges a change of this table and transaction.
   *
   * @param restarted whether Debezium began the transaction more than once
   */
  Verdict judge(Envelope event, TableDecoder table, boolean restarted) {
    if (count == 0 || Lsn.isAfter(event.lsn(), lsn)) {
      return Verdict.NEW;
    }
    if (latest.isEmpty()) {
      return event.order() <= count ? Verdict.REPEAT : Verdict.NEW;
    }
    if (event.lsn() != lsn) {
      return Verdict.REPEAT;
    }
    boolean renumbered = orders.size() != latest.size();
    boolean follows = event.order() > latest.get(latest.size() - 1).order && !renumbered;
    if (follows && !restarted) {
      return Verdict.NEW;
    }
    Row row = table.identify(event);
    List<Seen> equal =
        latest.stream()
            .filter(seen -> seen.operation == event.operation() && seen.row.equals(row))
            .toList();
    if (equal.isEmpty()) {
      return Verdict.NEW;
    }
    if (table.hasKey() || event.operation() != 'c') {
      return Verdict.REPEAT;
    }
    if (follows) {
      return Verdict.NEW;
    }
    boolean sameNumber = equal.stream().anyMatch(seen -> seen.order == event.order());
    return latest.size() == 1 || (sameNumber && (!restarted || equal.size() == 1))
        ? Verdict.REPEAT
        : Verdict.UNKNOWN;
  }

  void take(Envelope event, Row identity) {
    if (event.lsn() != lsn || latest.isEmpty()) {
      lsn = event.lsn();
      latest.clear();
      orders.clear();
    }
    count++;
    latest.add(new Seen(event.operation(), identity, event.order()));
    orders.add(event.order());
  }

  void repeat(Envelope event) {
    if (event.lsn() == lsn) {
      orders.add(event.order());
    }
  }

  void write(ByteWriter out) {
    out.writeUnsigned(count).writeUnsigned(lsn);
    Codec.writeList(
        latest,
        out,
        (seen, o) ->
            o.writeByte(seen.operation).writeSized(seen.row.bytes()).writeUnsigned(seen.order));
    Codec.writeList(List.copyOf(orders), out, (order, o) -> o.writeUnsigned(order));
  }

  static TakenChanges read(ByteReader in) {
    TakenChanges changes = new TakenChanges();
    changes.count = in.readUnsigned();
    changes.lsn = in.readUnsigned();
    changes.latest.addAll(
        Codec.readList(
            in, i -> new Seen((char) i.readByte(), Row.wrap(i.readSized()), i.readUnsigned())));
    changes.orders.addAll(Codec.readList(in, ByteReader::readUnsigned));
    return changes;
  }

  @Override
  public String toString() {
    return Long.toString(count);
  }
}
