package dev.deltagate.source.debezium.input;

import dev.deltagate.model.cursor.Lsn;
import dev.deltagate.problem.Problem;
import java.io.Closeable;
import java.io.IOException;
import java.io.Serializable;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;

/** Everything that one Debezium connector has written. */
public interface DebeziumInput extends Serializable {
  /**
   * Names the input. It is stored with the offsets, which mean nothing in an input of another name.
   */
  String origin();

  /** For each table that has events, the first and the last that have a row. */
  List<Envelope> samples() throws IOException;

  /** Some events, among which are the last of each topic. */
  List<Envelope> latest() throws IOException;

  /**
   * Tests the events that these tables have so far, one queue after another, until one passes.
   *
   * @return whether one did
   */
  boolean search(Set<String> collections, Predicate<Envelope> test) throws IOException;

  /** The requests on Debezium's signal topic, if the input has one. */
  default List<SnapshotRequest> snapshotRequests() throws IOException {
    return List.of();
  }

  /** What would keep these tables from being read. */
  List<Problem> check(List<String> collections) throws IOException;

  /**
   * Whether the input is files, in which all that has been written can be seen at once. Kafka's
   * partitions can each be behind by a different amount.
   */
  boolean isFileBased();

  /**
   * Opens the queues at these offsets. One without an offset starts at its beginning.
   *
   * @param growing whether a file's last line may still be being written
   */
  Reader open(List<String> collections, Map<String, EnvelopeQueue.Offset> offsets, boolean growing)
      throws IOException;

  /** A cursor at or after every transaction that is in the input. */
  default long now() throws IOException {
    List<Envelope> latest = latest();
    boolean exact = latest.stream().noneMatch(event -> event.isEnd() && event.endLsn().isEmpty());
    long now = 0;
    for (Envelope event : latest) {
      if (event.isEnd()) {
        now = Lsn.max(now, event.endLsn().orElse(0));
      } else if (event.operation() == 'r') {
        now = Lsn.max(now, event.lsn());
      } else if (!exact) {
        now = Lsn.max(now, event.fallbackCursor());
      }
    }
    return now;
  }

  /** The open queues. One thread may use them. */
  interface Reader extends Closeable {
    /** The queues of change events. */
    List<EnvelopeQueue> changes();

    /** The queues of END records, earliest first. */
    List<EnvelopeQueue> ends();

    /** Takes in what has arrived, new queues too, without waiting. */
    void refresh() throws IOException;

    /** Whether every queue that seems empty is really at its end, rather than not fetched yet. */
    boolean isCaughtUp() throws IOException;
  }
}
