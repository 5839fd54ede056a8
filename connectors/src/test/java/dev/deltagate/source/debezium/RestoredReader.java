package dev.deltagate.source.debezium;

import dev.deltagate.model.change.Change;
import dev.deltagate.source.Subscription;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;

/** Runs readers one after another, each from the state that the one before it ended with. */
final class RestoredReader {
  /** Null before the first has run. */
  byte[] state;

  /** Reads until nothing more is at hand, and returns what was sent. */
  List<Change> read(StoredEvents source, Subscription subscription) throws IOException {
    List<Change> sent = new ArrayList<>();
    try (DebeziumReader reader = new DebeziumReader(source.source(), subscription)) {
      if (state != null) {
        reader.restore(state);
      }
      boolean more = true;
      while (more) {
        more = reader.advance(sent);
      }
      state = reader.encode();
    }
    return sent;
  }
}
