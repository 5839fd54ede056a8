package dev.deltagate.source.postgres.reader.offset;

import dev.deltagate.model.codec.ByteReader;
import dev.deltagate.model.codec.ByteWriter;
import dev.deltagate.model.codec.Codec;
import java.util.ArrayList;
import java.util.List;

/**
 * How far an unfinished load has read a table.
 *
 * @param unread the pages that may hold rows which the job has not been sent, in order
 * @param rows how many rows the other pages held, for the progress display
 */
public record TableProgress(List<PageRange> unread, long rows) {
  /** A table that the job had whole before the load began. */
  public static final TableProgress COMPLETE = new TableProgress(List.of(), 0);

  /** The progress once this range, which held this many rows, has been read too. */
  public TableProgress after(PageRange read, long rowsRead) {
    List<PageRange> left = new ArrayList<>();
    for (PageRange range : unread) {
      if (range.from() < read.from()) {
        left.add(new PageRange(range.from(), Math.min(range.to(), read.from())));
      }
      if (range.to() > read.to()) {
        left.add(new PageRange(Math.max(range.from(), read.to()), range.to()));
      }
    }
    return new TableProgress(List.copyOf(left), rows + rowsRead);
  }

  void write(ByteWriter out) {
    Codec.writeList(unread, out, (r, o) -> o.writeUnsigned(r.from()).writeUnsigned(r.to()));
    out.writeUnsigned(rows);
  }

  static TableProgress read(ByteReader in) {
    return new TableProgress(
        Codec.readList(in, i -> new PageRange(i.readUnsigned(), i.readUnsigned())),
        in.readUnsigned());
  }
}
