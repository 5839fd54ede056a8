package dev.deltagate.source.postgres.reader.snapshot;

import dev.deltagate.model.change.Change;
import dev.deltagate.model.change.ChangeBatch;
import dev.deltagate.source.postgres.reader.shared.ChangeBatcher;
import java.io.Closeable;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import org.apache.commons.io.IOUtils;

/**
 * The changes that {@link Rewind} must apply, which it needs in reverse order. There may be more
 * than fit in memory, so full blocks go to a temporary file, each followed by its length.
 */
final class UndoStack implements Closeable {
  private final FileChannel file;
  private List<Change> top = new ArrayList<>();
  private int sizeBytes;

  UndoStack() throws IOException {
    file =
        FileChannel.open(
            Files.createTempFile("deltagate-undo-", ""),
            StandardOpenOption.READ,
            StandardOpenOption.WRITE,
            StandardOpenOption.DELETE_ON_CLOSE);
  }

  void push(Change change) throws IOException {
    top.add(change);
    sizeBytes += ChangeBatcher.sizeBytes(change);
    if (sizeBytes >= ChangeBatcher.BATCH_BYTES) {
      byte[] block = ChangeBatch.CODEC.encode(new ChangeBatch("", top));
      ByteBuffer framed =
          ByteBuffer.allocate(block.length + Integer.BYTES).put(block).putInt(block.length).flip();
      while (framed.hasRemaining()) {
        file.write(framed);
      }
      top = new ArrayList<>();
      sizeBytes = 0;
    }
  }

  /** The latest changes, latest first; empty when there are no more. */
  List<Change> pop() throws IOException {
    List<Change> changes = top;
    top = new ArrayList<>();
    if (changes.isEmpty() && file.size() > 0) {
      int length = takeTail(Integer.BYTES).getInt(0);
      changes = new ArrayList<>(ChangeBatch.CODEC.decode(takeTail(length).array()).changes());
    }
    Collections.reverse(changes);
    return changes;
  }

  private ByteBuffer takeTail(int length) throws IOException {
    long start = file.size() - length;
    ByteBuffer tail = ByteBuffer.allocate(length);
    IOUtils.readFully(file.position(start), tail);
    file.truncate(start);
    return tail;
  }

  @Override
  public void close() throws IOException {
    file.close();
  }
}
