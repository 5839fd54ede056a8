package dev.deltagate.source.debezium;

import dev.deltagate.model.catalog.Catalog;
import dev.deltagate.model.catalog.Column;
import dev.deltagate.model.catalog.Table;
import dev.deltagate.model.catalog.TableName;
import dev.deltagate.model.cursor.Lsn;
import dev.deltagate.model.value.SqlType;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.source.debezium.input.Envelope;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The tables that the pipeline file declares, or whose first event describes them. */
final class DebeziumCatalog implements Catalog {
  private final String source;
  private final String collation;
  private final Map<String, Declared> declared;
  private final Map<String, Envelope> samples = new TreeMap<>();

  /**
   * What the pipeline file says of a table.
   *
   * @param columns they add to those of an embedded schema, and win over them
   * @param key empty if the table has none; null if the events' keys must tell
   * @param unpartitioned whether it is said to be neither partitioned nor a partition
   */
  record Declared(List<Column> columns, @Nullable List<String> key, boolean unpartitioned)
      implements Serializable {
    static final Declared NOTHING = new Declared(List.of(), null, false);
  }

  DebeziumCatalog(
      String source, String collation, Map<String, Declared> declared, List<Envelope> firsts) {
    this.source = source;
    this.collation = collation;
    this.declared = declared;
    // Kafka gives one sample for each partition of a topic. Keep the earliest, so that a partition
    // that gets its first event later cannot change the table's columns.
    firsts.forEach(
        event ->
            samples.merge(
                event.collection(), event, (a, b) -> Lsn.isAfter(a.lsn(), b.lsn()) ? b : a));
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
    return samples.values().stream()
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
    return Stream.concat(declared.keySet().stream(), samples.keySet().stream()).distinct();
  }

  private Table table(TableName name) {
    String collection = TableDecoder.collection(name);
    Declared given = declared.getOrDefault(collection, Declared.NOTHING);
    Envelope sample = samples.get(collection);
    Map<String, Column> found = new LinkedHashMap<>();
    if (sample != null) {
      TableDecoder.fields(sample)
          .forEach((column, field) -> found.put(column, ColumnTypes.embedded(field)));
    }
    given.columns.forEach(column -> found.put(column.name(), column));
    if (found.isEmpty()) {
      throw unknown(
          collection, "the types of its columns", "columns: {id: int, total: \"numeric(10,2)\"}");
    }
    List<String> key = given.key != null ? given.key : keyOf(collection, sample);
    if (!found.keySet().containsAll(key)) {
      throw unknown(
          collection, "the types of its key " + key, "columns: {" + key.get(0) + ": int}");
    }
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
              columns.size(),
              column.type(),
              column.modifier(),
              !key.contains(column.name()),
              collatable ? collation : "",
              true,
              ""));
    }
    return new Table(name, columns, key, key);
  }

  private List<String> keyOf(String collection, @Nullable Envelope sample) {
    if (sample == null || !sample.key().get().isObject()) {
      throw unknown(
          collection,
          "its key",
          "key: [id], or key: [] for a table with REPLICA IDENTITY FULL and no key");
    }
    return sample.key().get().properties().stream()
        .map(Map.Entry::getKey)
        .filter(name -> !name.startsWith("__dbz__"))
        .toList();
  }

  private DeltagateException unknown(String collection, String what, String example) {
    return DeltagateException.invalid(
        "source " + source + ": the events of " + collection + " do not give " + what,
        "under the source's tables: " + collection + ":, add " + example);
  }
}
