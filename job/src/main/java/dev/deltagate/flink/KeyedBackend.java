package dev.deltagate.flink;

import dev.deltagate.engine.state.Backend;
import dev.deltagate.engine.state.Buckets;
import dev.deltagate.engine.state.Cell;
import dev.deltagate.engine.state.LargeValues;
import dev.deltagate.model.codec.ByteWriter;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.problem.Reason;
import dev.deltagate.serve.copy.OrderedStore;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.apache.commons.lang3.ArrayUtils;
import org.apache.commons.lang3.reflect.FieldUtils;
import org.apache.commons.lang3.reflect.MethodUtils;
import org.apache.flink.api.common.state.MapStateDescriptor;
import org.apache.flink.api.common.typeutils.base.LongSerializer;
import org.apache.flink.api.common.typeutils.base.array.BytePrimitiveArraySerializer;
import org.apache.flink.runtime.state.KeyGroupRangeAssignment;
import org.apache.flink.runtime.state.KeyedStateBackend;
import org.apache.flink.state.rocksdb.RocksDBKeyedStateBackend;
import org.jspecify.annotations.Nullable;
import org.rocksdb.ColumnFamilyHandle;
import org.rocksdb.Range;
import org.rocksdb.RocksDB;
import org.rocksdb.RocksDBException;
import org.rocksdb.RocksIterator;
import org.rocksdb.SizeApproximationFlag;
import org.rocksdb.Slice;
import org.rocksdb.Status;
import org.rocksdb.WriteBatch;
import org.rocksdb.WriteOptions;

/**
 * A backend in Flink's keyed map state. A bucket is a Flink key, chosen to fall in the key group of
 * the same number, and a space is a namespace.
 *
 * <p>Flink checkpoints, restores and rescales the state, but it is read and written here in Flink's
 * own layout, straight in RocksDB. Flink's accessors are not bounded in bytes: the iterator loads
 * 128 entries of any size, and each buffer stays as large as the largest value that it has had.
 */
final class KeyedBackend implements Backend {
  private static final int[] KEYS = findKeys();
  private static final String STATE = "store";

  /** A stored key begins with the key group, Flink's key and the namespace. */
  private static final int PREFIX_BYTES = 1 + Integer.BYTES + Long.BYTES;

  /** The map's key follows, after its length. */
  private static final int KEY_OFFSET = PREFIX_BYTES + Integer.BYTES;

  /** A stored value begins with a 0, which says that it is not null, and its length. */
  private static final int VALUE_OFFSET = 1 + Integer.BYTES;

  private static final int SCANNED_AT_ONCE_BYTES = 256 << 10;

  // A write batch is a sequence number, a count and the records. These are the records' tags.
  private static final int DELETE = 4;
  private static final int PUT = 5;

  private final RocksDB db;
  private final ColumnFamilyHandle family;
  private final int familyId;
  private final WriteOptions writeOptions;
  private final ByteWriter batch = new ByteWriter();

  /** Takes a value that is read, or tells the length of one that does not fit. */
  private final byte[] buffer = new byte[64 << 10];

  KeyedBackend(KeyedStateBackend<Integer> backend) throws Exception {
    backend.getOrCreateKeyedState(
        LongSerializer.INSTANCE,
        new MapStateDescriptor<>(
            STATE, BytePrimitiveArraySerializer.INSTANCE, BytePrimitiveArraySerializer.INSTANCE));
    if (!(backend instanceof RocksDBKeyedStateBackend<Integer> rocks)) {
      // A changelog in front of RocksDB would miss what is written here.
      throw DeltagateException.invalid(
          "Deltagate needs the RocksDB state backend, without a changelog",
          "set state.backend.type to rocksdb, and state.changelog.enabled to false");
    }
    writeOptions = rocks.getWriteOptions();
    db = (RocksDB) FieldUtils.readField(backend, "db", true);
    family =
        (ColumnFamilyHandle)
            MethodUtils.invokeMethod(backend, true, "getColumnFamilyHandle", STATE);
    familyId = family.getID();
  }

  /** The same column family, for an operator that needs its keys in order and has no store. */
  OrderedStore ordered() {
    return new OrderedStore(db, family, writeOptions);
  }

  /** RocksDB's estimate of what some spaces take. Any thread may call it. */
  long bytes(long firstSpace, int spaces) {
    List<Slice> bounds = new ArrayList<>();
    try {
      List<Range> ranges = new ArrayList<>();
      for (int bucket = 0; bucket < Buckets.COUNT; bucket++) {
        bounds.add(new Slice(prefix(firstSpace, bucket)));
        bounds.add(new Slice(prefix(firstSpace + spaces, bucket)));
        ranges.add(new Range(bounds.get(2 * bucket), bounds.get(2 * bucket + 1)));
      }
      return Arrays.stream(
              db.getApproximateSizes(
                  family,
                  ranges,
                  SizeApproximationFlag.INCLUDE_FILES,
                  SizeApproximationFlag.INCLUDE_MEMTABLES))
          .sum();
    } finally {
      bounds.forEach(Slice::close);
    }
  }

  /** The Flink key of a bucket. */
  static int key(int bucket) {
    return KEYS[bucket];
  }

  private static int[] findKeys() {
    int[] keys = new int[Buckets.COUNT];
    for (int key = 1, found = 0; found < keys.length; key++) {
      int group = KeyGroupRangeAssignment.assignToKeyGroup(key, Buckets.COUNT);
      if (keys[group] == 0) {
        keys[group] = key;
        found++;
      }
    }
    return keys;
  }

