package dev.deltagate.net;

import dev.deltagate.state.SortedBag;
import dev.deltagate.value.ByteReader;
import dev.deltagate.value.ByteWriter;
import dev.deltagate.value.Row;
import org.jspecify.annotations.Nullable;

/** What a key holds: some copies of a row, or none. */
record Holding(Row row, long copies) {
  static final Holding NOTHING = new Holding(Row.EMPTY, 0);

  static Holding of(SortedBag bag) {
    return bag.isEmpty() ? NOTHING : new Holding(Row.wrap(bag.first()), bag.total());
  }

  static Holding decode(byte @Nullable [] bytes) {
    if (bytes == null) {
      return NOTHING;
    }
    ByteReader in = new ByteReader(bytes);
    return new Holding(Row.wrap(in.readSized()), in.readUnsigned());
  }

  byte[] encode() {
    return new ByteWriter(row.bytes().length + 16)
        .writeSized(row.bytes())
        .writeUnsigned(copies)
        .toArray();
  }
}
