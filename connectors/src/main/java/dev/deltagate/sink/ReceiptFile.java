package dev.deltagate.sink;

import java.io.Closeable;
import java.io.IOException;
import java.io.OutputStream;
import java.io.RandomAccessFile;
import org.apache.flink.core.fs.FileSystem;
import org.apache.flink.core.fs.Path;
import org.jspecify.annotations.Nullable;

/**
 * Stores a {@link Receipt}. The first write after each checkpoint is synced to disk, which is
 * enough to show that the sink is ahead of that checkpoint. On a local disk the later receipts are
 * written too, but not synced. That takes microseconds, and survives a kill of the process.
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
    if (syncDue) {
      sync();
      syncDue = false;
    }
  }

  void syncNextWrite() {
    syncDue = true;
  }

  private void sync() throws IOException {
    Receipt receipt = unsynced;
    if (receipt == null) {
      return;
    }
    if (local != null) {
      local.getFD().sync();
    } else {
      try (OutputStream out = file.getFileSystem().create(file, FileSystem.WriteMode.OVERWRITE)) {
        out.write(receipt.encode());
      }
    }
    unsynced = null;
  }

  @Override
  public void close() throws IOException {
    try (local) {
      sync();
    }
  }
}
