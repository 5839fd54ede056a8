package dev.deltagate.engine.exchange;

import static java.util.Objects.requireNonNull;

import dev.deltagate.engine.state.LargeValues;
import java.io.Closeable;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.Queue;
import org.jspecify.annotations.Nullable;

/** Holds pages that cannot go on yet: on the heap up to a budget, then in a temporary file. */
public final class WaitingPages implements Closeable {
  /** A held page. */
  public static final class Entry {
    private final byte @Nullable [] bytes;
    private final long offset;
    private final int length;

    private Entry(byte @Nullable [] bytes, long offset, int length) {
      this.bytes = bytes;
      this.offset = offset;
      this.length = length;
    }
  }

  private final Path folder;
  private final long budgetBytes;
  private @Nullable FileChannel file;
  private long heapBytes;
  private long spilledPages;
  private long fileEnd;

  public WaitingPages(Path folder, long budgetBytes) {
    this.folder = folder;
    this.budgetBytes = budgetBytes;
  }

  public Entry put(byte[] page) {
    if (heapBytes < budgetBytes) {
      heapBytes += page.length;
      return new Entry(page, 0, page.length);
    }
    try {
      if (file == null) {
        Path path = Files.createTempFile(folder, "pages", ".tmp");
        file =
            FileChannel.open(
                path,
                StandardOpenOption.READ,
                StandardOpenOption.WRITE,
                StandardOpenOption.DELETE_ON_CLOSE);
      }
      Entry entry = new Entry(null, fileEnd, page.length);
      for (ByteBuffer rest = ByteBuffer.wrap(page); rest.hasRemaining(); ) {
        fileEnd += file.write(rest, fileEnd);
      }
      spilledPages++;
      return entry;
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Takes the first of some pieces, as many as have this length together, and joins them. */
  public byte[] join(Queue<Entry> pieces, int length) {
    if (pieces.element().length == length) {
      return take(pieces.remove());
    }
    LargeValues.expect(length);
    ByteBuffer whole = ByteBuffer.allocate(length);
    while (whole.hasRemaining()) {
      whole.put(take(pieces.remove()));
    }
    return whole.array();
  }

  public byte[] take(Entry entry) {
    if (entry.bytes != null) {
      heapBytes -= entry.length;
      return entry.bytes;
    }
    try {
      FileChannel channel = requireNonNull(file);
      byte[] page = new byte[entry.length];
      for (ByteBuffer rest = ByteBuffer.wrap(page); rest.hasRemaining(); ) {
        if (channel.read(rest, entry.offset + rest.position()) < 0) {
          throw new IOException("a temporary file was cut short");
        }
      }
      if (--spilledPages == 0) {
        fileEnd = 0;
        channel.truncate(0);
      }
      return page;
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  @Override
  public void close() throws IOException {
    if (file != null) {
      file.close();
    }
  }
}
