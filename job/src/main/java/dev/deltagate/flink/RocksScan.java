package dev.deltagate.flink;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.apache.commons.lang3.reflect.FieldUtils;
import org.apache.commons.lang3.reflect.MethodUtils;
import org.apache.flink.runtime.state.KeyedStateBackend;
import org.apache.flink.runtime.state.TestableKeyedStateBackend;
import org.rocksdb.ColumnFamilyHandle;
import org.rocksdb.RocksDB;
import org.rocksdb.RocksDBException;
import org.rocksdb.RocksIterator;

/**
 * Reads a map state in pieces that are bounded in bytes. Flink's own iterator loads 128 entries at
 * a time whatever their size, and has no setting for that, so this goes to RocksDB directly.
 *
 * <p>Flink stores a map's entry under the key group, the key, the namespace and the entry's key.
 * Its value follows a byte that says whether it is null. Both byte arrays come after their lengths.
 */
final class RocksScan {
  private static final int PIECE_BYTES = 256 << 10;
  private static final int PREFIX_BYTES = 1 + Integer.BYTES + Long.BYTES;
  private static final int KEY_OFFSET = PREFIX_BYTES + Integer.BYTES;
  private static final int VALUE_OFFSET = 1 + Integer.BYTES;

  private final RocksDB db;
  private final ColumnFamilyHandle family;

  RocksScan(KeyedStateBackend<Integer> backend, String state) throws ReflectiveOperationException {
    KeyedStateBackend<Integer> rocks =
        backend instanceof TestableKeyedStateBackend<Integer> wrapper
            ? wrapper.getDelegatedKeyedStateBackend(true)
            : backend;
    db = (RocksDB) FieldUtils.readField(rocks, "db", true);
    family =
        (ColumnFamilyHandle) MethodUtils.invokeMethod(rocks, true, "getColumnFamilyHandle", state);
  }

  Cursor open(long space, int bucket) {
    return new Cursor(
        ByteBuffer.allocate(PREFIX_BYTES)
            .put((byte) bucket)
            .putInt(KeyedBackend.key(bucket))
            .putLong(space)
            .array());
  }

  /** A place in one space and bucket. It holds nothing of RocksDB's between two pieces. */
  final class Cursor {
    private final byte[] prefix;
    private byte[] next;
    private boolean more = true;

    private Cursor(byte[] prefix) {
      this.prefix = prefix;
      this.next = prefix;
    }

    boolean hasMore() {
      return more;
    }

    List<Map.Entry<byte[], byte[]>> next() throws RocksDBException {
      List<Map.Entry<byte[], byte[]>> piece = new ArrayList<>();
      long bytes = 0;
      try (RocksIterator entries = db.newIterator(family)) {
        for (entries.seek(next); entries.isValid(); entries.next()) {
          byte[] key = entries.key();
          if (!Arrays.equals(key, 0, PREFIX_BYTES, prefix, 0, PREFIX_BYTES)) {
            break;
          } else if (bytes >= PIECE_BYTES) {
            next = key;
            return piece;
          }
          byte[] value = entries.value();
          bytes += key.length + value.length;
          piece.add(
              Map.entry(
                  Arrays.copyOfRange(key, KEY_OFFSET, key.length),
                  Arrays.copyOfRange(value, VALUE_OFFSET, value.length)));
        }
        // A damaged file ends the iteration too, and only this tells the two apart.
        entries.status();
      }
      more = false;
      return piece;
    }
  }
}
