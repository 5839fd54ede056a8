package dev.deltagate.source.debezium;

import dev.deltagate.client.kafka.Brokers;
import dev.deltagate.model.catalog.Catalog;
import dev.deltagate.model.catalog.Column;
import dev.deltagate.model.change.CapturedTable;
import dev.deltagate.model.change.ChangeBatch;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.problem.Problem;
import dev.deltagate.problem.Reason;
import dev.deltagate.settings.Settings;
import dev.deltagate.source.SourceSession;
import dev.deltagate.source.SourceSpec;
import dev.deltagate.source.Subscription;
import dev.deltagate.source.debezium.input.DebeziumInput;
import dev.deltagate.source.debezium.input.Envelope;
import dev.deltagate.source.debezium.input.FileInput;
import dev.deltagate.source.debezium.input.KafkaInput;
import dev.deltagate.wire.WireType;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.apache.commons.io.function.IOSupplier;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/** The events of an existing Debezium connector for PostgreSQL, as a source of changes. */
public final class DebeziumSource implements SourceSpec {
  private static final long serialVersionUID = 1L;

  private final String name;
  private final DebeziumInput input;
  private final Encodings encodings;
  private final String collation;
  private final boolean snapshotConsistent;
  private final TreeMap<String, DebeziumCatalog.Declared> tables = new TreeMap<>();

  private DebeziumSource(String name, Settings settings) {
    this.name = name;
    Map<String, String> routes = new TreeMap<>();
    Settings declared = settings.section("tables");
    for (String key : declared.keys()) {
      Settings table = declared.section(key).allow("columns", "key", "topic", "partitioned");
      String collection = key.contains(".") ? key : "public." + key;
      tables.put(
          collection,
          new DebeziumCatalog.Declared(
              columns(table.section("columns")),
              table.texts("key").orElse(null),
              !table.flag("partitioned").orElse(true)));
      table
          .text("topic")
          .ifPresent(topic -> routes.put(collection, Brokers.topic(table, "topic", topic)));
    }
    this.input = input(settings, routes);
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
        "path",
        "bootstrap-servers",
        "properties",
        "topic-prefix",
        "transaction-topic",
        "tables",
        "decimals",
        "binary",
        "times",
        "snapshot",
        "toast-placeholder",
        "collation");
    return new DebeziumSource(name, settings);
  }

  private static DebeziumInput input(Settings settings, Map<String, String> routes) {
    if (settings.has("path") == settings.has("bootstrap-servers")) {
      throw settings.error(
          "path",
          "or bootstrap-servers must be given, and not both",
          "events are read from files or from Kafka");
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
        routes);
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

  @Override
  public String name() {
    return name;
  }

  DebeziumInput input() {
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

  @Override
  public SourceSession connect() {
    List<Envelope> samples = ask(input::samples);
    return new Session(new DebeziumCatalog(name, collation, tables, samples), samples);
  }

  @Override
  public DataStream<ChangeBatch> read(
      StreamExecutionEnvironment environment, Subscription subscription) {
    return environment
        .fromSource(
            new DebeziumFlinkSource(this, subscription),
            WatermarkStrategy.noWatermarks(),
            name,
            WireType.CHANGES)
        .uid("source/debezium/" + name)
        .setParallelism(1);
  }

  private <T> T ask(IOSupplier<T> question) {
    try {
      return question.get();
    } catch (IOException e) {
      throw DeltagateException.invalid(
              "cannot read the events: " + Reason.of(e), "check the source's path, or its brokers")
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
    private final Catalog catalog;

    private final List<Envelope> samples;

    Session(Catalog catalog, List<Envelope> samples) {
      this.samples = samples;
      this.catalog = catalog;
    }

    @Override
    public Catalog catalog() {
      return catalog;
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
      try {
        for (Envelope sample : samples) {
          if (sample.collection().equals(collection) && sample.operation() == 'r') {
            new TableDecoder(capture.layout(), capture.table(), DebeziumSource.this)
                .translate(sample, null, new ToastedValues());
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
