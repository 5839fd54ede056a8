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
  /** Names the journal. Places in one say nothing about another. */
  String origin();

  /** For each table that has events, the first of them. */
  List<Envelope> samples() throws IOException;

  /** Some events, among which are the last of each topic. */
  List<Envelope> latest() throws IOException;

  /**
   * Shows the events that these tables have so far, a lane at a time, until one passes the test.
   *
   * @return whether one did
   */
  boolean search(Set<String> collections, Predicate<Envelope> test) throws IOException;

  /** What would keep these tables from being read. */
  List<Problem> check(List<String> collections) throws IOException;

  /** Whether it is a finished record in one order, as files are, rather than live topics. */
  boolean isFileBased();

  /**
   * Opens the lanes at these places; one without a place starts at its beginning.
   *
   * @param growing whether to expect that an event is still being written
   */
  Reader open(List<String> collections, Map<String, EnvelopeQueue.Offset> offsets, boolean growing)
      throws IOException;

  /** A cursor at or after every transaction that is in the journal. */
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

  /** Open lanes. One thread may use them. */
  interface Reader extends Closeable {
    /** The lanes of changes. */
    List<EnvelopeQueue> changes();

    /** The lanes of END records, earliest first. */
    List<EnvelopeQueue> ends();

    /** Takes in what has arrived, new lanes too, without waiting. */
    void refresh() throws IOException;

    /** Whether every lane that has no event to show is really at its end. */
    boolean isCaughtUp() throws IOException;
  }
}