  @Override
  public byte @Nullable [] get(long space, int bucket, byte[] key) {
    try {
      byte[] storedKey = storedKey(space, bucket, key);
      int length = db.get(family, storedKey, buffer);
      if (length == RocksDB.NOT_FOUND) {
        return null;
      } else if (length <= buffer.length) {
        return Arrays.copyOfRange(buffer, VALUE_OFFSET, length);
      }
      LargeValues.expect(length);
      return from(VALUE_OFFSET, db.get(family, storedKey));
    } catch (RocksDBException e) {
      throw failure(e);
    }
  }

  /** The batch is built here in RocksDB's log format, which saves a native call for each cell. */
  @Override
  public void write(long space, int bucket, List<Cell> cells) {
    batch.writeFixed(0, Long.BYTES).writeFixed(0, Integer.BYTES);
    int count = 0;
    byte[] prefix = prefix(space, bucket);
    for (Cell cell : cells) {
      byte[] key = cell.key();
      byte[] value = cell.value();
      if (value != null && value.length >= LargeValues.LEAST_BYTES) {
        put(storedKey(space, bucket, key), value);
        continue;
      }
      count++;
      batch.writeByte(value == null ? DELETE : PUT).writeUnsigned(familyId);
      batch.writeUnsigned((long) KEY_OFFSET + key.length).write(prefix);
      batch.writeFixed(key.length, Integer.BYTES).write(key);
      if (value != null) {
        batch.writeUnsigned((long) VALUE_OFFSET + value.length);
        batch.writeFixed(value.length, VALUE_OFFSET).write(value);
      }
    }
    ByteBuffer.wrap(batch.buffer()).order(ByteOrder.LITTLE_ENDIAN).putInt(Long.BYTES, count);
    try (WriteBatch records = new WriteBatch(batch.take())) {
      db.write(writeOptions, records);
    } catch (RocksDBException e) {
      throw failure(e);
    }
  }

  /** Writes a large value with one copy on the heap, where a batch would make two. */
  private void put(byte[] storedKey, byte[] value) {
    ByteBuffer stored = ByteBuffer.allocate(VALUE_OFFSET + value.length);
    try {
      db.put(
          family,
          writeOptions,
          storedKey,
          stored.putInt(1, value.length).put(VALUE_OFFSET, value).array());
    } catch (RocksDBException e) {
      throw failure(e);
    }
  }

  @Override
  public void scan(long space, int bucket, Visitor visitor) {
    try {
      for (byte[] next = storedKey(space, bucket, new byte[0]); next != null; ) {
        List<Map.Entry<byte[], byte[]>> entries = new ArrayList<>();
        next = read(next, entries);
        for (Map.Entry<byte[], byte[]> entry : entries) {
          if (!visitor.visit(from(KEY_OFFSET, entry.getKey()), entry.getValue())) {
            db.delete(family, writeOptions, entry.getKey());
          }
        }
      }
    } catch (RocksDBException e) {
      throw failure(e);
    }
  }

  @Override
  public void drop(long space, int bucket) {
    byte[] prefix = prefix(space, bucket);
    // No key's length begins with this byte.
    byte[] end = ArrayUtils.add(prefix, (byte) 0xFF);
    try {
      db.deleteRange(family, writeOptions, prefix, end);
    } catch (RocksDBException e) {
      throw failure(e);
    }
  }

  /** Reads some entries from a stored key on. Returns the next key of that space and bucket. */
  private byte @Nullable [] read(byte[] first, List<Map.Entry<byte[], byte[]>> entries)
      throws RocksDBException {
    long bytes = 0;
    try (RocksIterator stored = db.newIterator(family)) {
      for (stored.seek(first); stored.isValid(); stored.next()) {
        byte[] key = stored.key();
        if (!Arrays.equals(key, 0, PREFIX_BYTES, first, 0, PREFIX_BYTES)) {
          return null;
        } else if (bytes >= SCANNED_AT_ONCE_BYTES) {
          return key;
        }
        byte[] value = value(stored);
        bytes += key.length + value.length;
        entries.add(Map.entry(key, value));
      }
      // A damaged file ends the iteration too, and only this tells the two apart.
      stored.status();
      return null;
    }
  }

  private byte[] value(RocksIterator entry) {
    int length = entry.value(buffer);
    if (length <= buffer.length) {
      return Arrays.copyOfRange(buffer, VALUE_OFFSET, length);
    }
    LargeValues.expect(length);
    return from(VALUE_OFFSET, entry.value());
  }

  private static byte[] prefix(long space, int bucket) {
    return Arrays.copyOf(storedKey(space, bucket, new byte[0]), PREFIX_BYTES);
  }

  private static byte[] storedKey(long space, int bucket, byte[] key) {
    return ByteBuffer.allocate(KEY_OFFSET + key.length)
        .put((byte) bucket)
        .putInt(KEYS[bucket])
        .putLong(space)
        .putInt(key.length)
        .put(key)
        .array();
  }

  private static byte[] from(int offset, byte[] bytes) {
    return Arrays.copyOfRange(bytes, offset, bytes.length);
  }

  private static RuntimeException failure(RocksDBException e) {
    return e.getStatus() != null && e.getStatus().getCode() == Status.Code.Corruption
        ? DeltagateException.refused(
            "the state is damaged: " + Reason.of(e),
            "run again, which restores the last checkpoint; if this recurs, restore a savepoint with --from-savepoint")
        : new UncheckedIOException(new IOException("RocksDB failed: " + Reason.of(e), e));
  }
}
