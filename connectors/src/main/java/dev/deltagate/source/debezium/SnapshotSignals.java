package dev.deltagate.source.debezium;

import static java.util.Objects.requireNonNull;

import dev.deltagate.source.debezium.input.DebeziumInput;
import dev.deltagate.source.debezium.input.Envelope;
import dev.deltagate.source.debezium.input.SnapshotRequest;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.Deque;
import java.util.List;
import java.util.Map;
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

  /** How long an incremental snapshot is given to wait behind others. */
  private static final long QUEUED_MICROS = TimeUnit.DAYS.toMicros(1);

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

  /**
   * Whether the last of a table's snapshots, which began at these times, was asked for as a
   * blocking one just before. A request explains only one snapshot.
   */
  boolean explain(String collection, List<Long> startsMicros) {
    // One on the topic may have been sent while Debezium was down, and had lost its place.
    Deque<SnapshotRequest> open =
        naming(collection, true)
            .filter(SnapshotRequest::streamed)
            .collect(Collectors.toCollection(ArrayDeque::new));
    boolean explained = false;
    for (long startMicros : startsMicros) {
      open.removeIf(request -> startMicros - request.micros() > START_MICROS);
      explained = !open.isEmpty() && precedes(open.getFirst(), startMicros);
      if (explained) {
        open.removeFirst();
      }
    }
    return explained;
  }

  /** Whether an incremental snapshot of the table was asked for at this time or later. */
  boolean askForSince(String collection, long micros) {
    return !incrementalSince(collection, micros).isEmpty();
  }

  private List<SnapshotRequest> incrementalSince(String collection, long micros) {
    return naming(collection, false).filter(request -> request.micros() >= micros).toList();
  }

  /**
   * Sets the scope of each of a table's snapshots, which are in order of age. Requests queue up,
   * and each snapshot takes the oldest. Debezium may have dropped that one, so any other that waits
   * could be its own too.
   */
  void setScopes(String collection, List<TableSnapshot> snapshots) {
    Map<Boolean, List<SnapshotRequest>> waiting =
        Map.of(
            true,
            new ArrayList<>(naming(collection, true).toList()),
            false,
            new ArrayList<>(naming(collection, false).toList()));
    for (TableSnapshot snapshot : snapshots) {
      boolean blocking = snapshot.kind != TableSnapshot.Kind.INCREMENTAL;
      long startMicros = snapshot.startMicros();
      List<SnapshotRequest> queue = requireNonNull(waiting.get(blocking));
      List<SnapshotRequest> candidates =
          snapshot.isVouched() ? incrementalSince(collection, startMicros) : List.of();
      if (candidates.isEmpty()) {
        queue.removeIf(
            request -> startMicros - request.micros() > (blocking ? START_MICROS : QUEUED_MICROS));
        Optional<SnapshotRequest> latest =
            naming(collection, blocking)
                .filter(request -> precedes(request, startMicros))
                .reduce((earlier, later) -> later);
        candidates =
            Stream.concat(
                    latest.stream(),
                    queue.stream().filter(request -> request.micros() <= snapshot.endMicros()))
                .toList();
        if (!queue.isEmpty() && precedes(queue.get(0), startMicros)) {
          queue.remove(0);
        }
      }
      snapshot.scope =
          candidates.stream().anyMatch(request -> request.filters(collection))
              ? Scope.SOME_ROWS
              : candidates.isEmpty() ? Scope.UNKNOWN : Scope.ALL_ROWS;
    }
  }

  /** The requests of one kind for a table, oldest first. */
  private Stream<SnapshotRequest> naming(String collection, boolean blocking) {
    return requests.stream()
        .filter(request -> request.isBlocking() == blocking && request.names(collection))
        .sorted(Comparator.comparingLong(SnapshotRequest::micros));
  }

  /** A time in milliseconds is rounded up for a signal and down for a start, hence the slack. */
  private static boolean precedes(SnapshotRequest request, long startMicros) {
    return request.micros() < startMicros + 1000;
  }
}
