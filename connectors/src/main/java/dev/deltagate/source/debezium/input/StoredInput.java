package dev.deltagate.source.debezium.input;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.util.List;
import java.util.Set;

/** An input whose events can be read again, for as long as it keeps them. */
public interface StoredInput extends DebeziumInput {
  /** Is given an event, the name of its queue, and the offset after it. */
  interface Visitor {
    void visit(String queue, EnvelopeQueue.Offset after, Envelope event) throws IOException;
  }

  /**
   * Visits every event of the queues that may hold these tables, one queue after another. Events of
   * other tables are among them.
   */
  List<Extent> scanChanges(Set<String> collections, Visitor visitor) throws IOException;

  /** Visits every END record, in order. */
  List<Extent> scanEnds(Visitor visitor) throws IOException;

  /** The payloads of Debezium's notifications. */
  List<JsonNode> notifications() throws IOException;

  /** Whether the queue of this name can have events of this table. */
  boolean mayHold(String queue, String collection);

  /** Whether retention has removed END records. */
  default boolean hasLostEnds() throws IOException {
    return false;
  }

  /** Whether the input's own rules can have deleted none of a table's events since this time. */
  default boolean keepsSince(String collection, long micros) throws IOException {
    return true;
  }
}
