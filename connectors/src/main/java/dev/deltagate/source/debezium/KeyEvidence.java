package dev.deltagate.source.debezium;

import com.fasterxml.jackson.databind.JsonNode;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.source.debezium.input.DebeziumHints;
import dev.deltagate.source.debezium.input.Envelope;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;

/**
 * What the keys of one table's first events show. Debezium's {@code message.key.columns} can make
 * any columns the message key, and rows that share one would overwrite each other in a load.
 */
final class KeyEvidence {
  private static final int MOST_KEYS = 50_000;

  private final TableDecoder table;

  /** For a snapshot and a key in it, the hash of the row. */
  private final Map<String, Integer> rows = new HashMap<>();

  private final Set<String> created = new HashSet<>();
  private final Set<String> changed = new HashSet<>();

  KeyEvidence(TableDecoder table) {
    this.table = table;
  }

  /** Fails if a snapshot has two rows with one key. */
  void add(Envelope event) {
    if (!table.hasKey() || event.isIncremental()) {
      return;
    }
    if (event.operation() == 'r') {
      requireUnique(event);
    } else if (created.size() < MOST_KEYS) {
      noteChange(event);
    }
  }

  private void noteChange(Envelope event) {
    String key = key(TableDecoder.image(event));
    JsonNode before = event.payload().path("before");
    String former = before.isObject() ? key(before) : key;
    if (event.operation() == 'c' || !former.equals(key)) {
      created.add(key);
    }
    if (event.operation() != 'c' && changed.size() < MOST_KEYS) {
      changed.add(former);
    }
  }

  private void requireUnique(Envelope row) {
    if (rows.size() >= MOST_KEYS) {
      return;
    }
    int hash = TableDecoder.image(row).hashCode();
    Integer other = rows.put(TableSnapshot.idOf(row) + key(TableDecoder.image(row)), hash);
    if (other != null && other != hash) {
      throw DeltagateException.refused(
          "the row at %s has the same %s as another in its snapshot, so that is not the key of %s"
              .formatted(row.where(), table.key(), row.collection()),
          DebeziumHints.declareKey(row.collection(), "usually its primary key"));
    }
  }

  /** Whether a row is updated or deleted that no event has inserted. */
  boolean changesUnknownRow() {
    return created.size() < MOST_KEYS && !created.containsAll(changed);
  }

  private String key(JsonNode row) {
    return table.keyOf(row).toString();
  }
}
