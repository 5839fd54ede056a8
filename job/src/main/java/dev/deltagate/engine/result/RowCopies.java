package dev.deltagate.engine.result;

import dev.deltagate.engine.state.SortedBag;
import dev.deltagate.model.codec.ByteReader;
import dev.deltagate.model.codec.ByteWriter;
import dev.deltagate.model.value.Row;
import org.jspecify.annotations.Nullable;

/** What a key holds: some copies of a row, or none. */
record RowCopies(Row row, long copies) {
  static final RowCopies NOTHING = new RowCopies(Row.EMPTY, 0);

  static RowCopies of(SortedBag bag) {
    return bag.isEmpty() ? NOTHING : new RowCopies(Row.wrap(bag.first()), bag.total());
  }

  static RowCopies decode(byte @Nullable [] bytes) {
    if (bytes == null) {
      return NOTHING;
    }
    ByteReader in = new ByteReader(bytes);
    return new RowCopies(Row.wrap(in.readSized()), in.readUnsigned());
  }

  byte[] encode() {
    return new ByteWriter(row.bytes().length + 16)
        .writeSized(row.bytes())
        .writeUnsigned(copies)
        .toArray();
  }
}
