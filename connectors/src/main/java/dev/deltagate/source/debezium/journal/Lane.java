package dev.deltagate.source.debezium.journal;

import java.io.IOException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Events in the order that Debezium wrote them: a partition, or a file. */
public interface Lane {
  /**
   * Where a lane goes on.
   *
   * @param offset Kafka's, or a file's in bytes
   * @param line how many lines of a file come before
   */
  record Place(long offset, long line) {
    static final Place START = new Place(0, 0);
  }

  String name();

  /** The next event, or null if there is none yet. */
  @Nullable Envelope peek() throws IOException;

  /** Moves past the event that {@link #peek} gave. */
  void pop();

  /** The place after the last event that was popped. */
  Place place();

  /** The transaction ids of the BEGIN records that {@link #peek} has passed since that place. */
  List<Long> begun();

  /** Whether the lane can have events of this schema and table. */
  boolean mayHold(String collection);
}
