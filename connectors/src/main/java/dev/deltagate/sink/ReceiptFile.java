package dev.deltagate.sink;

import dev.deltagate.problem.Reason;
import java.io.Closeable;
import java.io.IOException;
import java.io.OutputStream;
import java.io.RandomAccessFile;
import org.apache.flink.core.fs.FileSystem;
import org.apache.flink.core.fs.Path;
import org.jspecify.annotations.Nullable;

/**
 * Stores each {@link Receipt} so that it survives a kill of the process. One that fell behind a
 * checkpoint would have the next run refused.
 *
 * <p>On a local disk that takes microseconds, since few writes are synced. The first after each
 * checkpoint is, which shows after a power cut that the sink is ahead. So is the last before a
 * flush, on which a checkpoint may rely. On remote storage each receipt is one upload.
 */
final class ReceiptFile implements Closeable {
  private final Path file;
  private final @Nullable RandomAccessFile local;
  private @Nullable Receipt unsynced;
  private boolean syncDue = true;

  ReceiptFile(Path file) throws IOException {
    this.file = file;
    file.getFileSystem().mkdirs(file.getParent());
    this.local =
        "file".equals(file.getFileSystem().getUri().getScheme())
            ? new RandomAccessFile(file.toUri().getPath(), "rw")
            : null;
  }

  void write(Receipt receipt) throws IOException {
    if (local != null) {
      local.seek(0);
      local.write(receipt.encode());
    }
    unsynced = receipt;
    if (syncDue || local == null) {
      sync();
      syncDue = false;
    }
  }

  void syncNextWrite() {
    syncDue = true;
  }

  void sync() throws IOException {
    Receipt receipt = unsynced;
    if (receipt == null) {
      return;
    }
    // After a failure nothing was sent, and trying again on close could undo a successor's receipt.
    unsynced = null;
    if (local != null) {
      local.getFD().sync();
    } else {
      upload(receipt);
    }
  }

  private void upload(Receipt receipt) throws IOException {
    try (OutputStream out = file.getFileSystem().create(file, FileSystem.WriteMode.OVERWRITE)) {
      out.write(receipt.encode());
    } catch (RuntimeException e) {
      // The S3 plugins throw their client's unchecked exceptions for an outage.
      throw new IOException("cannot write " + file + ": " + Reason.of(e), e);
    }
  }

  @Override
  public void close() throws IOException {
    try (local) {
      sync();
    }
  }
}
