package dev.deltagate.model.change;

import dev.deltagate.model.codec.ByteReader;
import dev.deltagate.model.codec.ByteWriter;
import dev.deltagate.model.codec.Codec;
import dev.deltagate.model.cursor.Transaction;
import dev.deltagate.model.value.Row;
import java.util.List;

/** Consecutive items of one source's stream. A batch may begin or end inside a transaction. */
public record ChangeBatch(String source, List<Change> changes) {
  public static final Codec<ChangeBatch> CODEC = new Format();

  /** Savepoints hold batches that wait their turn, so a tag never changes its meaning. */
  public static final class Format implements Codec<ChangeBatch> {
    private static final long serialVersionUID = 1L;

    @Override
    public void write(ChangeBatch batch, ByteWriter out) {
      out.writeString(batch.source);
      Codec.writeList(batch.changes, out, Format::writeChange);
    }

    @Override
    public ChangeBatch read(ByteReader in) {
      return new ChangeBatch(in.readString(), Codec.readList(in, Format::readChange));
    }

    private static void writeChange(Change change, ByteWriter out) {
      if (change instanceof Change.Insert insert) {
        out.writeByte(0).writeFixed(insert.table(), 8).writeSized(insert.row().bytes());
      } else if (change instanceof Change.Update update) {
        Row before = update.before();
        out.writeByte(1).writeFixed(update.table(), 8).writeBoolean(before != null);
        if (before != null) {
          out.writeSized(before.bytes());
        }
        out.writeSized(update.after().bytes());
        Codec.writeList(update.unchanged(), out, (position, o) -> o.writeUnsigned(position));
      } else if (change instanceof Change.Delete delete) {
        out.writeByte(2).writeFixed(delete.table(), 8).writeSized(delete.before().bytes());
      } else if (change instanceof Change.Truncate truncate) {
        out.writeByte(3).writeFixed(truncate.table(), 8);
      } else if (change instanceof Change.Narrow narrow) {
        Codec.writeList(narrow.layouts(), out.writeByte(4), TableLayout::write);
      } else if (change instanceof Change.Load load) {
        Codec.writeList(load.layouts(), out.writeByte(5), TableLayout::write);
        out.writeUnsigned(load.estimatedRows());
      } else if (change instanceof Change.Commit commit) {
        commit.transaction().write(out.writeByte(6).writeUnsigned(commit.cursor()));
      } else if (change instanceof Change.Heartbeat heartbeat) {
        out.writeByte(15).writeUnsigned(heartbeat.cursor()).writeUnsigned(heartbeat.micros());
      } else if (change instanceof Change.Loaded timed && timed.clockMicros() != 0) {
        out.writeByte(16).writeUnsigned(timed.cursor()).writeUnsigned(timed.clockMicros());
      } else if (change instanceof Change.Loaded loaded) {
        out.writeByte(7).writeUnsigned(loaded.cursor());
      } else if (change instanceof Change.Progress progress) {
        out.writeByte(8).writeUnsigned(progress.cursor());
      } else if (change instanceof Change.Rewritten rewritten) {
        out.writeByte(10).writeFixed(rewritten.table(), 8);
        Codec.writeList(rewritten.positions(), out, (position, o) -> o.writeUnsigned(position));
        out.writeBoolean(rewritten.widened());
      } else if (change instanceof Change.Outdated outdated) {
        out.writeByte(11).writeString(outdated.reason());
      } else if (change instanceof Change.Resumed resumed) {
        out.writeByte(12).writeUnsigned(resumed.rows()).writeUnsigned(resumed.estimatedRows());
      } else if (change instanceof Change.Upsert upsert) {
        out.writeByte(13).writeFixed(upsert.table(), 8).writeSized(upsert.row().bytes());
      } else if (change instanceof Change.Discard discard) {
        out.writeByte(14).writeFixed(discard.table(), 8).writeSized(discard.before().bytes());
      } else {
        out.writeByte(9);
      }
    }

    private static Change readChange(ByteReader in) {
      int tag = in.readByte();
      return switch (tag) {
        case 0 -> new Change.Insert(in.readFixed(8), Row.wrap(in.readSized()));
        case 1 ->
            new Change.Update(
                in.readFixed(8),
                in.readBoolean() ? Row.wrap(in.readSized()) : null,
                Row.wrap(in.readSized()),
                Codec.readList(in, ByteReader::readCount));
        case 2 -> new Change.Delete(in.readFixed(8), Row.wrap(in.readSized()));
        case 3 -> new Change.Truncate(in.readFixed(8));
        case 4 -> new Change.Narrow(Codec.readList(in, TableLayout::read));
        case 5 -> new Change.Load(Codec.readList(in, TableLayout::read), in.readUnsigned());
        case 6 -> new Change.Commit(in.readUnsigned(), Transaction.read(in));
        case 7 -> new Change.Loaded(in.readUnsigned());
        case 8 -> new Change.Progress(in.readUnsigned());
        case 9 -> new Change.Exhausted();
        case 10 ->
            new Change.Rewritten(
                in.readFixed(8), Codec.readList(in, ByteReader::readCount), in.readBoolean());
        case 11 -> new Change.Outdated(in.readString());
        case 12 -> new Change.Resumed(in.readUnsigned(), in.readUnsigned());
        case 13 -> new Change.Upsert(in.readFixed(8), Row.wrap(in.readSized()));
        case 14 -> new Change.Discard(in.readFixed(8), Row.wrap(in.readSized()));
        case 15 -> new Change.Heartbeat(in.readUnsigned(), in.readUnsigned());
        case 16 -> new Change.Loaded(in.readUnsigned(), in.readUnsigned());
        default -> throw new IllegalStateException("unknown change tag " + tag);
      };
    }
  }
}
