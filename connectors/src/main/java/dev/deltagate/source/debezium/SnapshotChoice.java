package dev.deltagate.source.debezium;

import static java.util.Objects.requireNonNull;

import dev.deltagate.model.cursor.Lsn;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.source.debezium.TableSnapshot.Kind;
import dev.deltagate.source.debezium.input.DebeziumHints;
import dev.deltagate.source.debezium.input.Envelope;
import dev.deltagate.source.debezium.input.Extent;
import dev.deltagate.source.debezium.input.StoredInput;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.TreeMap;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Chooses the snapshot from which each table is loaded, or says how to get one.
 *
 * @param bound a snapshot whose horizon is at or before this cursor is preferred
 */
record SnapshotChoice(Preference preference, @Nullable Long bound) {
  private static final Logger LOG = LoggerFactory.getLogger(SnapshotChoice.class);

  enum Preference {
    /** The initial snapshot while it is there, since no signal can have limited its rows. */
    INITIAL,
    /** The newest that can be used. */
    NEWEST,
    /** The newest, and none if that is still under way: it was probably taken for this load. */
    RESYNC
  }

  /** Returns each table's choice, by its name. */
  Map<String, Redo> choose(
      DebeziumSource<StoredInput> source, SnapshotSurvey survey, Map<String, TableDecoder> tables)
      throws IOException {
    Map<String, Redo> chosen = new TreeMap<>();
    Map<String, String> lacking = new TreeMap<>();
    for (Map.Entry<String, List<Redo>> table : locate(source, survey, tables).entrySet()) {
      String collection = table.getKey();
      List<Redo> usable = new ArrayList<>();
      String why = "has none";
      for (Redo redo : table.getValue()) {
        Optional<String> obstacle = redo.obstacle(source.input(), survey.lastRowMicros(collection));
        if (redo.snapshot().kind == Kind.UNEXPLAINED
            || (preference == Preference.RESYNC && redo.isUnderWay())) {
          usable.clear();
        }
        if (obstacle.isPresent()) {
          why = "has one that " + obstacle.get();
        } else {
          usable.add(redo);
        }
      }
      OptionalLong unended = survey.unendedIncrementalMicros(collection);
      if (unended.isPresent()) {
        usable.removeIf(
            redo ->
                preference == Preference.RESYNC
                    && redo.snapshot().endMicros() < unended.getAsLong());
        why = "has an incremental one that no notification shows to have ended";
      }
      if (usable.isEmpty()) {
        lacking.put(collection, why);
      } else {
        chosen.put(collection, best(usable));
      }
    }
    if (!lacking.isEmpty()) {
      throw refusal(lacking);
    }
    chosen.values().forEach(redo -> warnIfUnsignalled(source.name(), redo.snapshot()));
    return chosen;
  }

  private static void warnIfUnsignalled(String source, TableSnapshot snapshot) {
    if ((snapshot.kind == Kind.BLOCKING || snapshot.kind == Kind.INCREMENTAL)
        && snapshot.scope == SnapshotSignals.Scope.UNKNOWN) {
      LOG.warn(
          "source {}: {} is loaded from a snapshot whose signal is in neither a signal table nor the source's signal-topic. If that signal had additional-conditions, rows will be missing; then {}",
          source,
          snapshot.collection,
          DebeziumHints.NEW_SNAPSHOT);
    }
  }

  /** Finds where each snapshot stands among the transactions. */
  private static Map<String, List<Redo>> locate(
      DebeziumSource<StoredInput> source, SnapshotSurvey survey, Map<String, TableDecoder> tables)
      throws IOException {
    StoredInput input = source.input();
    Map<String, List<Redo>> candidates = new TreeMap<>();
    for (Map.Entry<String, TableDecoder> table : tables.entrySet()) {
      List<Redo> redos = new ArrayList<>();
      List<Extent> extents = survey.extents(table.getKey());
      for (TableSnapshot snapshot : survey.snapshots(table.getKey())) {
        boolean exact =
            snapshot.kind == Kind.INITIAL
                && source.isSnapshotConsistent()
                && extents.stream().allMatch(Extent::isWhole);
        redos.add(new Redo(snapshot, table.getValue(), extents, exact));
      }
      candidates.put(table.getKey(), redos);
    }
    long shown =
        input.latest().stream()
            .filter(Envelope::isEnd)
            .mapToLong(end -> end.endLsn().orElse(0))
            .reduce(0, Lsn::max);
    List<Redo> all = candidates.values().stream().flatMap(List::stream).toList();
    Map<String, List<Redo>> byQueue = new TreeMap<>();
    input.scanChanges(
        tables.keySet(),
        (queue, after, event) ->
            byQueue
                .computeIfAbsent(
                    queue,
                    name ->
                        all.stream()
                            .filter(redo -> input.mayHold(name, redo.snapshot().collection))
                            .toList())
                .forEach(redo -> redo.seeChange(queue, after, event)));
    List<Extent> ends =
        input.scanEnds(
            (queue, after, end) -> all.forEach(redo -> redo.seeEnd(queue, after, end, shown)));
    all.forEach(redo -> redo.finish(ends));
    return candidates;
  }

  /** The candidates are in order of age. */
  private Redo best(List<Redo> usable) {
    Redo best = usable.get(0);
    Kind oldest = best.snapshot().kind;
    if (preference == Preference.INITIAL && (oldest == Kind.INITIAL || oldest == Kind.NONE)) {
      return best;
    }
    for (Redo redo : usable) {
      if (bound == null || !Lsn.isAfter(redo.horizon(), requireNonNull(bound))) {
        best = redo;
      }
    }
    return best;
  }

  private static DeltagateException refusal(Map<String, String> lacking) {
    return DeltagateException.refused(
        "the events hold no whole snapshot to load from: "
            + lacking.entrySet().stream()
                .map(table -> table.getKey() + " " + table.getValue())
                .collect(Collectors.joining("; ")),
        "unless one is under way, "
            + DebeziumHints.snapshotOf(lacking.keySet())
            + ", run again. An incremental snapshot, or one of an empty table, counts only with the"
            + " connector's notification.enabled.channels=sink and the source's notification-topic. Without those, set the table's snapshot-since to a time just before the signal of an incremental one that has ended");
  }
}
