package dev.deltagate.engine.result;

import dev.deltagate.engine.state.SortedBag;
import dev.deltagate.model.codec.ByteReader;
import dev.deltagate.model.codec.ByteWriter;
import dev.deltagate.model.value.Row;
import java.util.Arrays;

/** What a key holds: some copies of a row, or none. */
record RowCopies(Row row, long copies) {
  static final RowCopies NOTHING = new RowCopies(Row.EMPTY, 0);

  static RowCopies of(SortedBag bag) {
    return bag.isEmpty() ? NOTHING : new RowCopies(Row.wrap(bag.first()), bag.total());
  }

  static RowCopies read(ByteReader in) {
    return new RowCopies(Row.wrap(in.readSized()), in.readUnsigned());
  }

  /** The first of some encoded ones, still encoded. */
  static byte[] firstOf(byte[] encoded) {
    ByteReader in = new ByteReader(encoded);
    in.skip(in.readCount());
    in.readUnsigned();
    return in.hasMore() ? Arrays.copyOf(encoded, in.position()) : encoded;
  }

  byte[] encode() {
    return new ByteWriter(row.bytes().length + 16)
        .writeSized(row.bytes())
        .writeUnsigned(copies)
        .toArray();
  }
}
