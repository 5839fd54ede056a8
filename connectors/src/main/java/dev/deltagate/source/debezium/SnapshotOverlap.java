package dev.deltagate.source.debezium;

import com.fasterxml.jackson.databind.JsonNode;
import dev.deltagate.model.change.Change;
import dev.deltagate.model.value.Row;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.source.debezium.input.DebeziumHints;
import dev.deltagate.source.debezium.input.DebeziumInput;
import dev.deltagate.source.debezium.input.Envelope;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;

/**
 * Whether Debezium's snapshot already holds transactions that it also streamed.
 *
 * <p>On a new slot, the snapshot is exactly at its LSN. On a slot that existed, as after a restart
 * during the snapshot, each table is read as it is at some later moment. No event says which case
 * it was. So the changes that committed before the last table was read are searched for in the
 * snapshot.
 *
 * <p>If one is found, all of them become part of the load. Each is applied in order and overwrites
 * whatever its key holds, so it does not matter which of them the snapshot had: every table ends up
 * as it was after the last.
 *
 * @param found whether the snapshot has, or may have, one of those changes
 * @param lastMicros when the last of them was committed
 * @param last the ids of the transactions that were committed at that time
 */
record SnapshotOverlap(boolean found, long lastMicros, Set<Long> last) {
  static final SnapshotOverlap NONE = new SnapshotOverlap(false, 0, Set.of());

  /** How many changes of a table are looked for. The earliest are the likeliest to be there. */
  private static final int MOST_CHANGES = 50_000;

  private static final String CONSISTENT =
      "if the connector took this snapshot at its very first start, and was not restarted during it, set the source's snapshot: consistent";

  static DeltagateException refusal() {
    return DeltagateException.refused(
        "Debezium's snapshot seems to hold writes that it also streamed",
        "run with --resync, which takes those writes as part of the snapshot; or, " + CONSISTENT);
  }

  /** For events that cannot be searched, nor read again. */
  static DeltagateException unsettled(String what) {
    return DeltagateException.refused(
        what + ", and may be in the snapshot too",
        CONSISTENT + "; otherwise " + DebeziumStream.START_ANEW);
  }

  /** Fails if a table without a key is concerned, since its changes cannot be applied twice. */
  static SnapshotOverlap find(
      DebeziumSource<?> source, Map<String, TableDecoder> tables, ReadState state)
      throws IOException {
    if (state.snapshotMicros == 0 || source.isSnapshotConsistent()) {
      return NONE;
    }
    DebeziumInput input = source.input();
    boolean found = false;
    TreeMap<Long, Set<Long>> latest = new TreeMap<>();
    for (Map.Entry<String, TableDecoder> entry : tables.entrySet()) {
      TableDecoder table = entry.getValue();
      EarlyChanges early = new EarlyChanges(table);
      input.search(
          Set.of(entry.getKey()),
          event -> {
            if (event.isWrite() && event.commitMicros() <= state.snapshotMicros) {
              early.add(event);
              latest
                  .computeIfAbsent(event.commitMicros(), time -> new HashSet<>())
                  .add(event.xid());
              latest.headMap(latest.lastKey()).clear();
            }
            return false;
          });
      if (early.count == 0) {
        continue;
      }
      boolean held =
          input.search(
                  Set.of(entry.getKey()),
                  event ->
                      event.operation() == 'r'
                          && event.lsn() == state.snapshotLsn
                          && !event.isAdHoc()
                          && event.snapshotBeganMicros() <= state.snapshotMicros
                          && early.isIn(event))
              || !early.expected.isEmpty();
      if (held && !table.hasKey()) {
        throw DeltagateException.refused(
            "Debezium's snapshot of %s, which has no key, seems to hold writes that it also streamed"
                .formatted(entry.getKey()),
            CONSISTENT
                + "; otherwise, while nothing writes to the table, "
                + DebeziumHints.NEW_SNAPSHOT);
      }
      found |= held || (early.count > MOST_CHANGES && table.hasKey());
    }
    return latest.isEmpty()
        ? NONE
        : new SnapshotOverlap(found, latest.lastKey(), latest.lastEntry().getValue());
  }

  /**
   * Rewrites a change so that it is valid whether or not the snapshot already has it. A delete, for
   * example, becomes an insert and then the delete, since the row may be gone already. The table
   * must have a key.
   */
  static List<Change> overwrite(Change change) {
    if (change instanceof Change.Delete delete) {
      return List.of(new Change.Insert(delete.table(), delete.before()), delete);
    }
    if (change instanceof Change.Update update && update.unchanged().isEmpty()) {
      List<Change> steps = new ArrayList<>();
      Row before = update.before();
      if (before != null) {
        steps.addAll(overwrite(new Change.Delete(update.table(), before)));
      }
      steps.add(new Change.Insert(update.table(), update.after()));
      return steps;
    }
    return List.of(change);
  }

  /** One table's changes that were committed before the snapshot's last table was read. */
  private static final class EarlyChanges {
    private final TableDecoder table;

    /** By key, the rows that were written. A table without a key has its whole row for one. */
    private final Map<JsonNode, List<JsonNode>> written = new HashMap<>();

    /** The keys whose first change is an insert, which a consistent snapshot lacks. */
    private final Set<JsonNode> inserted = new HashSet<>();

    /** The keys whose first change needs a row, and that the snapshot has not shown yet. */
    private final Set<JsonNode> expected = new HashSet<>();

    private long count;

    EarlyChanges(TableDecoder table) {
      this.table = table;
    }

    void add(Envelope event) {
      if (++count > MOST_CHANGES || event.operation() == 't') {
        return;
      }
      JsonNode row = TableDecoder.image(event);
      JsonNode key = table.keyOf(row);
      boolean first = !written.containsKey(key);
      List<JsonNode> rows = written.computeIfAbsent(key, unseen -> new ArrayList<>());
      if (event.operation() != 'd') {
        rows.add(row);
      }
      if (first && table.hasKey()) {
        (event.operation() == 'c' ? inserted : expected).add(key);
      }
    }

    boolean isIn(Envelope read) {
      JsonNode row = TableDecoder.image(read);
      JsonNode key = table.keyOf(row);
      expected.remove(key);
      return inserted.contains(key)
          || written.getOrDefault(key, List.of()).stream().anyMatch(write -> agrees(write, row));
    }

    /** A placeholder, or a NULL for an array, may stand for a value that was left alone. */
    private boolean agrees(JsonNode write, JsonNode row) {
      return write.properties().stream()
          .allMatch(
              field ->
                  (field.getValue().isNull() && row.path(field.getKey()).isArray())
                      || field.getValue().equals(row.path(field.getKey()))
                      || table.isPlaceholder(field.getValue()));
    }
  }
}
