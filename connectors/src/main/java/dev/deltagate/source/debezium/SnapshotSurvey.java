package dev.deltagate.source.debezium;

import static java.util.Objects.requireNonNull;

import dev.deltagate.source.debezium.TableSnapshot.Kind;
import dev.deltagate.source.debezium.input.Envelope;
import dev.deltagate.source.debezium.input.EnvelopeQueue;
import dev.deltagate.source.debezium.input.Extent;
import dev.deltagate.source.debezium.input.StoredInput;
import java.io.Closeable;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.Set;
import java.util.stream.Collectors;
import org.apache.commons.io.IOUtils;

/** Reads the tables' events once, to find which snapshots of them the input still holds. */
final class SnapshotSurvey {
  private static final long SETTLE_MILLIS = 1000;

  private final StoredInput input;
  private final Map<String, Findings> tables = new HashMap<>();
  private final List<Envelope> samples;
  private final List<Extent> extents;

  /** For each queue, the offset after the event that was visited last. */
  private final Map<String, EnvelopeQueue.Offset> visited = new HashMap<>();

  /** The queues that have shown a transaction's change. */
  private final Set<String> streaming = new HashSet<>();

  /** For each {@link TableSnapshot#run}, whether its last row is there, as far as is known. */
  private final Map<String, Boolean> runsEnded = new HashMap<>();

  /** What has been found of one table. */
  private static final class Findings {
    final TableDecoder decoder;
    final KeyEvidence keys;
    final Map<String, TableSnapshot> byId = new LinkedHashMap<>();
    final List<TableSnapshot> incremental = new ArrayList<>();
    final List<TableSnapshot> empty = new ArrayList<>();
    final List<Notifications.TableScan> scans = new ArrayList<>();
    final Set<String> queues = new HashSet<>();

    /** When Debezium made the latest row of an incremental snapshot; -1 if there is none. */
    long incrementalMicros = -1;

    /** When Debezium made its earliest event. */
    long earliestMicros = Long.MAX_VALUE;

    /** Whether the first event in one of its queues lacks a column that is read. */
    boolean lacksColumns;

    Findings(TableDecoder decoder) {
      this.decoder = decoder;
      this.keys = new KeyEvidence(decoder);
    }
  }

  /**
   * Debezium writes its partitions side by side, so the rows of a snapshot that has only just ended
   * may not all be there. It is then surveyed again after a moment.
   */
  static SnapshotSurvey settled(
      DebeziumSource<StoredInput> source, Map<String, TableDecoder> decoders) throws IOException {
    long startMillis = System.currentTimeMillis();
    SnapshotSurvey survey = new SnapshotSurvey(source, decoders);
    long lastMillis =
        decoders.keySet().stream().mapToLong(survey::lastRowMicros).max().orElse(0) / 1000;
    if (source.input().isFileBased()
        || startMillis - lastMillis > SETTLE_MILLIS
        || survey.isOnlyInitial()) {
      return survey;
    }
    try {
      Thread.sleep(SETTLE_MILLIS);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new InterruptedIOException("interrupted while waiting for a snapshot's rows");
    }
    return new SnapshotSurvey(source, decoders);
  }

  private SnapshotSurvey(DebeziumSource<StoredInput> source, Map<String, TableDecoder> decoders)
      throws IOException {
    this.input = source.input();
    this.samples = input.samples();
    Notifications notifications = new Notifications(input.notifications());
    decoders.forEach(
        (collection, decoder) -> {
          Findings table = new Findings(decoder);
          tables.put(collection, table);
          table.scans.addAll(notifications.scans(collection));
          Long since = source.declared(collection).snapshotSinceMicros();
          if (since != null) {
            table.scans.add(Notifications.TableScan.vouchedSince(since));
          }
          table.scans.stream()
              .filter(Notifications.TableScan::incremental)
              .forEach(scan -> table.incremental.add(TableSnapshot.of(collection, scan)));
        });
    try {
      this.extents = input.scanChanges(decoders.keySet(), this::visit);
      for (Map.Entry<String, Findings> table : tables.entrySet()) {
        table.getValue().keys.requireUnique(table.getKey());
      }
    } finally {
      IOUtils.close(tables.values().stream().map(table -> table.keys).toArray(Closeable[]::new));
    }
    classify();
  }

