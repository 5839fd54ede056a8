package dev.deltagate.model.cursor;

import dev.deltagate.model.codec.ByteReader;
import dev.deltagate.model.codec.ByteWriter;

/**
 * What a source knows of a committed transaction besides its cursor.
 *
 * @param commitLsn where its commit record starts, or 0 if the source cannot tell
 * @param commitMicros microseconds since 1970
 */
public record Transaction(long xid, long commitLsn, long commitMicros) {
  public void write(ByteWriter out) {
    out.writeUnsigned(xid).writeUnsigned(commitLsn).writeSigned(commitMicros);
  }

  public static Transaction read(ByteReader in) {
    return new Transaction(in.readUnsigned(), in.readUnsigned(), in.readSigned());
  }
}
