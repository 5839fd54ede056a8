package dev.deltagate.source.debezium;

import dev.deltagate.client.kafka.Brokers;
import dev.deltagate.model.catalog.Catalog;
import dev.deltagate.model.catalog.Column;
import dev.deltagate.model.change.CapturedTable;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.problem.Problem;
import dev.deltagate.problem.Reason;
import dev.deltagate.settings.Settings;
import dev.deltagate.source.HeldTables;
import dev.deltagate.source.SourceSession;
import dev.deltagate.source.SourceSpec;
import dev.deltagate.source.Subscription;
import dev.deltagate.source.debezium.avro.AvroMessages;
import dev.deltagate.source.debezium.avro.SchemaRegistry;
import dev.deltagate.source.debezium.input.DebeziumInput;
import dev.deltagate.source.debezium.input.Envelope;
import dev.deltagate.source.debezium.input.FileInput;
import dev.deltagate.source.debezium.input.KafkaInput;
import dev.deltagate.source.debezium.input.StoredInput;
import java.io.IOException;
import java.io.Serializable;
import java.io.UncheckedIOException;
import java.time.DateTimeException;
import java.time.Instant;
import java.time.OffsetDateTime;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Function;
import org.apache.commons.io.function.IOSupplier;
import org.apache.commons.lang3.ArrayUtils;

/** The events of an existing Debezium connector for PostgreSQL, and how they are to be read. */
public final class DebeziumSource<I extends DebeziumInput> implements Serializable {
  private static final long serialVersionUID = 1L;

  /** The keys that do not say where the events are. */
  static final String[] DECODING_KEYS = {
    "tables", "decimals", "binary", "times", "snapshot", "toast-placeholder", "collation"
  };

  private final String name;
  private final I input;
  private final Encodings encodings;
  private final String collation;
  private final boolean snapshotConsistent;
  private final TreeMap<String, DebeziumCatalog.Declared> tables = new TreeMap<>();

  /** {@code open} is given the topics of the tables that do not have their usual one. */
  DebeziumSource(String name, Settings settings, Function<Map<String, String>, I> open) {
    this.name = name;
    Map<String, String> routes = new TreeMap<>();
    Settings declared = settings.section("tables");
    for (String key : declared.keys()) {
      Settings table =
          declared.section(key).allow("columns", "key", "topic", "partitioned", "snapshot-since");
      String collection = key.contains(".") ? key : "public." + key;
      tables.put(
          collection,
          new DebeziumCatalog.Declared(
              columns(table.section("columns")),
              table.texts("key").orElse(null),
              !table.flag("partitioned").orElse(true),
              table.text("snapshot-since").map(time -> micros(table, time)).orElse(null)));
      table
          .text("topic")
          .ifPresent(topic -> routes.put(collection, Brokers.topic(table, "topic", topic)));
    }
    this.input = open.apply(routes);
    this.encodings =
        new Encodings(
            settings.choice("decimals", "precise", "string", "double").orElse(""),
            settings.choice("binary", "bytes", "base64", "base64-url-safe", "hex").orElse(""),
            settings
                .choice(
                    "times",
                    "adaptive",
                    "adaptive_time_microseconds",
                    "connect",
                    "microseconds",
                    "nanoseconds")
                .orElse(""),
            settings.text("toast-placeholder").orElse("__debezium_unavailable_value"));
    this.snapshotConsistent = settings.choice("snapshot", "consistent").isPresent();
    this.collation =
        settings.text("collation").filter(locale -> !locale.matches("C|POSIX")).orElse("");
  }

  /** Reads a source's settings, without connecting. Nothing is named after the pipeline. */
  public static SourceSpec from(String pipeline, String name, Settings settings) {
    settings.allow(
        ArrayUtils.addAll(
            DECODING_KEYS,
            "path",
            "bootstrap-servers",
            "properties",
            "topic-prefix",
            "transaction-topic",
            "notification-topic",
            "signal-topic",
            "schema-registry"));
    return new StoredEvents(
        new DebeziumSource<>(name, settings, routes -> input(settings, routes)));
  }

  private static StoredInput input(Settings settings, Map<String, String> routes) {
    if (settings.has("path") == settings.has("bootstrap-servers")) {
      throw settings.error(
          "path",
          "or bootstrap-servers must be given, and not both",
          "events are read from files or from Kafka");
    }
    if (settings.has("path") && settings.has("schema-registry")) {
      throw settings.error(
          "schema-registry",
          "does not apply to files, which hold JSON",
          "remove it, or read from Kafka");
    }
    if (settings.has("path")) {
      return new FileInput(settings.path("path").orElseThrow().toString());
    }
    String prefix = Brokers.topic(settings, "topic-prefix", settings.requiredText("topic-prefix"));
    String transactions = settings.text("transaction-topic").orElse(prefix + ".transaction");
    return new KafkaInput(
        Brokers.from(settings),
        prefix,
        Brokers.topic(settings, "transaction-topic", transactions),
        Brokers.topic(
            settings,
            "notification-topic",
            settings.text("notification-topic").orElse(prefix + ".notifications")),
        Brokers.topic(
            settings, "signal-topic", settings.text("signal-topic").orElse(prefix + "-signal")),
        routes,
        settings.has("schema-registry")
            ? new AvroMessages(SchemaRegistry.from(settings.section("schema-registry")))
            : null);
  }

