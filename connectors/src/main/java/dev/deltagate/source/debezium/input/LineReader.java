package dev.deltagate.source.debezium.input;

import dev.deltagate.model.codec.ByteWriter;
import java.io.Closeable;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;

/**
 * Reads a file's lines as bytes. Offsets are stored, and the last line may be partly written, so
 * the caller needs what a {@code Reader} hides: each line's size, and whether it has its break.
 */
final class LineReader implements Closeable {
  private final InputStream input;
  private final byte[] block = new byte[1 << 16];
  private final ByteWriter line = new ByteWriter();
  private int position;
  private int limit;

  LineReader(Path file, long offset) throws IOException {
    input = Files.newInputStream(file);
    input.skipNBytes(offset);
  }

  /** The bytes up to the next line break, or else to the end of the file. */
  byte[] next() throws IOException {
    while (true) {
      int end = position;
      while (end < limit && block[end] != '\n') {
        end++;
      }
      line.write(block, position, end - position);
      if (end < limit) {
        position = end + 1;
        return line.take();
      }
      position = 0;
      limit = input.read(block);
      if (isAtEnd()) {
        return line.take();
      }
    }
  }

  /** Whether the last line ran to the end of the file, without a break. */
  boolean isAtEnd() {
    return limit < 0;
  }

  @Override
  public void close() throws IOException {
    input.close();
  }
}
