package dev.deltagate.config;

import static java.util.Objects.requireNonNull;

import dev.deltagate.settings.Settings;
import dev.deltagate.sink.SendingSink;
import dev.deltagate.sink.SinkSpec;
import dev.deltagate.sink.file.FileSink;
import dev.deltagate.sink.kafka.KafkaTopicSink;
import dev.deltagate.sink.postgres.PostgresSink;
import dev.deltagate.sink.stdout.StdoutSink;
import dev.deltagate.sink.webhook.WebhookSink;
import dev.deltagate.source.SourceSpec;
import dev.deltagate.source.debezium.DebeziumSource;
import dev.deltagate.source.postgres.PostgresSource;
import java.time.Duration;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Function;

/** The types of sources and sinks. */
public final class ConnectorTypes {
  @FunctionalInterface
  private interface SourceFactory {
    SourceSpec from(String pipeline, String name, Settings settings);
  }

  private static final Map<String, SourceFactory> SOURCES = new TreeMap<>();
  private static final Map<String, Function<Settings, SinkSpec>> SINKS = new TreeMap<>();

  static {
    SOURCES.put("debezium", DebeziumSource::from);
    SOURCES.put("postgres", PostgresSource::from);
    SINKS.put("file", FileSink::from);
    SINKS.put("kafka", KafkaTopicSink::from);
    SINKS.put("postgres", PostgresSink::from);
    SINKS.put("stdout", StdoutSink::from);
    SINKS.put("webhook", WebhookSink::from);
  }

  private ConnectorTypes() {}

  public static SourceSpec source(String pipeline, String name, Settings settings) {
    String type =
        settings.choice("type", SOURCES.keySet().toArray(String[]::new)).orElse("postgres");
    return requireNonNull(SOURCES.get(type))
        .from(
            pipeline,
            PipelineDefinition.requirePlainName("source", name),
            settings.without("type"));
  }

  public static QueryDefinition.Destination sink(Settings settings) {
    String type =
        settings
            .choice("type", SINKS.keySet().toArray(String[]::new))
            .orElseThrow(
                () ->
                    settings.error(
                        "type", "is missing", "use one of: " + String.join(", ", SINKS.keySet())));
    SinkSpec sink =
        requireNonNull(SINKS.get(type)).apply(settings.without("type", "progress", "spool"));
    if (settings.has("spool") && !(sink instanceof SendingSink sending && sending.callsOut())) {
      throw settings.error("spool", "is set on a " + type + " sink, which has none", "remove it");
    }
    return new QueryDefinition.Destination(
        sink,
        settings.duration("progress").orElse(Duration.ZERO),
        settings.size("spool").orElse(QueryDefinition.Destination.DEFAULT_SPOOL_BYTES));
  }
}
