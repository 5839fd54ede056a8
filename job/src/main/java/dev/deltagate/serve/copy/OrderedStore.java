package dev.deltagate.serve.copy;

import dev.deltagate.problem.Reason;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Arrays;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.ReentrantReadWriteLock;
import java.util.function.BiConsumer;
import java.util.function.BiPredicate;
import java.util.function.Consumer;
import java.util.function.Function;
import org.apache.commons.lang3.ArrayUtils;
import org.jspecify.annotations.Nullable;
import org.rocksdb.ColumnFamilyHandle;
import org.rocksdb.ReadOptions;
import org.rocksdb.RocksDB;
import org.rocksdb.RocksDBException;
import org.rocksdb.RocksIterator;
import org.rocksdb.Slice;
import org.rocksdb.WriteBatch;
import org.rocksdb.WriteOptions;

/**
 * Ordered keys in a column family that Flink owns. Any thread may use it, and once it is closed
 * every call throws rather than touch freed memory.
 */
public final class OrderedStore implements AutoCloseable {
  private final RocksDB db;
  private final ColumnFamilyHandle family;
  private final WriteOptions writeOptions;
  private final ReentrantReadWriteLock guard = new ReentrantReadWriteLock();
  private final Set<Reader> readers = ConcurrentHashMap.newKeySet();
  private final Reader latest;
  private boolean closed;

  @FunctionalInterface
  private interface Call<T> {
    T run() throws RocksDBException;
  }

  public OrderedStore(RocksDB db, ColumnFamilyHandle family, WriteOptions writeOptions) {
    this.db = db;
    this.family = family;
    this.writeOptions = writeOptions;
    this.latest = new Reader(null);
  }

  /** Sees every write as soon as it is made. */
  Reader latest() {
    return latest;
  }

  /** Sees the store as it is now, until it is released. */
  Reader snapshot() {
    return guarded(() -> new Reader(db.getSnapshot()));
  }

  /** Makes the writes in one step. A null value deletes its key. */
  void write(Consumer<BiConsumer<byte[], byte @Nullable []>> writes) {
    var unused =
        guarded(
            () -> {
              try (WriteBatch batch = new WriteBatch()) {
                writes.accept((key, value) -> add(batch, key, value));
                db.write(writeOptions, batch);
              }
              return true;
            });
  }

  private void add(WriteBatch batch, byte[] key, byte @Nullable [] value) {
    try {
      if (value == null) {
        batch.delete(family, key);
      } else {
        batch.put(family, key, value);
      }
    } catch (RocksDBException e) {
      throw failure(e);
    }
  }

  void deleteAll(byte[] prefix) {
    var unused =
        guarded(
            () -> {
              db.deleteRange(family, writeOptions, prefix, after(prefix));
              return true;
            });
  }

  /** The least key that is after all keys with this prefix. */
  private static byte[] after(byte[] prefix) {
    int last = prefix.length - 1;
    while (prefix[last] == (byte) 0xFF) {
      last--;
    }
    byte[] end = Arrays.copyOf(prefix, last + 1);
    end[last]++;
    return end;
  }

  private <T> T guarded(Call<T> call) {
    guard.readLock().lock();
    try {
      if (closed) {
        throw new StoreClosedException();
      }
      return call.run();
    } catch (RocksDBException e) {
      throw failure(e);
    } finally {
      guard.readLock().unlock();
    }
  }

  private static UncheckedIOException failure(RocksDBException e) {
    return new UncheckedIOException(new IOException("RocksDB failed: " + Reason.of(e), e));
  }

  @Override
  public void close() {
    guard.writeLock().lock();
    try {
      readers.forEach(Reader::free);
      closed = true;
    } finally {
      guard.writeLock().unlock();
    }
  }

  /** Reads one state of the store. It counts its users, and is freed with the last. */
  final class Reader {
    private final org.rocksdb.@Nullable Snapshot snapshot;
    private final ReadOptions options = new ReadOptions();
    private final AtomicInteger users = new AtomicInteger(1);

    private Reader(org.rocksdb.@Nullable Snapshot snapshot) {
      this.snapshot = snapshot;
      options.setSnapshot(snapshot);
      readers.add(this);
    }

    /** Returns false if it has been freed already. */
    boolean retain() {
      return users.getAndUpdate(count -> count == 0 ? 0 : count + 1) > 0;
    }

    void release() {
      if (users.decrementAndGet() == 0) {
        guard.readLock().lock();
        try {
          free();
        } finally {
          guard.readLock().unlock();
        }
      }
    }

    private void free() {
      if (readers.remove(this)) {
        options.close();
        if (snapshot != null) {
          db.releaseSnapshot(snapshot);
        }
      }
    }

    Optional<byte[]> get(byte[] key) {
      return guarded(() -> Optional.ofNullable(db.get(family, options, key)));
    }

    /**
     * Visits the keys with a prefix from {@code prefix + from} on, each without the prefix, while
     * the visitor returns true. Returns whether it came to their end.
     */
    boolean scan(byte[] prefix, byte[] from, BiPredicate<byte[], byte[]> visitor) {
      return iterate(
          prefix,
          entries -> {
            for (entries.seek(ArrayUtils.addAll(prefix, from)); entries.isValid(); entries.next()) {
              if (!visitor.test(rest(prefix, entries.key()), entries.value())) {
                return false;
              }
            }
            return true;
          });
    }

    /** The last key with a prefix that is at most {@code prefix + until}, without the prefix. */
    Optional<byte[]> last(byte[] prefix, byte[] until) {
      return iterate(
          prefix,
          entries -> {
            entries.seekForPrev(ArrayUtils.addAll(prefix, until));
            return entries.isValid() ? Optional.of(rest(prefix, entries.key())) : Optional.empty();
          });
    }

    /** The bounds keep RocksDB from stepping over other prefixes' deleted keys. */
    private <T> T iterate(byte[] prefix, Function<RocksIterator, T> use) {
      return guarded(
          () -> {
            try (Slice lower = new Slice(prefix);
                Slice upper = new Slice(after(prefix));
                ReadOptions bounded = new ReadOptions();
                RocksIterator entries =
                    db.newIterator(
                        family,
                        bounded
                            .setSnapshot(snapshot)
                            .setIterateLowerBound(lower)
                            .setIterateUpperBound(upper))) {
              T result = use.apply(entries);
              entries.status();
              return result;
            }
          });
    }

    private static byte[] rest(byte[] prefix, byte[] key) {
      return Arrays.copyOfRange(key, prefix.length, key.length);
    }
  }
}
