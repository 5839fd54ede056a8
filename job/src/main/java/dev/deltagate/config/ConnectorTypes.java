package dev.deltagate.config;

import static java.util.Objects.requireNonNull;

import dev.deltagate.problem.DeltagateException;
import dev.deltagate.problem.Reason;
import dev.deltagate.settings.Settings;
import dev.deltagate.sink.RejectingSink;
import dev.deltagate.sink.SendingSink;
import dev.deltagate.sink.SinkFactory;
import dev.deltagate.sink.SinkSpec;
import dev.deltagate.sink.file.FileSink;
import dev.deltagate.sink.kafka.KafkaTopicSink;
import dev.deltagate.sink.postgres.PostgresSink;
import dev.deltagate.sink.redis.RedisServer;
import dev.deltagate.sink.search.MeilisearchSink;
import dev.deltagate.sink.search.OpenSearchSink;
import dev.deltagate.sink.stdout.StdoutSink;
import dev.deltagate.sink.webhook.WebhookSink;
import dev.deltagate.source.SourceSpec;
import dev.deltagate.source.debezium.DebeziumSource;
import dev.deltagate.source.postgres.PostgresSource;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.ServiceConfigurationError;
import java.util.ServiceLoader;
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
    SINKS.put("meilisearch", MeilisearchSink::new);
    for (String type : List.of("opensearch", "elasticsearch")) {
      SINKS.put(type, settings -> new OpenSearchSink(type, settings));
    }
    for (String type : List.of("redis", "valkey")) {
      SINKS.put(type, settings -> RedisServer.sink(type, settings));
    }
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
    Map<String, Function<Settings, SinkSpec>> sinks = sinkTypes();
    String type =
        settings
            .choice("type", sinks.keySet().toArray(String[]::new))
            .orElseThrow(
                () ->
                    settings.error(
                        "type", "is missing", "use one of: " + String.join(", ", sinks.keySet())));
    SinkSpec sink =
        requireNonNull(sinks.get(type))
            .apply(settings.without("type", "progress", "spool", "dead-letter"));
    if (settings.has("spool") && !(sink instanceof SendingSink sending && sending.callsOut())) {
      throw settings.error("spool", "is set on a " + type + " sink, which has none", "remove it");
    }
    return new QueryDefinition.Destination(
        sink,
        settings.duration("progress").orElse(Duration.ZERO),
        settings.size("spool").orElse(QueryDefinition.Destination.DEFAULT_SPOOL_BYTES),
        settings.has("dead-letter") ? deadLetterPath(settings, type, sink) : null);
  }

  private static String deadLetterPath(Settings settings, String type, SinkSpec sink) {
    if (!(sink instanceof RejectingSink)) {
      throw settings.error(
          "dead-letter", "is set on a " + type + " sink, which rejects nothing", "remove it");
    }
    Settings folder = settings.section("dead-letter").allow("type", "path");
    var unused = folder.choice("type", "file");
    return FileSink.from(folder.without("type")).folder();
  }

  /** The built-in types, and those that jars on the class path add. */
  private static Map<String, Function<Settings, SinkSpec>> sinkTypes() {
    Map<String, Function<Settings, SinkSpec>> types = new TreeMap<>(SINKS);
    try {
      for (SinkFactory factory : ServiceLoader.load(SinkFactory.class)) {
        if (types.put(factory.type(), factory::create) != null) {
          throw DeltagateException.invalid(
              factory.getClass().getName()
                  + " adds the sink type "
                  + factory.type()
                  + ", which exists already",
              "give it another name, or remove its jar from the class path");
        }
      }
    } catch (ServiceConfigurationError e) {
      throw DeltagateException.invalid(
          "a jar's sink cannot be loaded: " + Reason.of(e),
          "correct that jar, or remove it from the class path");
    }
    return types;
  }
}
