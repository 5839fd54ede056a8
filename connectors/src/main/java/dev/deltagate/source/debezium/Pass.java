package dev.deltagate.source.debezium;

import dev.deltagate.source.debezium.journal.Lane;
import dev.deltagate.value.ByteReader;
import dev.deltagate.value.ByteWriter;
import dev.deltagate.value.Row;
import dev.deltagate.wire.Codec;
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

  /** The cursor of the last whole transaction, or the snapshot's. */
  long cursor;

  /** How many END records have been taken, and whether the last lacked an LSN. */
  long ends;

  boolean bare;

  /**
   * Of the open transaction: its cursor, or 0, and how many changes of each table have been taken.
   */
  long openCursor;

  final Map<String, Long> taken = new TreeMap<>();
  long furthest;
  long commitMicros;
  boolean wrote;

  /** Deletes that wait for their table's next event, which may be the rest of a change of key. */
  final Map<String, Held> held = new TreeMap<>();

  record Held(long lsn, Row row) {}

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
        (table, o) -> o.writeString(table.getKey()).writeUnsigned(table.getValue()));
    completed.write(out);
    out.writeBoolean(inSnapshot).writeBoolean(snapshotEnded).writeBoolean(wrote).writeBoolean(bare);
    LongStream.of(snapshotLsn, cursor, openCursor, furthest, commitMicros, ends)
        .forEach(out::writeUnsigned);
    out.writeUnsigned(held.size());
    held.forEach(
        (table, delete) ->
            out.writeString(table).writeUnsigned(delete.lsn).writeSized(delete.row.bytes()));
  }

  static Pass read(ByteReader in) {
    Pass pass = new Pass();
    for (int count = in.readCount(); count > 0; count--) {
      pass.places.put(in.readString(), new Lane.Place(in.readUnsigned(), in.readUnsigned()));
    }
    pass.streaming.addAll(Codec.readList(in, ByteReader::readString));
    for (int count = in.readCount(); count > 0; count--) {
      pass.taken.put(in.readString(), in.readUnsigned());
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
      pass.held.put(in.readString(), new Held(in.readUnsigned(), Row.wrap(in.readSized())));
    }
    return pass;
  }
}
