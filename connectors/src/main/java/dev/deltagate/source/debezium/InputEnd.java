package dev.deltagate.source.debezium;

import dev.deltagate.model.cursor.Lsn;
import dev.deltagate.source.debezium.input.DebeziumInput;
import java.io.IOException;
import java.util.concurrent.TimeUnit;

/** Where the input ends. Finding out is costly, so the answer is kept for a second. */
final class InputEnd {
  private static final long ASK_NANOS = TimeUnit.SECONDS.toNanos(1);

  private final DebeziumInput input;
  private long known;
  private long askedNanos = System.nanoTime() - ASK_NANOS;

  InputEnd(DebeziumInput input) {
    this.input = input;
  }

  boolean reaches(long cursor) throws IOException {
    if (Lsn.isAfter(cursor, known) && System.nanoTime() - askedNanos >= ASK_NANOS) {
      known = input.now();
      askedNanos = System.nanoTime();
    }
    return !Lsn.isAfter(cursor, known);
  }
}
