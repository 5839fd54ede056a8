package dev.deltagate.flink;

import static java.util.Objects.requireNonNull;

import dev.deltagate.engine.state.Backend;
import dev.deltagate.engine.state.Buckets;
import dev.deltagate.engine.state.Cell;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.problem.Reason;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.AbstractMap;
import java.util.AbstractSet;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.flink.api.common.state.MapStateDescriptor;
import org.apache.flink.api.common.typeutils.base.LongSerializer;
import org.apache.flink.api.common.typeutils.base.array.BytePrimitiveArraySerializer;
import org.apache.flink.runtime.state.KeyGroupRangeAssignment;
import org.apache.flink.runtime.state.KeyedStateBackend;
import org.apache.flink.runtime.state.internal.InternalMapState;
import org.apache.flink.util.ExceptionUtils;
import org.jspecify.annotations.Nullable;
import org.rocksdb.RocksDBException;
import org.rocksdb.Status;

/**
 * A backend in Flink's keyed map state. A bucket is a Flink key, chosen to fall in the key group of
 * the same number, and a space is a namespace.
 */
final class KeyedBackend implements Backend {
  private static final int[] KEYS = findKeys();
  private static final String STATE = "store";

  private final KeyedStateBackend<Integer> backend;
  private final InternalMapState<Integer, Long, byte[], byte[]> state;
  private final RocksScan scans;

  @FunctionalInterface
  private interface Access<T extends @Nullable Object> {
    T run() throws Exception;
  }

  @SuppressWarnings("unchecked") // Every map state is an internal one with these types.
  KeyedBackend(KeyedStateBackend<Integer> backend) throws Exception {
    this.backend = backend;
    this.state =
        (InternalMapState<Integer, Long, byte[], byte[]>)
            backend.getOrCreateKeyedState(
                LongSerializer.INSTANCE,
                new MapStateDescriptor<>(
                    STATE,
                    BytePrimitiveArraySerializer.INSTANCE,
                    BytePrimitiveArraySerializer.INSTANCE));
    this.scans = new RocksScan(backend, STATE);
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
    return in(space, bucket, () -> state.get(key));
  }

  @Override
  public void write(long space, int bucket, List<Cell> cells) {
    in(
        space,
        bucket,
        () -> {
          List<Map.Entry<byte[], byte[]>> written = new ArrayList<>(cells.size());
          for (Cell cell : cells) {
            byte[] value = cell.value();
            if (value == null) {
              state.remove(cell.key());
            } else {
              written.add(Map.entry(cell.key(), value));
            }
          }
          state.putAll(asMap(written));
          return written;
        });
  }

  @Override
  public void scan(long space, int bucket, Visitor visitor) {
    RocksScan.Cursor cursor = scans.open(space, bucket);
    while (cursor.hasMore()) {
      for (Map.Entry<byte[], byte[]> entry : requireNonNull(in(space, bucket, cursor::next))) {
        if (!visitor.visit(entry.getKey(), entry.getValue())) {
          in(
              space,
              bucket,
              () -> {
                state.remove(entry.getKey());
                return entry;
              });
        }
      }
    }
  }

  private <T> @Nullable T in(long space, int bucket, Access<T> access) {
    try {
      backend.setCurrentKey(KEYS[bucket]);
      state.setCurrentNamespace(space);
      return access.run();
    } catch (Exception e) {
      if (ExceptionUtils.findThrowable(e, RocksDBException.class)
          .map(RocksDBException::getStatus)
          .filter(status -> status.getCode() == Status.Code.Corruption)
          .isPresent()) {
        throw DeltagateException.refused(
            "the state is damaged: " + Reason.of(e),
            "run again, which restores the last checkpoint; if this recurs, restore a savepoint with --from-savepoint");
      }
      throw new UncheckedIOException(new IOException("RocksDB failed: " + Reason.of(e), e));
    }
  }

  /** RocksDB only iterates over what it is given, so nothing need be hashed. */
  private static Map<byte[], byte[]> asMap(List<Map.Entry<byte[], byte[]>> entries) {
    return new AbstractMap<>() {
      @Override
      public Set<Entry<byte[], byte[]>> entrySet() {
        return new AbstractSet<>() {
          @Override
          public Iterator<Entry<byte[], byte[]>> iterator() {
            return entries.iterator();
          }

          @Override
          public int size() {
            return entries.size();
          }
        };
      }
    };
  }
}
