package dev.deltagate.serve.copy;

import dev.deltagate.model.codec.ByteReader;
import dev.deltagate.model.codec.ByteWriter;
import dev.deltagate.model.codec.Checksummed;
import dev.deltagate.model.cursor.Cursors;
import dev.deltagate.problem.DeltagateException;
import java.io.Closeable;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.file.Files;
import java.nio.file.Path;

/**
 * A local file with the cursors of the last batch that readers could see. After a kill they are
 * ahead of the state, and an edit must not take effect before them.
 */
public final class ServedMark implements Closeable {
  private final RandomAccessFile file;
  private final Cursors found;
  private Cursors written;

  ServedMark(String path) throws IOException {
    this.found = read(Path.of(path));
    this.written = found;
    this.file = new RandomAccessFile(path, "rw");
    if (written.isEmpty()) {
      file.setLength(0);
    }
  }

  /** None if there is no mark. It is never synced, so a power cut may leave it unreadable. */
  public static Cursors read(Path path) {
    try {
      return Cursors.read(new ByteReader(Checksummed.unwrap(Files.readAllBytes(path), "the mark")));
    } catch (IOException | DeltagateException e) {
      return Cursors.NONE;
    }
  }

  /** What an earlier job had written. */
  Cursors found() {
    return found;
  }

  void raise(Cursors cursors) throws IOException {
    if (!written.reaches(cursors)) {
      written = written.max(cursors);
      ByteWriter out = new ByteWriter();
      written.write(out);
      file.seek(0);
      file.write(Checksummed.wrap(out.toArray()));
    }
  }

  @Override
  public void close() throws IOException {
    file.close();
  }
}
