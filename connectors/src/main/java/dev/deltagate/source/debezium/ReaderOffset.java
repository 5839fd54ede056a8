package dev.deltagate.source.debezium;

import dev.deltagate.model.change.TableLayout;
import dev.deltagate.model.codec.ByteReader;
import dev.deltagate.model.codec.ByteWriter;
import dev.deltagate.model.codec.Checksummed;
import dev.deltagate.model.codec.Codec;
import dev.deltagate.problem.DeltagateException;
import java.util.List;

/** All that a reader stores in a checkpoint. */
final class ReaderOffset {
  private static final int FORMAT = 3;

  /** The name of the input that the offsets refer to. */
  String origin;

  /** The tables and columns that the job has, or is being sent. */
  List<TableLayout> layouts = List.of();

  /** The tables of the load that has begun. A load is never resumed, but started again. */
  List<TableLayout> loading = List.of();

  /**
   * Whether that load has left {@link #state} alone, so that the other tables can go on from it.
   */
  boolean loadingBeside;

  boolean everLoaded;

  /** The latest cursor that the job was sent. During a load, {@link #state} may be behind it. */
  long sentCursor;

  /** The run that last carried out a resync, so that its restarts do not. */
  String resyncedRun = "";

  ReadState state = new ReadState();

  ReaderOffset(String origin) {
    this.origin = origin;
  }

  byte[] encode() {
    ByteWriter out = new ByteWriter().writeByte(FORMAT);
    Codec.writeList(layouts, out, TableLayout::write);
    Codec.writeList(loading, out, TableLayout::write);
    out.writeBoolean(everLoaded).writeUnsigned(sentCursor).writeString(origin);
    state.write(out);
    out.writeBoolean(loadingBeside).writeString(resyncedRun);
    return Checksummed.wrap(out.toArray());
  }

  static ReaderOffset decode(byte[] bytes) {
    ByteReader in = new ByteReader(bytes);
    int format = in.readByte();
    if (format < 1 || format > FORMAT) {
      throw DeltagateException.refused(
          "the state has format " + format + ", and this version reads up to format " + FORMAT,
          "run the version of Deltagate that wrote it, or a later one");
    }
    if (format > 1) {
      Checksummed.unwrap(bytes, "a source's offset");
    }
    ReaderOffset offset = new ReaderOffset("");
    offset.layouts = Codec.readList(in, TableLayout::read);
    offset.loading = Codec.readList(in, TableLayout::read);
    offset.everLoaded = in.readBoolean();
    offset.sentCursor = in.readUnsigned();
    offset.origin = in.readString();
    offset.state = ReadState.read(in, format);
    if (format > 2) {
      offset.loadingBeside = in.readBoolean();
      offset.resyncedRun = in.readString();
    }
    return offset;
  }
}
