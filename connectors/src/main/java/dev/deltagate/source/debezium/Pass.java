package dev.deltagate.source.debezium;

import dev.deltagate.model.codec.ByteReader;
import dev.deltagate.model.codec.ByteWriter;
import dev.deltagate.model.codec.Codec;
import dev.deltagate.model.value.Row;
import dev.deltagate.source.debezium.journal.Lane;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.stream.LongStream;

/** One reading of the journal from its beginning, and how far it has got. Stored in checkpoints. */
final class Pass {
  /** Where each lane goes on. */
  final Map<String, Lane.Place> places = new TreeMap<>();

  /** The lanes that have shown a change, and so are past the snapshot. */
  final Set<String> streaming = new TreeSet<>();

  Completed completed = new Completed();
  boolean inSnapshot = true;
  boolean snapshotEnded;
  long snapshotLsn;

  /** When Debezium began to read the last of the snapshot's tables, by its own clock. */
  long snapshotMicros;

  /** The tables whose snapshot has shown a row. Not stored, since a load never resumes. */
  final Set<String> snapshotted = new TreeSet<>();

  /** Transactions that have had a BEGIN and no END, though another's END has come since. */
  final Set<Long> interrupted = new TreeSet<>();

  LargeValues large = new LargeValues();

  /** The cursor of the last whole transaction, or the snapshot's. */
  long cursor;

  /** How many END records have been taken, and whether the last lacked an LSN. */
  long ends;

  boolean bare;

  /**
   * Of the open transaction: its cursor, or 0, and the changes of each table that have been taken.
   */
  long openCursor;

  final Map<String, Tally> taken = new TreeMap<>();
  long furthest;
  long commitMicros;
  boolean wrote;

  /** Deletes that wait for their table's next event, which may be the rest of a change of key. */
  final Map<String, Held> held = new TreeMap<>();

  record Held(long lsn, Row row, boolean changesKey) {}

  void closeTransaction() {
    openCursor = 0;
    taken.clear();
    held.clear();
    furthest = 0;
    commitMicros = 0;
    wrote = false;
  }

  void write(ByteWriter out) {
    Codec.writeList(
        List.copyOf(places.entrySet()),
        out,
        (lane, o) ->
            o.writeString(lane.getKey())
                .writeUnsigned(lane.getValue().offset())
                .writeUnsigned(lane.getValue().line()));
    Codec.writeList(List.copyOf(streaming), out, (lane, o) -> o.writeString(lane));
    Codec.writeList(
        List.copyOf(taken.entrySet()),
        out,
        (table, o) -> table.getValue().write(o.writeString(table.getKey())));
    completed.write(out);
    out.writeBoolean(inSnapshot).writeBoolean(snapshotEnded).writeBoolean(wrote).writeBoolean(bare);
    LongStream.of(snapshotLsn, cursor, openCursor, furthest, commitMicros, ends)
        .forEach(out::writeUnsigned);
    out.writeUnsigned(held.size());
    held.forEach(
        (table, delete) ->
            out.writeString(table)
                .writeUnsigned(delete.lsn)
                .writeSized(delete.row.bytes())
                .writeBoolean(delete.changesKey));
    out.writeUnsigned(snapshotMicros);
    Codec.writeList(List.copyOf(interrupted), out, (xid, o) -> o.writeUnsigned(xid));
    large.write(out);
  }

  static Pass read(ByteReader in, int format) {
    Pass pass = new Pass();
    for (int count = in.readCount(); count > 0; count--) {
      pass.places.put(in.readString(), new Lane.Place(in.readUnsigned(), in.readUnsigned()));
    }
    pass.streaming.addAll(Codec.readList(in, ByteReader::readString));
    Map<String, Long> counted = new TreeMap<>();
    for (int count = in.readCount(); count > 0; count--) {
      if (format == 1) {
        counted.put(in.readString(), in.readUnsigned());
      } else {
        pass.taken.put(in.readString(), Tally.read(in));
      }
    }
    pass.completed = Completed.read(in);
    pass.inSnapshot = in.readBoolean();
    pass.snapshotEnded = in.readBoolean();
    pass.wrote = in.readBoolean();
    pass.bare = in.readBoolean();
    pass.snapshotLsn = in.readUnsigned();
    pass.cursor = in.readUnsigned();
    pass.openCursor = in.readUnsigned();
    pass.furthest = in.readUnsigned();
    pass.commitMicros = in.readUnsigned();
    pass.ends = in.readUnsigned();
    for (int count = in.readCount(); count > 0; count--) {
      pass.held.put(
          in.readString(),
          new Held(in.readUnsigned(), Row.wrap(in.readSized()), format > 1 && in.readBoolean()));
    }
    counted.forEach((table, taken) -> pass.taken.put(table, Tally.ofCount(taken, pass.furthest)));
    if (format > 1) {
      pass.snapshotMicros = in.readUnsigned();
      pass.interrupted.addAll(Codec.readList(in, ByteReader::readUnsigned));
      pass.large = LargeValues.read(in);
    }
    return pass;
  }
}
