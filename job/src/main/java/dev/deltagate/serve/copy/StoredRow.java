package dev.deltagate.serve.copy;

import dev.deltagate.model.codec.ByteReader;
import dev.deltagate.model.codec.ByteWriter;
import dev.deltagate.model.value.Row;
import java.util.Arrays;

/** A row of a copy, and how often the result has it. */
record StoredRow(Row row, long copies) {
  byte[] encode() {
    return new ByteWriter(row.bytes().length + 10)
        .writeUnsigned(copies)
        .write(row.bytes())
        .toArray();
  }

  static StoredRow decode(byte[] bytes) {
    ByteReader in = new ByteReader(bytes);
    long copies = in.readUnsigned();
    return new StoredRow(Row.wrap(Arrays.copyOfRange(bytes, in.position(), bytes.length)), copies);
  }
}
