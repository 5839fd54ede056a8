package dev.deltagate.config;

import dev.deltagate.engine.state.Buckets;
import dev.deltagate.model.cursor.Cursors;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.serve.spec.ServeSettings;
import dev.deltagate.source.SourceSpec;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * A pipeline.
 *
 * @param state a folder or Flink file system URI, if one was given
 * @param folder where relative paths start
 * @param cacheBytes the heap for cached state, or 0 for the default
 * @param serve null if nothing is served
 */
public record PipelineDefinition(
    String name,
    @Nullable String state,
    Path folder,
    int parallelism,
    Duration checkpointInterval,
    Duration clockInterval,
    long cacheBytes,
    Cursors startAfter,
    Map<String, String> flink,
    Map<String, SourceSpec> sources,
    List<QueryDefinition> queries,
    @Nullable ServeSettings serve) {

  public static final int DEFAULT_PARALLELISM = 2;
  public static final Duration DEFAULT_CHECKPOINT_INTERVAL = Duration.ofSeconds(1);
  public static final Duration DEFAULT_CLOCK_INTERVAL = Duration.ofSeconds(1);
  public static final Duration SHORTEST_INTERVAL = Duration.ofMillis(10);

  public PipelineDefinition {
    requirePlainName("pipeline", name);
    sources.keySet().forEach(source -> requirePlainName("source", source));
    if (sources.isEmpty() || queries.isEmpty()) {
      String missing = sources.isEmpty() ? "sources" : "queries";
      throw DeltagateException.invalid(
          "pipeline " + name + " has no " + missing, "add at least one under \"" + missing + ":\"");
    }
    if (parallelism < 1 || parallelism > Buckets.COUNT) {
      throw DeltagateException.invalid(
          "the parallelism is " + parallelism, "use 1 to " + Buckets.COUNT);
    }
  }

  /** The source whose heartbeats move the clock: of those that can, the first by name. */
  public Optional<String> timeSource() {
    return sources.values().stream()
        .filter(SourceSpec::keepsTime)
        .map(SourceSpec::name)
        .sorted()
        .findFirst();
  }

  public String stateLocation() {
    return state != null ? state : folder.resolve("state").resolve(name).toString();
  }

  public PipelineDefinition withQueries(List<QueryDefinition> others) {
    return new PipelineDefinition(
        name,
        state,
        folder,
        parallelism,
        checkpointInterval,
        clockInterval,
        cacheBytes,
        startAfter,
        flink,
        sources,
        others,
        serve);
  }

  /** These names end up in slots, file names and flags. */
  public static String requirePlainName(String what, String name) {
    if (!name.matches("[A-Za-z0-9_-]{1,63}")) {
      throw DeltagateException.invalid(
          "\"" + name + "\" cannot be the name of a " + what,
          "use up to 63 letters, digits, hyphens and underscores");
    }
    return name;
  }
}
