package dev.deltagate.model.value;

import dev.deltagate.model.codec.ByteReader;
import dev.deltagate.model.codec.ByteWriter;
import java.util.Arrays;
import java.util.List;
import java.util.zip.CRC32C;

/**
 * Hashes rows so that two with the same JSON have the same hash. Most columns are read where they
 * are, without being decoded. Sinks store sums of these hashes, so they never change. One thread
 * may use it.
 */
public final class RowHasher {
  private static final byte[] JSON_NULL = {RowFormat.TEXT, 4, 'n', 'u', 'l', 'l'};

  private final SqlType[] types;
  private final boolean[] verbatim;
  private final CRC32C crc = new CRC32C();
  private final ByteWriter identity = new ByteWriter();

  public RowHasher(List<SqlType> types) {
    this.types = types.toArray(SqlType[]::new);
    this.verbatim = new boolean[types.size()];
    for (int i = 0; i < verbatim.length; i++) {
      verbatim[i] = this.types[i].hasOneSpelling();
    }
  }

  public int hash(Row row) {
    byte[] bytes = row.bytes();
    crc.reset();
    int hashed = 0;
    int offset = 0;
    for (int column = 0; offset < bytes.length; column++) {
      int end = RowFormat.end(bytes, offset);
      if (!verbatim[column] && bytes[offset] != RowFormat.NULL) {
        crc.update(bytes, hashed, offset - hashed);
        addIdentity(types[column], bytes, offset, end);
        hashed = end;
      }
      offset = end;
    }
    crc.update(bytes, hashed, offset - hashed);
    // CRCs are linear, so differences could cancel in a sum. MurmurHash3's finalizer prevents that.
    int hash = (int) crc.getValue() + 1;
    hash = (hash ^ (hash >>> 16)) * 0x85ebca6b;
    hash = (hash ^ (hash >>> 13)) * 0xc2b2ae35;
    return hash ^ (hash >>> 16);
  }

  private void addIdentity(SqlType type, byte[] bytes, int offset, int end) {
    if (type.kind() == SqlType.Kind.JSONB
        && !Arrays.equals(bytes, offset, end, JSON_NULL, 0, JSON_NULL.length)) {
      ByteReader text = new ByteReader(bytes, offset + 1);
      int length = text.readCount();
      ValueKeys.withoutTrailingZeros(bytes, end - length, end, crc::update);
      crc.update(RowFormat.TRUE);
    } else {
      ValueKeys.writeIdentity(type, RowFormat.read(new ByteReader(bytes, offset)), identity);
      crc.update(identity.buffer(), 0, identity.size());
      identity.reset();
    }
  }
}
