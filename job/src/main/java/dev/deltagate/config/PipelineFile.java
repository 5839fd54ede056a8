package dev.deltagate.config;

import dev.deltagate.engine.state.Buckets;
import dev.deltagate.flink.FlinkSettings;
import dev.deltagate.model.cursor.Cursors;
import dev.deltagate.plan.QueryOptions;
import dev.deltagate.serve.spec.ServeSettings;
import dev.deltagate.settings.Settings;
import dev.deltagate.source.SourceSpec;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Reads a pipeline file. */
public final class PipelineFile {
  private PipelineFile() {}

  public static PipelineDefinition read(Settings root) {
    root.allow("pipeline", "sources", "queries", "serve", "$schema");
    Settings pipeline =
        root.section("pipeline")
            .allow(
                "name",
                "state",
                "parallelism",
                "checkpoint-interval",
                "clock-interval",
                "cache",
                "start-after",
                "flink");
    String name = PipelineDefinition.requirePlainName("pipeline", pipeline.requiredText("name"));
    Map<String, SourceSpec> sources = new LinkedHashMap<>();
    Settings sourceSettings = root.section("sources");
    sourceSettings
        .keys()
        .forEach(
            source ->
                sources.put(
                    source, ConnectorTypes.source(name, source, sourceSettings.section(source))));
    Settings queries = root.section("queries");
    Map<String, String> flink = new LinkedHashMap<>();
    flatten(pipeline.section("flink"), "", flink);
    return new PipelineDefinition(
        name,
        state(pipeline),
        root.folder(),
        pipeline
            .integer("parallelism", 1, Buckets.COUNT)
            .orElse(PipelineDefinition.DEFAULT_PARALLELISM),
        interval(pipeline, "checkpoint-interval", PipelineDefinition.DEFAULT_CHECKPOINT_INTERVAL),
        interval(pipeline, "clock-interval", PipelineDefinition.DEFAULT_CLOCK_INTERVAL),
        pipeline.size("cache").orElse(0L),
        sources.isEmpty() ? Cursors.NONE : startAfter(pipeline, sources.keySet()),
        flink,
        sources,
        queries.keys().stream().map(query -> query(query, queries.section(query))).toList(),
        root.keys().contains("serve") ? ServeSettings.from(root.section("serve")) : null);
  }

  private static @Nullable String state(Settings pipeline) {
    if (!pipeline.has("state")) {
      return null;
    }
    String text = pipeline.requiredText("state");
    return text.matches("[A-Za-z][\\w+.-]+:/.*")
        ? text
        : pipeline.path("state").orElseThrow().toString();
  }

  private static Duration interval(Settings pipeline, String key, Duration usual) {
    Duration interval = pipeline.duration(key).orElse(usual);
    if (interval.compareTo(PipelineDefinition.SHORTEST_INTERVAL) < 0) {
      throw pipeline.error(key, "is too short", "use 10ms or more");
    }
    return interval;
  }

  private static Cursors startAfter(Settings pipeline, Set<String> sources) {
    String key = "start-after";
    List<String> arguments =
        pipeline.isSection(key)
            ? pipeline.section(key).keys().stream()
                .map(source -> source + "=" + pipeline.section(key).text(source).orElse(""))
                .toList()
            : pipeline.text(key).stream().toList();
    return CursorArguments.startAfter(pipeline.where(key), arguments, sources);
  }

  /** Flink's options may be nested, as in its own configuration file. */
  private static void flatten(Settings settings, String prefix, Map<String, String> options) {
    for (String key : settings.keys()) {
      if (options.size() > 1000) {
        throw settings.error(
            key, "is one option too many", "a pipeline may set 1000 Flink options");
      }
      if (settings.isSection(key)) {
        flatten(settings.section(key), prefix + key + ".", options);
        continue;
      }
      String value = String.join(";", settings.texts(key).orElse(List.of()));
      Optional<String> required = FlinkSettings.required(prefix + key);
      if (required.isPresent() && !required.get().equalsIgnoreCase(value)) {
        throw settings.error(
            key,
            "cannot be \"" + value + "\"",
            "Deltagate is exact only with " + required.get() + "; remove the option");
      }
      options.put(prefix + key, value);
    }
  }

  private static QueryDefinition query(String name, Settings query) {
    query.allow(
        "sql",
        "key",
        "skip-initial",
        "on-edit",
        "on-error",
        "mode",
        "assume-immutable",
        "server-calls",
        "recursion-limit",
        "sink",
        "sinks");
    List<QueryDefinition.Destination> sinks =
        Stream.of("sink", "sinks")
            .flatMap(key -> query.sections(key, "type").stream())
            .map(ConnectorTypes::sink)
            .toList();
    return new QueryDefinition(
        name,
        query.requiredText("sql"),
        query.texts("key").orElse(null),
        query.flag("skip-initial").orElse(false),
        query.choice("on-edit", "resync", "skip").orElse("resync").equals("skip"),
        query.choice("mode", "net", "events").orElse("net").equals("events"),
        new QueryOptions(
            query.texts("assume-immutable").orElse(List.of()),
            query.flag("server-calls").orElse(true),
            query
                .integer("recursion-limit", 1, Integer.MAX_VALUE)
                .orElse(QueryOptions.DEFAULT.recursionLimit()),
            query.choice("on-error", "hold", "skip").orElse("hold").equals("skip")),
        sinks);
  }
}
