package dev.deltagate.source.debezium;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.MissingNode;
import dev.deltagate.model.cursor.Lsn;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.source.debezium.input.DebeziumHints;
import dev.deltagate.source.debezium.input.DebeziumInput;
import dev.deltagate.source.debezium.input.Envelope;
import java.io.IOException;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.regex.Pattern;

/**
 * Notices a table whose changes Debezium sends under another table's name, so that it would
 * silently stay as it was at the snapshot.
 *
 * <p>The snapshot has the rows of a partitioned table under its own name and under each
 * partition's. Changes come under only one of those names, which {@code publish.via.partition.root}
 * chooses. No event says how tables are related, so this has to guess. When a table that is read
 * has never changed, and another with the same columns does, they count as related if one's
 * snapshot has the other's rows. If one was empty, they count as related if one's name extends the
 * other's, as {@code orders_2030} does {@code orders}.
 */
final class PartitionCheck {
  /** A table's first event can arrive after the END that counts it, or be in a topic not known. */
  private static final int SAMPLE_ATTEMPTS = 3;

  private static final int COMPARED_ROWS = 100;
  private static final long SAMPLE_INTERVAL_NANOS = TimeUnit.SECONDS.toNanos(1);

  private final DebeziumInput input;

  /** The tables that are read and are not known to have had a change of their own. */
  private final Map<String, TableDecoder> unchanged = new HashMap<>();

  private final Map<String, Envelope> samples = new HashMap<>();
  private final Map<String, Integer> attempts = new HashMap<>();
  private final Set<String> compared = new HashSet<>();
  private long sampledNanos;

  PartitionCheck(DebeziumInput input, Map<String, TableDecoder> tables) {
    this.input = input;
    unchanged.putAll(tables);
    unchanged.values().removeIf(TableDecoder::isDeclaredUnpartitioned);
  }

  /** Fails if the transaction changes a relative of a table that has had no change of its own. */
  void require(Envelope end, long cursor) throws IOException {
    if (unchanged.isEmpty()) {
      return;
    }
    Set<String> changed = end.counts().keySet();
    unchanged.keySet().removeAll(changed);
    for (String other : changed) {
      if (unchanged.isEmpty() || compared.contains(other) || !hasSample(other)) {
        continue;
      }
      compared.add(other);
      for (Map.Entry<String, TableDecoder> table : Map.copyOf(unchanged).entrySet()) {
        String read = table.getKey();
        if (!columns(other)
            .containsAll(
                samples.containsKey(read) ? columns(read) : table.getValue().columnNames())) {
          continue;
        }
        if (input.search(
            Set.of(read), event -> event.isWrite() && !Lsn.isAfter(event.lsn(), cursor))) {
          unchanged.remove(read);
        } else if (areRelated(read, other)) {
          throw DeltagateException.refused(
              "%s has had no change, but %s has one in the transaction that ends at %s, and one seems to be a partition of the other"
                  .formatted(read, other, end.where()),
              ("if they are unrelated, add partitioned: false under the source's tables: %s:. Otherwise set"
                      + " publish.via.partition.root to true to read a partitioned table, or to false to read a"
                      + " partition, and with a new publication.name, %s")
                  .formatted(read, DebeziumHints.NEW_CONNECTOR));
        }
      }
    }
  }

  private boolean hasSample(String collection) throws IOException {
    int attempted = attempts.getOrDefault(collection, 0);
    if (!samples.containsKey(collection)
        && (attempted == 0
            || (attempted < SAMPLE_ATTEMPTS
                && System.nanoTime() - sampledNanos >= SAMPLE_INTERVAL_NANOS))) {
      attempts.put(collection, attempted + 1);
      input
          .samples()
          .forEach(
              event ->
                  samples.merge(
                      event.collection(),
                      event,
                      (a, b) -> a.operation() == 'r' || b.operation() != 'r' ? a : b));
      sampledNanos = System.nanoTime();
    }
    return samples.containsKey(collection);
  }

  private boolean areRelated(String read, String other) throws IOException {
    // A table that inherits may have more columns, but so has many a table that is unrelated.
    if (samples.containsKey(read) && !columns(read).equals(columns(other))) {
      return extendsName(other, read)
          && isInSnapshot(read)
          && isInSnapshot(other)
          && holdsRows(read, other);
    }
    if (isInSnapshot(read) && isInSnapshot(other)) {
      return holdsRows(read, other) || holdsRows(other, read);
    }
    if (extendsName(other, read) || extendsName(read, other)) {
      return true;
    }
    // A new partition may have any name, if an older one shows that the table is partitioned.
    for (String third : samples.keySet()) {
      if (!third.equals(read)
          && isInSnapshot(read)
          && isInSnapshot(third)
          && columns(third).equals(columns(read))
          && holdsRows(read, third)) {
        return true;
      }
    }
    return false;
  }

  private boolean isInSnapshot(String collection) {
    Envelope sample = samples.get(collection);
    return sample != null && sample.operation() == 'r';
  }

  /**
   * Whether the snapshot of one table has the other's first rows, in the columns that both have.
   */
  private boolean holdsRows(String whole, String part) throws IOException {
    List<String> shared = columns(whole).stream().filter(columns(part)::contains).toList();
    Set<List<JsonNode>> wanted = new HashSet<>();
    input.search(
        Set.of(part),
        event ->
            event.operation() == 'r'
                && wanted.add(values(event, shared))
                && wanted.size() == COMPARED_ROWS);
    return input.search(
        Set.of(whole),
        event ->
            event.operation() == 'r' && wanted.remove(values(event, shared)) && wanted.isEmpty());
  }

  private static List<JsonNode> values(Envelope event, List<String> columns) {
    return columns.stream().map(TableDecoder.image(event)::path).toList();
  }

  private static boolean extendsName(String longer, String shorter) {
    return longer
        .substring(longer.indexOf('.') + 1)
        .matches(Pattern.quote(shorter.substring(shorter.indexOf('.') + 1)) + "(_.+|p?\\d.*)");
  }

  private Set<String> columns(String collection) {
    Set<String> names = new HashSet<>();
    row(collection).fieldNames().forEachRemaining(names::add);
    return names;
  }

  private JsonNode row(String collection) {
    Envelope sample = samples.get(collection);
    return sample == null ? MissingNode.getInstance() : TableDecoder.image(sample);
  }
}
