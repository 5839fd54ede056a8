package dev.deltagate.source.debezium;

import com.fasterxml.jackson.databind.JsonNode;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.source.debezium.input.DebeziumHints;
import dev.deltagate.source.debezium.input.Envelope;
import java.io.Closeable;
import java.io.IOException;
import java.util.HashSet;
import java.util.Set;

/**
 * What the keys of one table's events show. Debezium's {@code message.key.columns} can make any
 * columns the message key, and rows that share one would overwrite each other in a load.
 */
final class KeyEvidence implements Closeable {
  private static final int MOST_KEYS = 50_000;

  private final TableDecoder table;

  private final DistinctKeys snapshotKeys = new DistinctKeys(MOST_KEYS);

  private final Set<String> created = new HashSet<>();
  private final Set<String> changed = new HashSet<>();

  KeyEvidence(TableDecoder table) {
    this.table = table;
  }

  void add(Envelope event) throws IOException {
    if (!table.hasKey() || event.isIncremental()) {
      return;
    }
    if (event.operation() == 'r') {
      JsonNode row = TableDecoder.image(event);
      snapshotKeys.add(TableSnapshot.idOf(event) + key(row), row.hashCode());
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

  /** Fails if a snapshot has two rows with one key. It follows the last event. */
  void requireUnique(String collection) throws IOException {
    if (snapshotKeys.anyShared()) {
      throw DeltagateException.refused(
          "two rows of Debezium's snapshot have the same %s, so that is not the key of %s"
              .formatted(table.key(), collection),
          DebeziumHints.declareKey(collection, "usually its primary key"));
    }
  }

  /** Whether a row is updated or deleted that no event has inserted. */
  boolean changesUnknownRow() {
    return created.size() < MOST_KEYS && !created.containsAll(changed);
  }

  private String key(JsonNode row) {
    return table.keyOf(row).toString();
  }

  @Override
  public void close() throws IOException {
    snapshotKeys.close();
  }
}
