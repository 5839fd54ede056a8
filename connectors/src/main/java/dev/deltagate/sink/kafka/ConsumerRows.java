package dev.deltagate.sink.kafka;

import java.io.BufferedInputStream;
import java.io.BufferedOutputStream;
import java.io.Closeable;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.StandardOpenOption;
import java.util.LinkedHashMap;
import java.util.Map;
import org.apache.kafka.common.utils.Utils;

/**
 * Works out which rows a consumer holds after a series of writes. The writes go to a temporary
 * file, which is then read once for each share of the keys that fits in a bounded heap.
 */
final class ConsumerRows implements Closeable {
  private static final long SHARE_BYTES = 32L << 20;
  private static final int ENTRY_OVERHEAD_BYTES = 160;

  /** What a write does to the copies of a key's row. */
  enum Write {
    ADD,
    REPLACE,
    REMOVE
  }

  /** Is given each copy of each row. */
  interface Visitor {
    void visit(byte[] key, byte[] row) throws IOException, InterruptedException;
  }

  private record Copies(ByteBuffer row, long count) {}

  private final FileChannel file;
  private final DataOutputStream out;
  private long writes;
  private long heapBytes;

  ConsumerRows() throws IOException {
    file =
        FileChannel.open(
            Files.createTempFile("deltagate-resend-", ".keys"),
            StandardOpenOption.READ,
            StandardOpenOption.WRITE,
            StandardOpenOption.DELETE_ON_CLOSE);
    out = new DataOutputStream(new BufferedOutputStream(Channels.newOutputStream(file)));
  }

  void apply(Write write, byte[] key, byte[] row) throws IOException {
    out.writeByte(write == Write.ADD ? 1 : write == Write.REMOVE ? -1 : 0);
    out.writeInt(key.length);
    out.write(key);
    out.writeInt(row.length);
    out.write(row);
    writes++;
    heapBytes += key.length + row.length + ENTRY_OVERHEAD_BYTES;
  }

  /** No write may follow. */
  void forEach(Visitor visitor) throws IOException, InterruptedException {
    out.flush();
    long shares = heapBytes / SHARE_BYTES + 1;
    for (long share = 0; share < shares; share++) {
      for (Map.Entry<ByteBuffer, Copies> held : read(share, shares).entrySet()) {
        for (long copy = 0; copy < held.getValue().count(); copy++) {
          visitor.visit(held.getKey().array(), held.getValue().row().array());
        }
      }
    }
  }

  private Map<ByteBuffer, Copies> read(long share, long shares) throws IOException {
    Map<ByteBuffer, Copies> held = new LinkedHashMap<>();
    DataInputStream in =
        new DataInputStream(new BufferedInputStream(Channels.newInputStream(file.position(0))));
    for (long i = 0; i < writes; i++) {
      int weight = in.readByte();
      ByteBuffer key = ByteBuffer.wrap(in.readNBytes(in.readInt()));
      ByteBuffer row = ByteBuffer.wrap(in.readNBytes(in.readInt()));
      if (Math.floorMod(Utils.murmur2(key.array()), shares) == share) {
        Copies before = held.remove(key);
        long count = weight == 0 ? 1 : weight + (before == null ? 0 : before.count());
        if (count > 0) {
          held.put(key, new Copies(weight < 0 && before != null ? before.row() : row, count));
        }
      }
    }
    return held;
  }

  @Override
  public void close() throws IOException {
    file.close();
  }
}