  private void visit(String queue, EnvelopeQueue.Offset after, Envelope event) throws IOException {
    EnvelopeQueue.Offset before = visited.put(queue, after);
    Findings table = tables.get(event.collection());
    if (event.isWrite()) {
      streaming.add(queue);
    } else if (event.endsSnapshot()) {
      runsEnded.put(TableSnapshot.runOf(event), true);
    }
    if (table == null || !event.hasRow()) {
      return;
    }
    table.lacksColumns |= table.queues.add(queue) && table.decoder.lackingColumn(event).isPresent();
    table.keys.add(event);
    table.earliestMicros = Math.min(table.earliestMicros, event.processedMicros());
    if (event.isWrite()) {
      return;
    }
    List<TableSnapshot> holders;
    if (event.isIncremental()) {
      table.incrementalMicros = Math.max(table.incrementalMicros, event.processedMicros());
      holders = table.incremental.stream().filter(snapshot -> snapshot.holds(event)).toList();
      table.incremental.forEach(snapshot -> snapshot.noteEarlierRow(event));
    } else {
      TableSnapshot snapshot =
          table.byId.computeIfAbsent(TableSnapshot.idOf(event), id -> TableSnapshot.of(event));
      if (event.isAdHoc()) {
        snapshot.kind = Kind.BLOCKING;
      } else if (snapshot.rows == 0 && streaming.contains(queue)) {
        snapshot.kind = Kind.UNEXPLAINED;
      }
      holders = List.of(snapshot);
    }
    for (TableSnapshot snapshot : holders) {
      snapshot.lackingColumn = snapshot.lackingColumn.or(() -> table.decoder.lackingColumn(event));
      snapshot.add(queue, before, after.value(), event);
    }
  }

  /** Settles what the rows alone do not show: why each snapshot was taken, and of which rows. */
  private void classify() throws IOException {
    SnapshotSignals signals = SnapshotSignals.read(input, samples);
    List<TableSnapshot> marked =
        tables.values().stream()
            .flatMap(table -> table.byId.values().stream())
            .sorted(Comparator.comparingLong(snapshot -> snapshot.firstMicros))
            .toList();
    for (int i = 0; i < marked.size(); i++) {
      TableSnapshot snapshot = marked.get(i);
      if (signals.explain(
          snapshot.collection,
          marked.subList(0, i + 1).stream()
              .filter(other -> other.collection.equals(snapshot.collection))
              .map(other -> other.firstMicros)
              .toList())) {
        snapshot.kind = Kind.BLOCKING;
      }
      for (TableSnapshot earlier : marked.subList(0, i)) {
        if (snapshot.kind == Kind.INITIAL
            && !earlier.run.equals(snapshot.run)
            && hasEnded(earlier)) {
          snapshot.kind = Kind.UNEXPLAINED;
        }
      }
      snapshot.scan =
          requireNonNull(tables.get(snapshot.collection)).scans.stream()
              .filter(scan -> !scan.incremental() && scan.covers(snapshot.firstMicros))
              .findFirst()
              .orElse(null);
    }
    tables.forEach((collection, table) -> compareWithSignals(collection, table, signals));
  }

  private void compareWithSignals(String collection, Findings table, SnapshotSignals signals) {
    // A table that was empty leaves only a notification.
    table.scans.stream()
        .filter(scan -> !scan.incremental() && scan.rows() == 0)
        .forEach(scan -> table.empty.add(TableSnapshot.of(collection, scan)));
    List<TableSnapshot> all = withRows(collection);
    all.addAll(table.empty);
    all.sort(Comparator.comparingLong(TableSnapshot::startMicros));
    signals.setScopes(collection, all);
    for (TableSnapshot snapshot : all) {
      snapshot.misdated =
          snapshot.seemsMisdated()
              && !table.queues.isEmpty()
              && !signals.askForSince(collection, snapshot.startMicros());
    }
  }

