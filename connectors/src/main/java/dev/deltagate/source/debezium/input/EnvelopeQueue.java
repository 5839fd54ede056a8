package dev.deltagate.source.debezium.input;

import java.io.IOException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Events in the order that Debezium wrote them: a partition, or a file. */
public interface EnvelopeQueue {
  /**
   * Where to resume reading a queue.
   *
   * @param value a Kafka offset, or a number of bytes of a file
   * @param line how many lines of a file come before
   */
  record Offset(long value, long line) {
    public static final Offset START = new Offset(0, 0);
  }

  String name();

  /** The next event, or null if there is none yet. */
  @Nullable Envelope peek() throws IOException;

  /** Moves past the event that {@link #peek} gave. */
  void pop();

  /** The offset after the last event that was popped. */
  Offset offset();

  /** What {@link #offset} will be once the event that {@link #peek} gave has been popped. */
  Offset afterHead();

  /** When messages were last found to have been removed after the last change popped, or 0. */
  default long gapMicros() {
    return 0;
  }

  /** The transaction ids of the BEGIN records that {@link #peek} has passed since that offset. */
  List<Long> begun();

  /** Whether the queue can have events of this table. */
  boolean mayHold(String collection);
}
