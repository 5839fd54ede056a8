package dev.deltagate.source.debezium;

import java.io.BufferedInputStream;
import java.io.BufferedOutputStream;
import java.io.Closeable;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.nio.channels.Channels;
import java.nio.channels.SeekableByteChannel;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.StandardOpenOption;
import java.util.HashMap;
import java.util.Map;
import org.apache.commons.codec.digest.MurmurHash3;
import org.apache.commons.io.IOUtils;

/**
 * Finds whether two different rows have the same key, among any number of rows and in bounded
 * memory.
 *
 * <p>It works as a hash aggregation does. The first keys stay in memory. Each later one is written
 * to one of a few temporary files, by its hash, and each file is then searched in the same way.
 */
final class DistinctKeys implements Closeable {
  private static final int PARTITION_BITS = 4;

  private final int keysInMemory;
  private final int depth;
  private final Map<KeyHash, Integer> rowHashes = new HashMap<>();
  private final Map<Long, Partition> partitions = new HashMap<>();
  private boolean shared;

  /** With 128 bits, keys that differ do not get the same hash in any table that can exist. */
  private record KeyHash(long high, long low) {}

  DistinctKeys(int keysInMemory) {
    this(keysInMemory, 0);
  }

  private DistinctKeys(int keysInMemory, int depth) {
    this.keysInMemory = keysInMemory;
    this.depth = depth;
  }

  /** A row that comes twice with the same hash is one row. */
  void add(String key, int rowHash) throws IOException {
    long[] hash = MurmurHash3.hash128x64(key.getBytes(StandardCharsets.UTF_8));
    add(new KeyHash(hash[0], hash[1]), rowHash);
  }

  private void add(KeyHash key, int rowHash) throws IOException {
    Integer other = rowHashes.get(key);
    if (other != null) {
      shared |= other != rowHash;
    } else if (rowHashes.size() < keysInMemory) {
      rowHashes.put(key, rowHash);
    } else {
      long number = (key.low >>> (depth * PARTITION_BITS)) & ((1 << PARTITION_BITS) - 1);
      Partition partition = partitions.get(number);
      if (partition == null) {
        partition = new Partition();
        partitions.put(number, partition);
      }
      partition.write(key, rowHash);
    }
  }

  /** Whether rows that differ have shared a key. No row may be added afterwards. */
  boolean anyShared() throws IOException {
    rowHashes.clear();
    for (Partition partition : partitions.values()) {
      if (!shared) {
        try (DistinctKeys keys = new DistinctKeys(keysInMemory, depth + 1)) {
          partition.readInto(keys);
          shared = keys.anyShared();
        }
      }
    }
    return shared;
  }

  @Override
  public void close() throws IOException {
    IOUtils.close(partitions.values().toArray(Closeable[]::new));
  }

  /** A file that goes away when it is closed, or when the process ends. */
  private static final class Partition implements Closeable {
    private final SeekableByteChannel file =
        Files.newByteChannel(
            Files.createTempFile("deltagate-keys", ""),
            StandardOpenOption.READ,
            StandardOpenOption.WRITE,
            StandardOpenOption.DELETE_ON_CLOSE);
    private final DataOutputStream out =
        new DataOutputStream(new BufferedOutputStream(Channels.newOutputStream(file)));
    private long rows;

    Partition() throws IOException {}

    void write(KeyHash key, int rowHash) throws IOException {
      out.writeLong(key.high);
      out.writeLong(key.low);
      out.writeInt(rowHash);
      rows++;
    }

    void readInto(DistinctKeys keys) throws IOException {
      out.flush();
      try (DataInputStream in =
          new DataInputStream(new BufferedInputStream(Channels.newInputStream(file.position(0))))) {
        for (long row = 0; row < rows; row++) {
          keys.add(new KeyHash(in.readLong(), in.readLong()), in.readInt());
        }
      }
    }

    @Override
    public void close() throws IOException {
      file.close();
    }
  }
}
