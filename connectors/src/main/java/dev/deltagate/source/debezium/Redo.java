package dev.deltagate.source.debezium;

import dev.deltagate.model.cursor.Lsn;
import dev.deltagate.source.debezium.TableSnapshot.Kind;
import dev.deltagate.source.debezium.input.Envelope;
import dev.deltagate.source.debezium.input.EnvelopeQueue;
import dev.deltagate.source.debezium.input.Extent;
import dev.deltagate.source.debezium.input.StoredInput;
import java.io.IOException;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * The transactions that must follow one snapshot of a table to make it exact.
 *
 * <p>A snapshot that is taken beside the stream shows each row as it was at some moment between the
 * snapshot's start and its end. Take all its rows, and then apply every transaction from its start
 * on, so that each change overwrites whatever its key holds. A row that no transaction touches was
 * right all along, and any other ends as its last change left it. So from the first cursor after
 * the snapshot's end, the <i>horizon</i>, the table is exact.
 *
 * <p>It is shown the table's queues, and then the END records.
 */
final class Redo {
  private final TableSnapshot snapshot;
  private final TableDecoder table;
  private final List<Extent> extents;

  /** No change that was committed after this time is in the snapshot; 0 to go by LSN alone. */
  private final long endMicros;

  /** Where to begin in each queue. */
  private final Map<String, EnvelopeQueue.Offset> offsets = new HashMap<>();

  /** The queues that have an event from before the snapshot, and so have lost none after it. */
  private final Set<String> covered = new HashSet<>();

  /** In each queue, the table's last change before the snapshot, and its first after the start. */
  private final Map<String, Envelope> lastBefore = new HashMap<>();

  private final Map<String, Envelope> firstAfter = new HashMap<>();

  /** Which of those changes' transactions have an END. */
  private final Set<Long> ended = new HashSet<>();

  private long changesMeanwhile;
  private boolean begun;
  private boolean endsLackLsn;
  private boolean endsAreCut;
  private long firstEnd;
  private long lastEnd;
  private long start;
  private long horizon;

  /** {@code exact} says that the snapshot is known to be at its LSN. */
  Redo(TableSnapshot snapshot, TableDecoder table, List<Extent> extents, boolean exact) {
    this.snapshot = snapshot;
    this.table = table;
    this.extents = extents;
    // Without a key, no change can be applied twice. Such a table is read in one statement.
    long readMicros =
        table.hasKey() || snapshot.isKnownByItsScan() ? snapshot.endMicros() : snapshot.firstMicros;
    this.endMicros = exact ? 0 : readMicros;
    extents.forEach(extent -> offsets.put(extent.queue(), extent.start()));
  }

  void seeChange(String queue, EnvelopeQueue.Offset after, Envelope event) {
    boolean own = event.isWrite() && event.collection().equals(snapshot.collection);
    boolean earlier = snapshot.follows(queue, after.value(), event);
    if (own && !earlier && event.processedMicros() <= snapshot.endMicros()) {
      changesMeanwhile++;
    }
    if (firstAfter.containsKey(queue)) {
      return;
    }
    if (own && !earlier) {
      firstAfter.put(queue, event);
      return;
    }
    offsets.put(queue, after);
    if (earlier) {
      covered.add(queue);
    }
    if (own) {
      lastBefore.put(queue, event);
    }
  }

  /**
   * Notes an END record.
   *
   * @param shown the changes of the transactions up to this cursor were there to be shown
   */
  void seeEnd(String queue, EnvelopeQueue.Offset after, Envelope end, long shown) {
    endsLackLsn |= end.endLsn().isEmpty();
    long cursor = end.endLsn().orElse(0);
    if (!Lsn.isAfter(cursor, lastEnd)) {
      return;
    }
    firstEnd = firstEnd == 0 ? cursor : firstEnd;
    lastEnd = cursor;
    if (isOfAny(end, firstAfter)) {
      begun = true;
      ended.add(end.xid());
    }
    boolean held = snapshot.kind != Kind.INCREMENTAL && !Lsn.isAfter(cursor, snapshot.lsn);
    if (!begun && !Lsn.isAfter(cursor, shown) && (held || isBy(end, snapshot.startMicros()))) {
      start = cursor;
      offsets.put(queue, after);
    }
    if (isOfAny(end, lastBefore)) {
      start = cursor;
      ended.add(end.xid());
    }
    if (cursor == start || !Lsn.isAfter(cursor, snapshot.lsn) || isBy(end, endMicros)) {
      horizon = cursor;
    }
  }

  private static boolean isOfAny(Envelope end, Map<String, Envelope> changes) {
    return changes.values().stream().anyMatch(change -> change.xid() == end.xid());
  }

  private static boolean isBy(Envelope end, long micros) {
    return end.commitMicros() != 0 && end.commitMicros() <= micros;
  }

  /** Follows the last END record. */
  void finish(List<Extent> ends) {
    ends.forEach(extent -> offsets.putIfAbsent(extent.queue(), extent.start()));
    endsAreCut = ends.stream().anyMatch(Extent::isCut);
    if (isCompacted()) {
      // A row that compaction has removed was replaced by a change, which may be the latest.
      horizon = Lsn.max(horizon, lastEnd);
    }
    if (start == 0
        && snapshot.kind != Kind.INCREMENTAL
        && (firstEnd == 0 || Lsn.isAfter(firstEnd, snapshot.lsn))) {
      start = snapshot.lsn;
    }
    if (horizon == 0) {
      // Transactions whose ENDs are gone may lie between a blocking snapshot's LSN and its rows.
      horizon = endsAreCut && firstEnd != 0 ? firstEnd : snapshot.lsn;
    }
    if (snapshot.kind == Kind.INITIAL || snapshot.kind == Kind.UNEXPLAINED) {
      // What happened before such a snapshot may never have been streamed.
      horizon = Lsn.max(horizon, snapshot.lsn);
    }
  }

