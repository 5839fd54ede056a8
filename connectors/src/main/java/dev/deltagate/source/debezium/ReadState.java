package dev.deltagate.source.debezium;

import dev.deltagate.model.codec.ByteReader;
import dev.deltagate.model.codec.ByteWriter;
import dev.deltagate.model.codec.Codec;
import dev.deltagate.model.cursor.Lsn;
import dev.deltagate.model.value.Row;
import dev.deltagate.source.debezium.input.EnvelopeQueue;
import dev.deltagate.source.debezium.input.StoredInput;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.stream.LongStream;

/**
 * How far the input has been read, counted from its beginning. It is stored in checkpoints, and a
 * load starts a new one.
 */
final class ReadState {
  /** For each queue's name, where to resume. */
  final Map<String, EnvelopeQueue.Offset> offsets = new TreeMap<>();

  /**
   * For a table and a queue, the offset up to which the table's events have been read already. Only
   * tables that were loaded separately have one, and it matters only where they share a queue.
   */
  private final Map<String, Map<String, Long>> floors = new TreeMap<>();

  /** The queues that have had a transaction's change, and so are past the snapshot. */
  final Set<String> streaming = new TreeSet<>();

  CompletedTransactions completed = new CompletedTransactions();

  /** True until every row of Debezium's snapshot has been taken. */
  boolean inSnapshot = true;

  /**
   * Whether the row that Debezium flags as the snapshot's last has been seen. Other partitions may
   * still have rows.
   */
  boolean lastSnapshotRowSeen;

  long snapshotLsn;

  /** When Debezium began to read the last of the snapshot's tables, by its own clock. */
  long snapshotMicros;

  /** The tables whose snapshot has shown a row. Not stored, since a load never resumes. */
  final Set<String> snapshotted = new TreeSet<>();

  /** Transactions that have had a BEGIN and no END, though another's END has come since. */
  final Set<Long> interrupted = new TreeSet<>();

  ToastedValues toasted = new ToastedValues();

  /** The cursor of the last whole transaction, or the snapshot's. */
  long cursor;

  /** How many END records have been taken, and whether the last lacked an LSN. */
  long ends;

  boolean endsLackLsn;

  /**
   * The cursor of the transaction that is partly taken, or 0. The fields below describe that
   * transaction.
   */
  long openCursor;

  final Map<String, TakenChanges> taken = new TreeMap<>();
  long highestLsn;
  long commitMicros;

  /** Whether it has had a change of a table that is read. */
  boolean wrote;

  /** Deletes that wait for their table's next event, which may be the rest of a change of key. */
  final Map<String, HeldDelete> heldDeletes = new TreeMap<>();

  record HeldDelete(long lsn, Row row, boolean changesKey) {}

  /** Whether a table's event at the head of a queue has been read before. */
  boolean hasRead(String collection, EnvelopeQueue queue) {
    Long floor = floors.getOrDefault(collection, Map.of()).get(queue.name());
    return floor != null && queue.afterHead().value() <= floor;
  }

  /** Whether some table was loaded from a snapshot of its own, rather than from the beginning. */
  boolean isFromSeparateLoads() {
    return !floors.isEmpty();
  }

  /**
   * Takes in tables that were read separately, up to the same transaction as this state. A queue is
   * resumed where the table that has read the least of it stopped.
   *
   * @param own the tables that this state has read
   */
  void join(List<String> own, Map<String, ReadState> loaded, StoredInput input) {
    Map<String, ReadState> all = new HashMap<>(loaded);
    own.forEach(collection -> all.put(collection, this));
    Set<String> queues = new TreeSet<>();
    all.values().forEach(state -> queues.addAll(state.offsets.keySet()));
    loaded.keySet().forEach(collection -> floors.put(collection, new TreeMap<>()));
    Comparator<EnvelopeQueue.Offset> order = Comparator.comparingLong(EnvelopeQueue.Offset::value);
    for (String queue : queues) {
      List<EnvelopeQueue.Offset> ofHolders = new ArrayList<>();
      List<EnvelopeQueue.Offset> ofAll = new ArrayList<>();
      all.forEach(
          (collection, state) -> {
            EnvelopeQueue.Offset offset =
                state.offsets.getOrDefault(queue, EnvelopeQueue.Offset.START);
            ofAll.add(offset);
            if (input.mayHold(queue, collection)) {
              ofHolders.add(offset);
              floors
                  .computeIfAbsent(collection, name -> new TreeMap<>())
                  .merge(queue, offset.value(), Math::max);
            }
          });
      // A queue that holds no table has END records, which all have read up to the same one.
      offsets.put(
          queue,
          ofHolders.isEmpty() ? Collections.max(ofAll, order) : Collections.min(ofHolders, order));
    }
    streaming.removeIf(
        queue -> loaded.keySet().stream().anyMatch(table -> input.mayHold(queue, table)));
    for (ReadState state : loaded.values()) {
      streaming.addAll(state.streaming);
      interrupted.addAll(state.interrupted);
      completed.addAll(state.completed);
      toasted.addAll(state.toasted);
      snapshotLsn = Lsn.max(snapshotLsn, state.snapshotLsn);
      snapshotMicros = Math.max(snapshotMicros, state.snapshotMicros);
    }
    inSnapshot = false;
  }

