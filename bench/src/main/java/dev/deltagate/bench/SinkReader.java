package dev.deltagate.bench;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import java.io.Closeable;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** Follows a real sink as its consumer would, on a thread of its own, and tallies the rows. */
final class SinkReader implements AutoCloseable {
  static final JsonFactory JSON = new JsonFactory();

  private final Tally tally;
  private final CompletableFuture<Void> reading;
  private volatile boolean closed;

  /** One kind of sink's output. */
  interface Rows extends Closeable {
    /** Tallies what has arrived, after a short wait if nothing has. */
    void poll(Tally tally) throws IOException;
  }

  private SinkReader(Rows rows, Tally tally) {
    this.tally = tally;
    this.reading = CompletableFuture.runAsync(() -> read(rows), task -> new Thread(task).start());
  }

  /** Null for an output that the contender tallies itself. */
  static @Nullable SinkReader of(Assignment.Output output, Path folder, Tally tally) {
    if (output instanceof Assignment.Topic topic) {
      return new SinkReader(new TopicRows(topic), tally);
    }
    return output instanceof Assignment.ResultFiles
        ? new SinkReader(new FileRows(Assignment.resultFiles(folder)), tally)
        : null;
  }

  /** The hash of the row whose opening brace the parser has just read. */
  static long hash(JsonParser row) throws IOException {
    long hash = 0;
    while (row.nextToken() == JsonToken.FIELD_NAME) {
      hash = Tally.hash(hash, row.nextToken() == JsonToken.VALUE_NULL ? null : row.getText());
    }
    return hash;
  }

  private void read(Rows rows) {
    try (rows) {
      while (!closed) {
        rows.poll(tally);
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  Tally tally() {
    return tally;
  }

  /** Throws what has stopped the reading, if anything has. */
  void requireRunning() {
    if (reading.isDone()) {
      reading.join();
    }
  }

  @Override
  public void close() {
    closed = true;
    reading.exceptionally(reported -> null).join();
  }
}