  private List<TableSnapshot> withRows(String collection) {
    Findings table = requireNonNull(tables.get(collection));
    List<TableSnapshot> all = new ArrayList<>(table.byId.values());
    all.addAll(table.incremental);
    return all;
  }

  /**
   * Whether the row that ends the whole snapshot is there. It may be in a table that is not read.
   */
  private boolean hasEnded(TableSnapshot snapshot) throws IOException {
    Boolean ended = runsEnded.get(snapshot.run);
    if (ended == null) {
      ended =
          input.search(
              samples.stream().map(Envelope::collection).collect(Collectors.toSet()),
              event -> event.endsSnapshot() && TableSnapshot.runOf(event).equals(snapshot.run));
      runsEnded.put(snapshot.run, ended);
    }
    return ended;
  }

  /**
   * Whether the input is just an initial snapshot, which may be under way or have been begun again,
   * and every change since. It can then be read from its beginning as it is.
   */
  boolean isOnlyInitial() throws IOException {
    for (Findings table : tables.values()) {
      if (table.lacksColumns
          || table.incrementalMicros >= 0
          || table.scans.stream()
              .anyMatch(scan -> scan.rows() == 0 && scan.startMicros() > table.earliestMicros)
          || (table.byId.isEmpty() && table.keys.changesUnknownRow())
          || table.byId.values().stream().anyMatch(snapshot -> snapshot.kind != Kind.INITIAL)) {
        return false;
      }
    }
    return extents.stream().allMatch(Extent::isWhole) && !input.hasLostEnds();
  }

  /** The snapshots of a table, oldest first. Some may be incomplete. */
  List<TableSnapshot> snapshots(String collection) throws IOException {
    Findings table = requireNonNull(tables.get(collection));
    List<TableSnapshot> all = withRows(collection);
    for (TableSnapshot snapshot : table.byId.values()) {
      // An only row is marked either as the first or as the last.
      snapshot.ended = snapshot.ended || snapshot.scan != null || hasEnded(snapshot);
    }
    all.addAll(table.empty);
    all.sort(Comparator.comparingLong(TableSnapshot::startMicros));
    if (table.byId.isEmpty() && table.incrementalMicros < 0 && wasEmpty(collection, table)) {
      all.add(0, TableSnapshot.none(collection));
    }
    return all;
  }

  /** A table without rows may only be waiting for its turn in a snapshot that is under way. */
  private boolean wasEmpty(String collection, Findings table) throws IOException {
    for (Findings other : tables.values()) {
      List<TableSnapshot> found = List.copyOf(other.byId.values());
      if (!found.isEmpty() && !hasEnded(found.get(found.size() - 1))) {
        return false;
      }
    }
    return !table.keys.changesUnknownRow()
        && extents(collection).stream().allMatch(Extent::isWhole);
  }

  /** When Debezium made the latest row of any snapshot of the table. */
  long lastRowMicros(String collection) {
    Findings table = requireNonNull(tables.get(collection));
    return table.byId.values().stream()
        .mapToLong(snapshot -> snapshot.lastMicros)
        .reduce(table.incrementalMicros, Math::max);
  }

  /** When Debezium made the latest incremental row, if its snapshot is not known to have ended. */
  OptionalLong unendedIncrementalMicros(String collection) {
    Findings table = requireNonNull(tables.get(collection));
    long micros = table.incrementalMicros;
    return micros < 0
            || table.incremental.stream().anyMatch(snapshot -> snapshot.lastMicros == micros)
        ? OptionalLong.empty()
        : OptionalLong.of(micros);
  }

  List<Extent> extents(String collection) {
    return extents.stream().filter(extent -> input.mayHold(extent.queue(), collection)).toList();
  }
}
