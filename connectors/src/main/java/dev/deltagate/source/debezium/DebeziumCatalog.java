package dev.deltagate.source.debezium;

import static java.util.Objects.requireNonNull;

import dev.deltagate.model.catalog.Catalog;
import dev.deltagate.model.catalog.Column;
import dev.deltagate.model.catalog.Table;
import dev.deltagate.model.catalog.TableName;
import dev.deltagate.model.change.TableLayout;
import dev.deltagate.model.cursor.Lsn;
import dev.deltagate.model.value.SqlType;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.source.HeldTables;
import dev.deltagate.source.debezium.input.DebeziumHints;
import dev.deltagate.source.debezium.input.Envelope;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The tables that the pipeline file declares, that their events describe, or that the state holds.
 * Retention can take all the events of a quiet table, and the pipeline must still start.
 */
final class DebeziumCatalog implements Catalog {
  private final String source;
  private final String collation;
  private final Map<String, Declared> declared;
  private final Map<String, Envelope> samples = new TreeMap<>();
  private final Map<String, Envelope> latest = new TreeMap<>();
  private final Map<String, TableLayout> held = new TreeMap<>();
  private final HeldTables state;

  /**
   * What the pipeline file says of a table.
   *
   * @param columns they add to those of an embedded schema, and win over them
   * @param key empty if the table has none; null if the events' keys must tell
   * @param unpartitioned whether it is said to be neither partitioned nor a partition
   * @param snapshotSinceMicros when an incremental snapshot was asked for that is said to have
   *     ended
   */
  record Declared(
      List<Column> columns,
      @Nullable List<String> key,
      boolean unpartitioned,
      @Nullable Long snapshotSinceMicros)
      implements Serializable {
    static final Declared NOTHING = new Declared(List.of(), null, false, null);
  }

  DebeziumCatalog(
      String source,
      String collation,
      Map<String, Declared> declared,
      List<Envelope> events,
      HeldTables held) {
    this.source = source;
    this.collation = collation;
    this.declared = declared;
    this.state = held;
    held.layouts()
        .forEach(layout -> this.held.put(TableDecoder.collection(layout.table()), layout));
    // Kafka gives samples for each partition of a topic. Keep the earliest, so that a partition
    // that gets its first event later cannot change the table's columns.
    for (Envelope event : events) {
      samples.merge(event.collection(), event, (a, b) -> isLater(a, b) ? b : a);
      latest.merge(event.collection(), event, (a, b) -> isLater(a, b) ? a : b);
    }
  }

  /** The LSN of a blocking snapshot's row may be that of the initial snapshot. */
  private static boolean isLater(Envelope one, Envelope other) {
    return one.processedMicros() != other.processedMicros()
        ? one.processedMicros() > other.processedMicros()
        : Lsn.isAfter(one.lsn(), other.lsn());
  }

  @Override
  public Optional<Entry> find(@Nullable String schema, String name) {
    List<String> schemas =
        collections()
            .filter(collection -> collection.substring(collection.indexOf('.') + 1).equals(name))
            .map(collection -> collection.substring(0, collection.indexOf('.')))
            .toList();
    String chosen = schema != null ? schema : schemas.size() == 1 ? schemas.get(0) : "public";
    return schemas.contains(chosen)
        ? Optional.of(table(new TableName(source, chosen, name)))
        : Optional.empty();
  }

  @Override
  public List<String> names() {
    return collections()
        .map(collection -> collection.substring(collection.indexOf('.') + 1))
        .toList();
  }

  /**
   * Before 3.6, Debezium lists an enum's labels in no particular order, so only a declaration gives
   * it.
   */
  @Override
  public boolean knowsOrder(SqlType type) {
    if (type.kind() != SqlType.Kind.ENUM
        || declared.values().stream()
            .flatMap(table -> table.columns.stream())
            .anyMatch(column -> holds(column, type))) {
      return true;
    }
    return Stream.concat(samples.values().stream(), latest.values().stream())
        .filter(sample -> sample.isOlderThan(3, 6))
        .flatMap(sample -> TableDecoder.fields(sample).values().stream())
        .noneMatch(field -> holds(ColumnTypes.embedded(field), type));
  }

  private static boolean holds(Column column, SqlType type) {
    return type.equals(column.type()) || type.equals(column.type().element());
  }

  @Override
  public String collation() {
    return collation;
  }

  @Override
  public String characterClasses() {
    return collation;
  }

  private Stream<String> collections() {
    return Stream.of(declared, samples, held)
        .flatMap(tables -> tables.keySet().stream())
        .distinct();
  }

  Table table(String collection) {
    int dot = collection.indexOf('.');
    return table(
        new TableName(source, collection.substring(0, dot), collection.substring(dot + 1)));
  }