  private static long micros(Settings table, String time) {
    try {
      return ChronoUnit.MICROS.between(Instant.EPOCH, OffsetDateTime.parse(time).toInstant());
    } catch (DateTimeException | ArithmeticException e) {
      throw table.error(
          "snapshot-since", "is \"" + time + "\"", "write a time such as 2030-01-02T03:04:05Z");
    }
  }

  private static List<Column> columns(Settings section) {
    List<Column> columns = new ArrayList<>();
    for (String column : section.keys()) {
      String type = section.requiredText(column);
      columns.add(
          ColumnTypes.declared(column, type)
              .orElseThrow(
                  () ->
                      section.error(
                          column,
                          "has the unknown type \"" + type + "\"",
                          "use a built-in type such as int, text or \"numeric(10,2)\", or \"enum('a', 'b')\"")));
    }
    return columns;
  }

  String name() {
    return name;
  }

  I input() {
    return input;
  }

  DebeziumCatalog.Declared declared(String collection) {
    return tables.getOrDefault(collection, DebeziumCatalog.Declared.NOTHING);
  }

  /** Whether the pipeline file says that Debezium made its slot for the snapshot. */
  boolean isSnapshotConsistent() {
    return snapshotConsistent;
  }

  Encodings encodings() {
    return encodings;
  }

  /** Every declared table, with all its columns. */
  List<CapturedTable> declaredTables() {
    DebeziumCatalog catalog =
        new DebeziumCatalog(name, collation, tables, List.of(), HeldTables.NONE);
    return tables.keySet().stream()
        .map(catalog::table)
        .map(table -> CapturedTable.of(table, table.columns()))
        .toList();
  }

  SourceSession connect() {
    return new Session(ask(input::samples));
  }

  private <T> T ask(IOSupplier<T> question) {
    try {
      return question.get();
    } catch (IOException | UncheckedIOException e) {
      throw DeltagateException.invalid(
              "cannot read the events: " + Reason.of(e),
              "check the source's path, or its brokers and schema registry")
          .about("source " + name);
    } catch (DeltagateException e) {
      throw e.about("source " + name);
    }
  }

  /**
   * This source creates nothing and keeps no log on a server, so there is nothing to prepare or
   * drop.
   */
  private final class Session implements SourceSession {
    private final List<Envelope> samples;

    Session(List<Envelope> samples) {
      this.samples = samples;
    }

    @Override
    public Catalog catalog() {
      return catalog(HeldTables.NONE);
    }

    @Override
    public Catalog catalog(HeldTables held) {
      return new DebeziumCatalog(name, collation, tables, samples, held);
    }

    @Override
    public long now() {
      return ask(input::now);
    }

    @Override
    public List<Problem> check(List<CapturedTable> captures) {
      List<String> collections =
          captures.stream()
              .map(capture -> TableDecoder.collection(capture.table().name()))
              .toList();
      List<Problem> problems = new ArrayList<>(ask(() -> input.check(collections)));
      captures.forEach(capture -> problems.addAll(ask(() -> checkFirstRow(capture))));
      return problems.stream().map(problem -> problem.about("source " + name)).toList();
    }

    /** Finds before the run what would stop it at the table's first row. */
    private List<Problem> checkFirstRow(CapturedTable capture) throws IOException {
      String collection = TableDecoder.collection(capture.table().name());
      TableDecoder table = new TableDecoder(capture.layout(), capture.table(), DebeziumSource.this);
      try {
        for (Envelope sample : samples) {
          // A row from before a column was added may be followed by a snapshot that has it.
          if (sample.collection().equals(collection)
              && sample.operation() == 'r'
              && table.lackingColumn(sample).isEmpty()) {
            table.translate(sample, null, new ToastedValues());
            break;
          }
        }
        return List.of();
      } catch (DeltagateException e) {
        return e.problems();
      }
    }

    @Override
    public void prepare(Subscription subscription) {}

    @Override
    public Status status() {
      return new Status(now(), 0, Map.of("events", input.origin()));
    }

    @Override
    public List<String> drop() {
      return List.of();
    }

    @Override
    public void close() {}
  }
}
