package dev.deltagate.source.postgres.reader.offset;

import dev.deltagate.model.codec.ByteReader;
import dev.deltagate.model.codec.ByteWriter;
import dev.deltagate.model.codec.Codec;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.source.postgres.protocol.ReplicationConnection;
import java.util.List;
import java.util.stream.LongStream;

/** All that a source needs to go on exactly after a batch. Immutable, and stored in checkpoints. */
public final class SourceOffset {
  private static final int FORMAT = 2;

  /** Before the first load. */
  public static final SourceOffset START =
      new SourceOffset(
          new ReplicationConnection.Origin("", 0, 0),
          List.of(),
          true,
          LogPosition.NOWHERE,
          PastPositions.EMPTY,
          HistoryMarker.NONE,
          0);

  public final ReplicationConnection.Origin origin;
  public final List<LoadedTable> tables;

  /** Whether a load is unfinished, so that only another load can follow. */
  public final boolean loading;

  public final LogPosition position;
  public final PastPositions pastPositions;
  public final HistoryMarker marker;

  /** How many gaps have been bridged. A position from before one may be of another history. */
  public final long gaps;

  /**
   * A place in the log.
   *
   * @param cursor the last one announced, or 0 if no load has ever finished
   * @param resume where to read on. It differs from the cursor when progress is not yet announced,
   *     or when the cursor is an {@code until} in the middle of a commit record.
   * @param openCommit the commit LSN of a transaction that is partly sent, or 0
   * @param openWrites how many of its writes were handled, those to tables that nobody reads
   *     included
   */
  public record LogPosition(long cursor, long resume, long openCommit, long openWrites) {
    static final LogPosition NOWHERE = new LogPosition(0, 0, 0, 0);
  }

  public SourceOffset(
      ReplicationConnection.Origin origin,
      List<LoadedTable> tables,
      boolean loading,
      LogPosition position,
      PastPositions pastPositions,
      HistoryMarker marker,
      long gaps) {
    this.origin = origin;
    this.tables = tables;
    this.loading = loading;
    this.position = position;
    this.pastPositions = pastPositions;
    this.marker = marker;
    this.gaps = gaps;
  }

  /** The same cursor, with no position to which the slot may be moved. */
  public SourceOffset unconfirmable() {
    return new SourceOffset(
        origin,
        tables,
        loading,
        new LogPosition(position.cursor, 0, 0, 0),
        PastPositions.EMPTY,
        marker,
        gaps);
  }

  public long cursor() {
    return position.cursor;
  }

  public byte[] encode() {
    ByteWriter out = new ByteWriter().writeByte(FORMAT);
    out.writeString(origin.cluster())
        .writeUnsigned(origin.database())
        .writeUnsigned(origin.timeline());
    Codec.writeList(tables, out, LoadedTable::write);
    out.writeBoolean(loading);
    LongStream.of(position.cursor, position.resume, position.openCommit, position.openWrites)
        .forEach(out::writeUnsigned);
    pastPositions.write(out);
    marker.write(out.writeUnsigned(gaps));
    return out.toArray();
  }

  public static SourceOffset decode(byte[] bytes) {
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
    LogPosition position =
        new LogPosition(in.readUnsigned(), in.readUnsigned(), in.readUnsigned(), in.readUnsigned());
    PastPositions pastPositions = PastPositions.read(in);
    long gaps = format == 1 ? 0 : in.readUnsigned();
    HistoryMarker marker = format == 1 ? HistoryMarker.NONE : HistoryMarker.read(in);
    return new SourceOffset(origin, tables, loading, position, pastPositions, marker, gaps);
  }
}
