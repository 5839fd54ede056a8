package dev.deltagate.source.postgres.reader.offset;

import dev.deltagate.model.codec.ByteReader;
import dev.deltagate.model.codec.ByteWriter;
import dev.deltagate.model.codec.Checksummed;
import dev.deltagate.model.codec.Codec;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.source.postgres.protocol.ReplicationConnection;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.LongStream;

/**
 * All that the source needs to resume exactly after a batch. It is immutable, and stored in
 * checkpoints.
 */
public final class SourceOffset {
  private static final int FORMAT = 2;

  /** Before the first load. */
  public static final SourceOffset START =
      new SourceOffset(
          new ReplicationConnection.SystemIdentity("", 0, 0),
          List.of(),
          true,
          Map.of(),
          LogPosition.NOWHERE,
          PastPositions.EMPTY,
          HistoryMarker.NONE,
          0,
          List.of());

  public final ReplicationConnection.SystemIdentity system;
  public final List<LoadedTable> tables;

  /** Whether a load is unfinished, so that only its rest, or another load, can follow. */
  public final boolean loading;

  /**
   * The tables with which an unfinished load can go on, by {@link
   * dev.deltagate.model.change.TableLayout#id}. The rows that were sent of them reflect the log up
   * to {@link LogPosition#resume}. Any other table must be read from its start.
   */
  public final Map<Long, TableProgress> progress;

  public final LogPosition position;
  public final PastPositions pastPositions;
  public final HistoryMarker marker;

  /**
   * How many loads of all tables have begun, at the start or after a {@link Gap}. An offset with a
   * lower count may belong to another history of the server, and must not move the slot.
   */
  public final long gaps;

  /**
   * The tables for which {@link dev.deltagate.model.change.Change.Rewritten} was sent. The job
   * waits for the next load, so one is due even if no query reads them any longer.
   */
  public final List<Long> rewritten;

  /**
   * A place in the log.
   *
   * @param cursor the last cursor that the job was sent, or 0 if no load has ever finished
   * @param resume where the slot is to be read from. It is after the cursor when the log has been
   *     read further without anything to send. It is before the cursor when that is an {@code
   *     until} or {@code start-after} inside a commit record, whose transaction is still to come.
   *     During a load it is the load's position, while the cursor stays where it was.
   * @param openCommit the commit LSN of a transaction that is partly sent, or 0
   * @param openWrites how many writes of that transaction to skip when it is read again. Writes to
   *     tables that no query reads count too.
   */
  public record LogPosition(long cursor, long resume, long openCommit, long openWrites) {
    static final LogPosition NOWHERE = new LogPosition(0, 0, 0, 0);
  }

  public SourceOffset(
      ReplicationConnection.SystemIdentity system,
      List<LoadedTable> tables,
      boolean loading,
      Map<Long, TableProgress> progress,
      LogPosition position,
      PastPositions pastPositions,
      HistoryMarker marker,
      long gaps,
      List<Long> rewritten) {
    this.system = system;
    this.tables = tables;
    this.loading = loading;
    this.progress = progress;
    this.position = position;
    this.pastPositions = pastPositions;
    this.marker = marker;
    this.gaps = gaps;
    this.rewritten = rewritten;
  }

  /**
   * A copy that still says which cursor was checkpointed, but gives the slot no position to move
   * to.
   */
  public SourceOffset unconfirmable() {
    return new SourceOffset(
        system,
        tables,
        loading,
        progress,
        new LogPosition(position.cursor, 0, 0, 0),
        PastPositions.EMPTY,
        marker,
        gaps,
        rewritten);
  }

  public long cursor() {
    return position.cursor;
  }

  public byte[] encode() {
    ByteWriter out = new ByteWriter().writeByte(FORMAT);
    out.writeString(system.cluster())
        .writeUnsigned(system.database())
        .writeUnsigned(system.timeline());
    Codec.writeList(tables, out, LoadedTable::write);
    out.writeBoolean(loading);
    LongStream.of(position.cursor, position.resume, position.openCommit, position.openWrites)
        .forEach(out::writeUnsigned);
    pastPositions.write(out);
    marker.write(out.writeUnsigned(gaps));
    Codec.writeList(rewritten, out, (table, o) -> o.writeFixed(table, 8));
    Codec.writeList(
        progress.entrySet().stream().sorted(Map.Entry.comparingByKey()).toList(),
        out,
        (entry, o) -> entry.getValue().write(o.writeFixed(entry.getKey(), 8)));
    return Checksummed.wrap(out.toArray());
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
    if (format > 1) {
      Checksummed.unwrap(bytes, "a source's offset");
    }
    ReplicationConnection.SystemIdentity system =
        new ReplicationConnection.SystemIdentity(
            in.readString(), in.readUnsigned(), in.readUnsigned());
    List<LoadedTable> tables = Codec.readList(in, table -> LoadedTable.read(table, format));
    boolean loading = in.readBoolean();
    LogPosition position =
        new LogPosition(in.readUnsigned(), in.readUnsigned(), in.readUnsigned(), in.readUnsigned());
    PastPositions pastPositions = PastPositions.read(in);
    long gaps = format == 1 ? 0 : in.readUnsigned();
    HistoryMarker marker = format == 1 ? HistoryMarker.NONE : HistoryMarker.read(in);
    List<Long> rewritten = format == 1 ? List.of() : Codec.readList(in, id -> id.readFixed(8));
    Map<Long, TableProgress> progress = format == 1 ? Map.of() : readProgress(in);
    return new SourceOffset(
        system, tables, loading, progress, position, pastPositions, marker, gaps, rewritten);
  }

  private static Map<Long, TableProgress> readProgress(ByteReader in) {
    return Codec.readList(in, i -> Map.entry(i.readFixed(8), TableProgress.read(i))).stream()
        .collect(Collectors.toUnmodifiableMap(Map.Entry::getKey, Map.Entry::getValue));
  }
}