  void closeTransaction() {
    openCursor = 0;
    taken.clear();
    heldDeletes.clear();
    highestLsn = 0;
    commitMicros = 0;
    wrote = false;
  }

  void write(ByteWriter out) {
    Codec.writeList(
        List.copyOf(offsets.entrySet()),
        out,
        (queue, o) ->
            o.writeString(queue.getKey())
                .writeUnsigned(queue.getValue().value())
                .writeUnsigned(queue.getValue().line()));
    Codec.writeList(List.copyOf(streaming), out, (queue, o) -> o.writeString(queue));
    Codec.writeList(
        List.copyOf(taken.entrySet()),
        out,
        (table, o) -> table.getValue().write(o.writeString(table.getKey())));
    completed.write(out);
    out.writeBoolean(inSnapshot)
        .writeBoolean(lastSnapshotRowSeen)
        .writeBoolean(wrote)
        .writeBoolean(endsLackLsn);
    LongStream.of(snapshotLsn, cursor, openCursor, highestLsn, commitMicros, ends)
        .forEach(out::writeUnsigned);
    out.writeUnsigned(heldDeletes.size());
    heldDeletes.forEach(
        (table, delete) ->
            out.writeString(table)
                .writeUnsigned(delete.lsn)
                .writeSized(delete.row.bytes())
                .writeBoolean(delete.changesKey));
    out.writeUnsigned(snapshotMicros);
    Codec.writeList(List.copyOf(interrupted), out, (xid, o) -> o.writeUnsigned(xid));
    toasted.write(out);
    out.writeUnsigned(floors.size());
    floors.forEach(
        (table, queues) -> {
          out.writeString(table).writeUnsigned(queues.size());
          queues.forEach((queue, floor) -> out.writeString(queue).writeUnsigned(floor));
        });
  }

  static ReadState read(ByteReader in, int format) {
    ReadState state = new ReadState();
    for (int count = in.readCount(); count > 0; count--) {
      state.offsets.put(
          in.readString(), new EnvelopeQueue.Offset(in.readUnsigned(), in.readUnsigned()));
    }
    state.streaming.addAll(Codec.readList(in, ByteReader::readString));
    Map<String, Long> counted = new TreeMap<>();
    for (int count = in.readCount(); count > 0; count--) {
      if (format == 1) {
        counted.put(in.readString(), in.readUnsigned());
      } else {
        state.taken.put(in.readString(), TakenChanges.read(in));
      }
    }
    state.completed = CompletedTransactions.read(in);
    state.inSnapshot = in.readBoolean();
    state.lastSnapshotRowSeen = in.readBoolean();
    state.wrote = in.readBoolean();
    state.endsLackLsn = in.readBoolean();
    state.snapshotLsn = in.readUnsigned();
    state.cursor = in.readUnsigned();
    state.openCursor = in.readUnsigned();
    state.highestLsn = in.readUnsigned();
    state.commitMicros = in.readUnsigned();
    state.ends = in.readUnsigned();
    for (int count = in.readCount(); count > 0; count--) {
      state.heldDeletes.put(
          in.readString(),
          new HeldDelete(
              in.readUnsigned(), Row.wrap(in.readSized()), format > 1 && in.readBoolean()));
    }
    counted.forEach(
        (table, taken) -> state.taken.put(table, TakenChanges.ofCount(taken, state.highestLsn)));
    if (format > 1) {
      state.snapshotMicros = in.readUnsigned();
      state.interrupted.addAll(Codec.readList(in, ByteReader::readUnsigned));
      state.toasted = ToastedValues.read(in);
    }
    for (int tables = format > 2 ? in.readCount() : 0; tables > 0; tables--) {
      Map<String, Long> queues = new TreeMap<>();
      state.floors.put(in.readString(), queues);
      for (int count = in.readCount(); count > 0; count--) {
        queues.put(in.readString(), in.readUnsigned());
      }
    }
    return state;
  }
}