  /**
   * Why the table cannot be loaded from this snapshot, if it cannot.
   *
   * @param lastRowMicros when Debezium made the latest row of any snapshot of the table
   */
  Optional<String> obstacle(StoredInput input, long lastRowMicros) throws IOException {
    if (isUnderWay()) {
      return Optional.of("has not ended");
    }
    if (snapshot.scope == SnapshotSignals.Scope.SOME_ROWS) {
      return Optional.of("was asked for only some rows");
    }
    if (snapshot.misdated) {
      return Optional.of(
          "does not begin at the table's snapshot-since, which must be just before its signal");
    }
    Optional<String> lacking =
        snapshot.lackingColumn.or(
            () ->
                firstAfter.values().stream()
                    .filter(Envelope::hasRow)
                    .flatMap(event -> table.lackingColumn(event).stream())
                    .findFirst());
    if (lacking.isPresent()) {
      return Optional.of(
          "lacks a column that is read, or has it with another type (" + lacking.get() + ")");
    }
    if (endsLackLsn) {
      return Optional.of(
          "cannot be placed among transactions, since their END records lack an LSN");
    }
    if (isCompacted() && lastRowMicros > snapshot.endMicros()) {
      return Optional.of("has lost rows to compaction");
    }
    if (!hasAllRows(input)) {
      return Optional.of("may have lost rows to retention");
    }
    if (endsAreCut && firstAfter.values().stream().anyMatch(this::hasLostItsEnd)) {
      return Optional.of("is followed by changes whose END records are gone");
    }
    return Optional.empty();
  }

  /** Whether it may yet become usable. */
  boolean isUnderWay() {
    boolean awaitsWindow = snapshot.kind == Kind.INCREMENTAL && Lsn.isAfter(snapshot.lsn, lastEnd);
    boolean awaitsEnd =
        lastBefore.values().stream()
            .anyMatch(e -> !ended.contains(e.xid()) && !Lsn.isAfter(lastEnd, e.previousCommit()));
    return !snapshot.ended || ((awaitsWindow || awaitsEnd) && (lastEnd != 0 || !endsAreCut));
  }

  private boolean hasLostItsEnd(Envelope change) {
    return !ended.contains(change.xid())
        && (lastEnd == 0 || Lsn.isAfter(lastEnd, change.previousCommit()));
  }

  /**
   * Retention removes a queue's oldest messages, and leaves no trace of what they were. So where a
   * queue now begins inside the snapshot or after it, something else must show that none was a row.
   */
  private boolean hasAllRows(StoredInput input) throws IOException {
    Notifications.TableScan scan = snapshot.scan;
    boolean counted = scan != null && scan.rows() >= 0 && !isCompacted();
    if (scan != null && counted && snapshot.kind != Kind.INCREMENTAL) {
      return snapshot.rows >= scan.rows() && (snapshot.rows > 0 || isCovered() || isKept(input));
    }
    if (snapshot.kind == Kind.INCREMENTAL) {
      return (scan == null || !counted || snapshot.rows + changesMeanwhile >= scan.rows())
          && (isCovered() || isKept(input));
    }
    if (isCovered()) {
      return true;
    }
    // If the first row was its queue's first message ever, the other queues began with rows too.
    TableSnapshot.Span first = snapshot.spans.get(snapshot.firstQueue);
    boolean startIsThere = first == null ? !covered.isEmpty() : first.first() > 1;
    return startIsThere && isKept(input);
  }

  private boolean isCovered() {
    return extents.stream()
        .filter(Extent::isCut)
        .map(Extent::queue)
        .allMatch(queue -> covered.contains(queue) || queue.equals(snapshot.firstQueue));
  }

  private boolean isKept(StoredInput input) throws IOException {
    return input.keepsSince(snapshot.collection, snapshot.startMicros());
  }

  /** Whether a row that was updated meanwhile may have no event but that update. */
  boolean mayLackChangedRows() {
    return snapshot.kind == Kind.INCREMENTAL || isCompacted();
  }

  private boolean isCompacted() {
    return extents.stream().anyMatch(Extent::compacted);
  }

  TableSnapshot snapshot() {
    return snapshot;
  }

  long horizon() {
    return horizon;
  }

  /** Where the snapshot's rows begin in each queue. */
  Map<String, EnvelopeQueue.Offset> rowOffsets() {
    Map<String, EnvelopeQueue.Offset> starts = new HashMap<>(offsets);
    for (Extent extent : extents) {
      TableSnapshot.Span span = snapshot.spans.get(extent.queue());
      if (span != null) {
        starts.put(extent.queue(), span.before() == null ? extent.start() : span.before());
      }
    }
    return starts;
  }

  /** A state from which the table's transactions are read. */
  ReadState startingState() {
    ReadState state = new ReadState();
    state.offsets.putAll(offsets);
    state.inSnapshot = false;
    state.snapshotLsn = start;
    state.cursor = start;
    state.snapshotMicros =
        endMicros == 0 || snapshot.kind == Kind.INCREMENTAL ? 0 : snapshot.startMicros();
    return state;
  }
}
