package dev.deltagate.sink.postgres;

import dev.deltagate.model.codec.ByteReader;
import dev.deltagate.model.codec.ByteWriter;
import dev.deltagate.model.delta.Delta;
import dev.deltagate.model.delta.Deltas;
import dev.deltagate.model.delta.Event;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.StandardOpenOption;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The deltas that wait for a connection, in order. What does not fit a small buffer goes to a
 * temporary file. None of it is state, since a checkpoint never falls inside a batch.
 */
final class DeltaSpool implements AutoCloseable {
  private static final int BUFFER_BYTES = 1 << 20;
  private static final int DELTA_BYTES = 64;
  private static final Deltas.Format FORMAT = new Deltas.Format();

  private final List<Delta> buffer = new ArrayList<>();
  private long bufferedBytes;
  private @Nullable FileChannel file;
  private int chunks;

  void add(Delta delta) throws IOException {
    if (bufferedBytes >= BUFFER_BYTES) {
      spill();
    }
    buffer.add(delta);
    bufferedBytes += DELTA_BYTES;
    if (delta instanceof Delta.Part part) {
      for (Event event : part.events()) {
        bufferedBytes += event.sizeBytes();
      }
    }
  }

  private void spill() throws IOException {
    if (file == null) {
      file =
          FileChannel.open(
              Files.createTempFile("deltagate-sink-", ".spool"),
              StandardOpenOption.READ,
              StandardOpenOption.WRITE,
              StandardOpenOption.DELETE_ON_CLOSE);
    }
    ByteWriter chunk = new ByteWriter();
    FORMAT.write(new Deltas(buffer), chunk);
    DataOutputStream out = new DataOutputStream(Channels.newOutputStream(file));
    out.writeInt(chunk.size());
    out.write(chunk.buffer(), 0, chunk.size());
    chunks++;
    clearBuffer();
  }

  /** Hands over every delta, and forgets them. */
  void drainTo(TableUpdater target) throws SQLException, IOException {
    if (file != null) {
      DataInputStream in = new DataInputStream(Channels.newInputStream(file.position(0)));
      for (; chunks > 0; chunks--) {
        byte[] chunk = new byte[in.readInt()];
        in.readFully(chunk);
        for (Delta delta : FORMAT.read(new ByteReader(chunk)).items()) {
          target.add(delta);
        }
      }
      close();
    }
    for (Delta delta : buffer) {
      target.add(delta);
    }
    clearBuffer();
  }

  private void clearBuffer() {
    buffer.clear();
    bufferedBytes = 0;
  }

  /** Deletes the file. */
  @Override
  public void close() throws IOException {
    if (file != null) {
      file.close();
      file = null;
    }
  }
}
