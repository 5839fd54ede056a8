package dev.deltagate.flink;

import dev.deltagate.savepoint.ChecksummedStorage;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.ReadableConfig;

/** The Flink options that a job runs with. */
public final class FlinkSettings {
  /** Without these the job would not be exact. */
  private static final Map<String, String> REQUIRED =
      Map.of(
          "state.backend.type",
          "rocksdb",
          "state.changelog.enabled",
          "false",
          "execution.runtime-mode",
          "STREAMING",
          "execution.checkpointing.mode",
          "EXACTLY_ONCE",
          "execution.checkpointing.unaligned.enabled",
          "false",
          "execution.checkpointing.file-merging.enabled",
          "false",
          "execution.checkpointing.max-concurrent-checkpoints",
          "1");

  private static final Map<String, String> DEFAULTS =
      Map.ofEntries(
          Map.entry("execution.checkpointing.incremental", "true"),
          Map.entry(
              "execution.checkpointing.externalized-checkpoint-retention",
              "RETAIN_ON_CANCELLATION"),
          // A checkpoint waits for a batch to be written whole, and for a spool that is full.
          Map.entry("execution.checkpointing.timeout", "24 h"),
          // A removed query's sinks, and levels that no query has any longer, leave state behind.
          Map.entry("execution.state-recovery.ignore-unclaimed-state", "true"),
          Map.entry("restart-strategy.type", "exponential-delay"),
          Map.entry("restart-strategy.exponential-delay.initial-backoff", "1 s"),
          Map.entry("restart-strategy.exponential-delay.max-backoff", "30 s"),
          Map.entry("restart-strategy.exponential-delay.reset-backoff-threshold", "2 min"),
          Map.entry("state.backend.rocksdb.use-bloom-filter", "true"),
          // A large file's whole filter does not fit a shard of the cache, and would be read for
          // each key.
          Map.entry("state.backend.rocksdb.memory.partitioned-index-filters", "true"),
          Map.entry("state.backend.rocksdb.compression.per.level", "LZ4_COMPRESSION"),
          Map.entry("state.backend.rocksdb.compaction.style", "UNIVERSAL"),
          Map.entry("state.backend.rocksdb.options-factory", RocksTuning.class.getName()),
          Map.entry("state.backend.rocksdb.log.level", "WARN_LEVEL"),
          Map.entry("pipeline.auto-watermark-interval", "0 ms"),
          Map.entry("pipeline.generic-types", "false"));

  /** A bounded run gives up after about three minutes of failures. */
  private static final String ATTEMPTS =
      "restart-strategy.exponential-delay.attempts-before-reset-backoff";

  private static final String INTERVAL = "execution.checkpointing.interval";

  private FlinkSettings() {}

  /** The options for a whole job: the defaults, then the user's. */
  public static Configuration of(
      String pipeline, Duration checkpointInterval, boolean bounded, Map<String, String> given) {
    Map<String, String> options = new HashMap<>(DEFAULTS);
    options.put("pipeline.name", "Deltagate " + pipeline);
    options.put(INTERVAL, checkpointInterval.toMillis() + " ms");
    if (bounded) {
      options.put(ATTEMPTS, "12");
    }
    options.putAll(given);
    options.putAll(REQUIRED);
    options.put("execution.checkpointing.storage", ChecksummedStorage.class.getName());
    return Configuration.fromMap(options);
  }

  /**
   * The options for a job that is the user's own. Its settings are kept unless they break
   * exactness.
   */
  public static Configuration within(
      ReadableConfig job, Duration checkpointInterval, Map<String, String> given) {
    Map<String, String> options = new HashMap<>(DEFAULTS);
    options
        .keySet()
        .removeIf(option -> !option.contains("checkpointing") && !option.contains("rocksdb"));
    options.put(INTERVAL, checkpointInterval.toMillis() + " ms");
    options.keySet().removeAll(job.toMap().keySet());
    options.putAll(given);
    options.putAll(REQUIRED);
    return Configuration.fromMap(options);
  }

  /** The value that an option must have, if it may have only one. */
  public static Optional<String> required(String option) {
    return Optional.ofNullable(REQUIRED.get(option));
  }
}
