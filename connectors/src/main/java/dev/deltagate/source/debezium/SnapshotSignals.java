package dev.deltagate.source.debezium;

import dev.deltagate.source.debezium.input.DebeziumInput;
import dev.deltagate.source.debezium.input.Envelope;
import dev.deltagate.source.debezium.input.SnapshotRequest;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * The requests for a snapshot that were made on Debezium's signal topic, or through its signal
 * table, whose rows are events like any others. Requests through JMX or a file leave no trace.
 */
final class SnapshotSignals {
  /** How long Debezium is given to get from a signal to the snapshot's start. */
  private static final long START_MICROS = TimeUnit.MINUTES.toMicros(5);

  /** What the signals show of the rows that a snapshot was to read. */
  enum Scope {
    ALL_ROWS,
    SOME_ROWS,
    /** No signal for it was found. */
    UNKNOWN
  }

  private final List<SnapshotRequest> requests;

  private SnapshotSignals(List<SnapshotRequest> requests) {
    this.requests = requests;
  }

  /** Finds the signal tables by the looks of their rows, and reads them and the signal topic. */
  static SnapshotSignals read(DebeziumInput input, List<Envelope> samples) throws IOException {
    Set<String> tables =
        samples.stream()
            .filter(Envelope::mayBeSignal)
            .map(Envelope::collection)
            .collect(Collectors.toSet());
    List<SnapshotRequest> requests = new ArrayList<>(input.snapshotRequests());
    if (!tables.isEmpty()) {
      input.search(
          tables,
          event -> {
            SnapshotRequest.of(event).ifPresent(requests::add);
            return false;
          });
    }
    return new SnapshotSignals(requests);
  }

  /** Whether a blocking snapshot of the table was asked for just before this time. */
  boolean askFor(String collection, long micros) {
    return latest(collection, true, micros)
        .filter(request -> micros - request.micros() <= START_MICROS)
        .isPresent();
  }

  /** Which rows the snapshot that was under way between these times was asked for. */
  Scope scope(String collection, boolean blocking, long startMicros, long endMicros) {
    Optional<SnapshotRequest> cause = latest(collection, blocking, startMicros);
    Stream<SnapshotRequest> meanwhile =
        requests.stream()
            .filter(request -> request.micros() > startMicros && request.micros() <= endMicros)
            .filter(request -> request.names(collection));
    if (Stream.concat(cause.stream(), meanwhile).anyMatch(request -> request.filters(collection))) {
      return Scope.SOME_ROWS;
    }
    return cause.isPresent() ? Scope.ALL_ROWS : Scope.UNKNOWN;
  }

  /** A time in milliseconds is rounded up for a signal and down for a start, hence the slack. */
  private Optional<SnapshotRequest> latest(String collection, boolean blocking, long micros) {
    return requests.stream()
        .filter(request -> request.micros() < micros + 1000 && request.isBlocking() == blocking)
        .filter(request -> request.names(collection))
        .max(Comparator.comparingLong(SnapshotRequest::micros));
  }
}
