package dev.deltagate.source.debezium;

import dev.deltagate.model.cursor.Lsn;
import dev.deltagate.source.debezium.input.Envelope;
import dev.deltagate.source.debezium.input.EnvelopeQueue;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** What the input holds of one snapshot of one table. {@link SnapshotSurvey} fills it in. */
final class TableSnapshot {
  enum Kind {
    /** The table has no snapshot's rows, since it was empty when the events began. */
    NONE,
    /** Taken before Debezium began to stream. */
    INITIAL,
    /** Taken on a signal, while streaming was paused. */
    BLOCKING,
    /** Taken in chunks on a signal, while streaming went on. */
    INCREMENTAL,
    /** Taken later for no known reason. Debezium may have lost its place, and changes with it. */
    UNEXPLAINED
  }

  /**
   * Where its rows are in one queue.
   *
   * @param before null if no event precedes them
   * @param first the offset after the first of them
   * @param last the offset after the last
   */
  record Span(EnvelopeQueue.@Nullable Offset before, long first, long last) {}

  final String collection;
  final Map<String, Span> spans = new HashMap<>();
  Kind kind;

  /** The same in all its rows, and in no other's of its table. Empty if the rows do not tell. */
  private final String id;

  /** The same in the rows of all its tables. */
  String run = "";

  /** The notifications about it, if they are there. */
  Notifications.@Nullable TableScan scan;

  long rows;

  /** The highest position in its rows. It is at or before the one that the snapshot is at. */
  long lsn;

  /** When Debezium made its first and its last row, or 0 if the rows do not say. */
  long firstMicros;

  long lastMicros;

  /** The queue that has the row which is marked as the table's first. */
  @Nullable String firstQueue;

  boolean ended;
  private boolean followsRowsClosely;
  SnapshotSignals.Scope scope = SnapshotSignals.Scope.UNKNOWN;

  /** Whether the pipeline file vouches for it, from a time that the events contradict. */
  boolean misdated;

  Optional<String> lackingColumn = Optional.empty();

  private TableSnapshot(String collection, Kind kind, String id) {
    this.collection = collection;
    this.kind = kind;
    this.id = id;
  }

  /** The snapshot that a row which is not incremental belongs to. */
  static TableSnapshot of(Envelope row) {
    TableSnapshot snapshot = new TableSnapshot(row.collection(), Kind.INITIAL, idOf(row));
    snapshot.run = runOf(row);
    return snapshot;
  }

  /** A snapshot that is known by its notifications. */
  static TableSnapshot of(String collection, Notifications.TableScan scan) {
    TableSnapshot snapshot =
        new TableSnapshot(collection, scan.incremental() ? Kind.INCREMENTAL : Kind.BLOCKING, "");
    snapshot.scan = scan;
    snapshot.ended = true;
    return snapshot;
  }

  static TableSnapshot none(String collection) {
    TableSnapshot snapshot = new TableSnapshot(collection, Kind.NONE, "");
    snapshot.ended = true;
    return snapshot;
  }

  /** The LSN alone does not do: Debezium 2 gives a blocking snapshot that of the initial one. */
  static String runOf(Envelope row) {
    return row.lsn() + ":" + row.source().path("txId").asText();
  }

  static String idOf(Envelope row) {
    return runOf(row) + ":" + row.snapshotBeganMicros();
  }

  /** Whether the event is one of its rows. */
  boolean holds(Envelope event) {
    if (event.operation() != 'r' || !event.collection().equals(collection)) {
      return false;
    }
    return event.isIncremental()
        ? kind == Kind.INCREMENTAL && scan != null && scan.covers(event.processedMicros())
        : id.equals(idOf(event));
  }

  /** Notes one of its rows. */
  void add(String queue, EnvelopeQueue.@Nullable Offset before, long after, Envelope row) {
    spans.merge(
        queue,
        new Span(before, after, after),
        (old, next) -> new Span(old.before, old.first, after));
    long micros = row.processedMicros();
    firstMicros = rows++ == 0 ? micros : Math.min(firstMicros, micros);
    lastMicros = Math.max(lastMicros, micros);
    lsn = Lsn.max(lsn, row.lsn());
    ended |= row.endsTable();
    if (row.beginsTable()) {
      firstQueue = queue;
    }
  }

  /**
   * Notes a row of an incremental snapshot, which may be of this one though it is before its start.
   */
  void noteEarlierRow(Envelope row) {
    long earlyMicros = startMicros() - row.processedMicros();
    followsRowsClosely |= earlyMicros > 0 && earlyMicros < TimeUnit.MINUTES.toMicros(1);
  }

  /**
   * Whether the pipeline file vouches for it from a time at which, by its rows, no snapshot began.
   */
  boolean seemsMisdated() {
    return isVouched() && (rows == 0 || followsRowsClosely);
  }

  boolean isVouched() {
    return scan != null && scan.isVouched();
  }

  /** Every change that Debezium had sent by this time is in the snapshot. */
  long startMicros() {
    return scan != null && isKnownByItsScan() ? scan.startMicros() : firstMicros;
  }

  /** No change that was committed after this time is in the snapshot. */
  long endMicros() {
    return scan != null && isKnownByItsScan() ? scan.endMicros() : lastMicros;
  }

  /** An incremental snapshot leaves out rows that change meanwhile, which may be all its last. */
  boolean isKnownByItsScan() {
    return rows == 0 || kind == Kind.INCREMENTAL;
  }

  /** Whether Debezium sent an event, which has this offset after it, before the snapshot began. */
  boolean follows(String queue, long after, Envelope event) {
    Span span = spans.get(queue);
    return (span != null && kind != Kind.INCREMENTAL)
        ? after < span.first
        : (event.processedMicros() != 0 && event.processedMicros() < startMicros());
  }
}
