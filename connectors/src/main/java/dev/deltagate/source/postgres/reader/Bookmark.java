package dev.deltagate.source.postgres.reader;

import dev.deltagate.model.codec.ByteReader;
import dev.deltagate.model.codec.ByteWriter;
import dev.deltagate.model.codec.Codec;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.source.postgres.protocol.ReplicationConnection;
import java.util.List;
import java.util.stream.LongStream;

/** All that a source needs to go on exactly after a batch. Immutable, and stored in checkpoints. */
public final class Bookmark {
  private static final int FORMAT = 2;

  /** Before the first load. */
  public static final Bookmark START =
      new Bookmark(
          new ReplicationConnection.Origin("", 0, 0),
          List.of(),
          true,
          Place.NOWHERE,
          History.EMPTY,
          Landmark.NONE,
          0);

  final ReplicationConnection.Origin origin;
  final List<LoadedTable> tables;

  /** Whether a load is unfinished, so that only another load can follow. */
  final boolean loading;

  final Place place;
  final History history;
  final Landmark landmark;

  /** How many gaps have been bridged. A position from before one may be of another history. */
  final long gaps;

  /**
   * A place in the log.
   *
   * @param cursor the last one announced, or 0 if no load has ever finished
   * @param resume where to read on. It differs from the cursor when progress is not yet announced,
   *     or when the cursor is an {@code until} in the middle of a commit record.
   * @param openCommit the commit LSN of a transaction that is partly sent, or 0
   * @param sent how many of its writes were handled, those to tables that nobody reads included
   */
  record Place(long cursor, long resume, long openCommit, long sent) {
    static final Place NOWHERE = new Place(0, 0, 0, 0);
  }

  Bookmark(
      ReplicationConnection.Origin origin,
      List<LoadedTable> tables,
      boolean loading,
      Place place,
      History history,
      Landmark landmark,
      long gaps) {
    this.origin = origin;
    this.tables = tables;
    this.loading = loading;
    this.place = place;
    this.history = history;
    this.landmark = landmark;
    this.gaps = gaps;
  }

  /** The same cursor, with no position to which the slot may be moved. */
  Bookmark unconfirmable() {
    return new Bookmark(
        origin, tables, loading, new Place(place.cursor, 0, 0, 0), History.EMPTY, landmark, gaps);
  }

  public long cursor() {
    return place.cursor;
  }

  public byte[] encode() {
    ByteWriter out = new ByteWriter().writeByte(FORMAT);
    out.writeString(origin.cluster())
        .writeUnsigned(origin.database())
        .writeUnsigned(origin.timeline());
    Codec.writeList(tables, out, LoadedTable::write);
    out.writeBoolean(loading);
    LongStream.of(place.cursor, place.resume, place.openCommit, place.sent)
        .forEach(out::writeUnsigned);
    history.write(out);
    landmark.write(out.writeUnsigned(gaps));
    return out.toArray();
  }

  public static Bookmark decode(byte[] bytes) {
    ByteReader in = new ByteReader(bytes);
    int format = in.readByte();
    if (format < 1 || format > FORMAT) {
      throw DeltagateException.refused(
          "a source's state has format "
              + format
              + ", and this version reads up to format "
              + FORMAT,
          "run the version of Deltagate that wrote it, or a later one");
    }
    ReplicationConnection.Origin origin =
        new ReplicationConnection.Origin(in.readString(), in.readUnsigned(), in.readUnsigned());
    List<LoadedTable> tables = Codec.readList(in, table -> LoadedTable.read(table, format));
    boolean loading = in.readBoolean();
    Place place =
        new Place(in.readUnsigned(), in.readUnsigned(), in.readUnsigned(), in.readUnsigned());
    History history = History.read(in);
    long gaps = format == 1 ? 0 : in.readUnsigned();
    Landmark landmark = format == 1 ? Landmark.NONE : Landmark.read(in);
    return new Bookmark(origin, tables, loading, place, history, landmark, gaps);
  }
}
