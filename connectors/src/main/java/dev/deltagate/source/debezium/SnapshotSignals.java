package dev.deltagate.source.debezium;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.deltagate.source.debezium.input.DebeziumInput;
import dev.deltagate.source.debezium.input.Envelope;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.regex.Pattern;
import java.util.regex.PatternSyntaxException;
import java.util.stream.Collectors;

/**
 * The requests for a snapshot that were made through Debezium's signal table, whose rows are events
 * like any others. Requests on other channels leave no trace.
 */
final class SnapshotSignals {
  private static final ObjectMapper JSON = new ObjectMapper();

  /** How long Debezium is given to get from a signal to the snapshot's start. */
  private static final long START_MICROS = TimeUnit.MINUTES.toMicros(5);

  private final List<Signal> signals = new ArrayList<>();

  private record Signal(long micros, JsonNode data) {
    boolean isBlocking() {
      return data.path("type").asText().equalsIgnoreCase("blocking");
    }

    boolean names(String collection) {
      for (JsonNode entry : data.path("data-collections")) {
        String pattern = entry.asText().replace("\"", "");
        if (matches(pattern, collection)) {
          return true;
        }
      }
      return false;
    }

    boolean filters(String collection) {
      for (JsonNode condition : data.path("additional-conditions")) {
        String pattern = condition.path("data-collection").asText().replace("\"", "");
        if (matches(pattern, collection)) {
          return true;
        }
      }
      return !data.path("additional-condition").asText().isBlank();
    }
  }

  /** Finds the signal tables by the looks of their rows, and reads them. */
  static SnapshotSignals read(DebeziumInput input, List<Envelope> samples) throws IOException {
    Set<String> tables =
        samples.stream()
            .filter(Envelope::mayBeSignal)
            .map(Envelope::collection)
            .collect(Collectors.toSet());
    SnapshotSignals found = new SnapshotSignals();
    if (!tables.isEmpty()) {
      input.search(
          tables,
          event -> {
            found.add(event);
            return false;
          });
    }
    return found;
  }

  private void add(Envelope event) {
    Optional<String> data = event.snapshotRequest();
    try {
      if (data.isPresent()) {
        signals.add(new Signal(event.processedMicros(), JSON.readTree(data.get())));
      }
    } catch (JsonProcessingException e) {
      // Debezium has ignored this signal too.
    }
  }

  /** Whether a blocking snapshot of the table was asked for just before this time. */
  boolean askFor(String collection, long micros) {
    return latest(collection, true, micros)
        .filter(signal -> micros - signal.micros <= START_MICROS)
        .isPresent();
  }

  /** Whether the snapshot that was under way at this time was asked for only some of the rows. */
  boolean filter(String collection, boolean blocking, long startMicros, long endMicros) {
    return latest(collection, blocking, startMicros).filter(s -> s.filters(collection)).isPresent()
        || signals.stream()
            .filter(signal -> signal.micros > startMicros && signal.micros <= endMicros)
            .anyMatch(signal -> signal.names(collection) && signal.filters(collection));
  }

  /** A time in milliseconds is rounded up for a signal and down for a start, hence the slack. */
  private Optional<Signal> latest(String collection, boolean blocking, long micros) {
    return signals.stream()
        .filter(signal -> signal.micros < micros + 1000 && signal.isBlocking() == blocking)
        .filter(signal -> signal.names(collection))
        .max(Comparator.comparingLong(Signal::micros));
  }

  private static boolean matches(String pattern, String name) {
    try {
      return Pattern.compile(pattern, Pattern.CASE_INSENSITIVE).matcher(name).matches();
    } catch (PatternSyntaxException e) {
      return pattern.equals(name);
    }
  }
}