  private Table table(TableName name) {
    String collection = TableDecoder.collection(name);
    Declared given = declared.getOrDefault(collection, Declared.NOTHING);
    Envelope sample = samples.get(collection);
    TableLayout stored = held.get(collection);
    Map<String, Column> found = new LinkedHashMap<>();
    addColumns(sample, found);
    // A column that was added later needs a new snapshot. It must not keep a pipeline that says
    // SELECT * from starting again, so only an edit or a first run takes it in.
    Map<String, Column> later = new LinkedHashMap<>();
    addColumns(latest.get(collection), later);
    if (!later.isEmpty()) {
      // No snapshot from now on can have a column that was dropped, nor one with its former type.
      found.keySet().retainAll(later.keySet());
      found.replaceAll(
          (column, first) ->
              first.type().isLike(requireNonNull(later.get(column)).type())
                  ? first
                  : later.get(column));
    }
    boolean edited = state.isNamedInEdit(name.table());
    if (edited || stored == null) {
      later.forEach(found::putIfAbsent);
    }
    // The state has only the columns that were read, which an edited query might take for all.
    if (stored != null && (!edited || sample != null)) {
      for (TableLayout.Field field : stored.columns()) {
        found.putIfAbsent(
            field.name(), later.getOrDefault(field.name(), ColumnTypes.stored(field)));
      }
    }
    given.columns.forEach(column -> found.put(column.name(), column));
    if (found.isEmpty()) {
      throw unknown(
          collection, "the types of its columns", "columns: {id: int, total: \"numeric(10,2)\"}");
    }
    List<String> key = given.key != null ? given.key : keyOf(collection, later.keySet(), stored);
    if (!found.keySet().containsAll(key)) {
      throw unknown(
          collection, "the types of its key " + key, "columns: {" + key.get(0) + ": int}");
    }
    Map<String, Integer> positions = positions(found.keySet(), stored);
    List<Column> columns = new ArrayList<>();
    for (Column column : found.values()) {
      SqlType.Kind kind = column.type().kind();
      boolean collatable =
          kind == SqlType.Kind.TEXT
              || kind == SqlType.Kind.BPCHAR
              || kind == SqlType.Kind.CITEXT
              || kind == SqlType.Kind.ARRAY;
      columns.add(
          new Column(
              column.name(),
              requireNonNull(positions.get(column.name())),
              column.type(),
              column.modifier(),
              !key.contains(column.name()),
              collatable ? collation : "",
              true,
              ""));
    }
    columns.sort(Comparator.comparingInt(Column::position));
    return new Table(name, columns, key, key);
  }

  private static void addColumns(@Nullable Envelope event, Map<String, Column> columns) {
    if (event != null) {
      TableDecoder.fields(event)
          .forEach((name, field) -> columns.put(name, ColumnTypes.embedded(field)));
    }
  }

  /** A column that the state holds stays where it is, though earlier ones may have been dropped. */
  private static Map<String, Integer> positions(Set<String> names, @Nullable TableLayout stored) {
    Map<String, Integer> positions = new HashMap<>();
    if (stored != null) {
      stored.columns().forEach(field -> positions.put(field.name(), field.position()));
    }
    Set<Integer> taken = Set.copyOf(positions.values());
    int next = 0;
    for (String name : names) {
      if (!positions.containsKey(name)) {
        while (taken.contains(next)) {
          next++;
        }
        positions.put(name, next++);
      }
    }
    return positions;
  }

  private List<String> keyOf(
      String collection, Set<String> latestColumns, @Nullable TableLayout stored) {
    Envelope sample = samples.get(collection);
    if (sample != null
        && !latestColumns.isEmpty()
        && !latestColumns.containsAll(keyColumns(sample))) {
      // A column of the key was renamed, and only the latest event has its name.
      sample = latest.get(collection);
    }
    if (sample != null && sample.key().get().isObject()) {
      return keyColumns(sample);
    }
    if (sample == null && stored != null) {
      Map<Integer, String> names = new HashMap<>();
      stored.columns().forEach(field -> names.put(field.position(), field.name()));
      return stored.identity().stream().map(at -> requireNonNull(names.get(at))).toList();
    }
    throw unknown(
        collection,
        "its key",
        "key: [id], or key: [] for a table with REPLICA IDENTITY FULL and no key");
  }

  /** The columns of an event's message key; none if that is not known. */
  static List<String> keyColumns(Envelope event) {
    return event.key().get().properties().stream()
        .map(Map.Entry::getKey)
        .filter(name -> !name.startsWith("__dbz__"))
        .toList();
  }

  private DeltagateException unknown(String collection, String what, String example) {
    return DeltagateException.invalid(
        "source " + source + ": the events of " + collection + " do not give " + what,
        "under the source's tables: "
            + collection
            + ":, add "
            + example
            + (samples.containsKey(collection)
                ? ""
                : ". If its events have expired, you can instead "
                    + DebeziumHints.snapshotOf(List.of(collection))
                    + ", run again"));
  }
}
