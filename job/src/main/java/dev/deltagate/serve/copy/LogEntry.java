package dev.deltagate.serve.copy;

import dev.deltagate.model.codec.ByteReader;
import dev.deltagate.model.codec.ByteWriter;
import dev.deltagate.model.delta.Delta;
import dev.deltagate.model.delta.Deltas;
import java.util.List;

/**
 * A batch or an error record in the log.
 *
 * @param schema a digest of the columns of its new rows
 * @param bytes the size of its events
 * @param delta a failure, or a batch's last part without events, whose offset thus counts them
 */
public record LogEntry(
    StreamPosition position, long loggedMillis, long schema, long bytes, Delta delta) {
  private static final Deltas.Format DELTAS = new Deltas.Format();

  /** What an entry takes besides its events, about. */
  private static final int OWN_BYTES = 128;

  public long events() {
    return delta instanceof Delta.Part part ? part.offset() : 0;
  }

  long storedBytes() {
    return bytes + OWN_BYTES;
  }

  byte[] encode() {
    ByteWriter out = new ByteWriter();
    position.write(out);
    DELTAS.write(
        new Deltas(List.of(delta)),
        out.writeUnsigned(loggedMillis).writeFixed(schema, 8).writeUnsigned(bytes));
    return out.toArray();
  }

  static LogEntry decode(byte[] bytes) {
    ByteReader in = new ByteReader(bytes);
    return new LogEntry(
        StreamPosition.read(in),
        in.readUnsigned(),
        in.readFixed(8),
        in.readUnsigned(),
        DELTAS.read(in).items().get(0));
  }
}
