package dev.deltagate.bench;

import dev.deltagate.flink.FlinkSettings;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import org.apache.flink.configuration.Configuration;

/** The options that Flink SQL runs with. */
final class FlinkSqlSettings {
  private FlinkSqlSettings() {}

  static Configuration of(Entrant.FlinkSql entrant, Path folder) {
    Variant variant = entrant.variant();
    Map<String, String> options = variant.has(Variant.Setting.HEAP) ? heap() : rocksDb();
    options.put(Memory.MANAGED_OPTION, entrant.memory().managedSize());
    options.put("parallelism.default", String.valueOf(Assignment.PARALLELISM));
    options.put(
        "execution.checkpointing.interval", Assignment.CHECKPOINT_INTERVAL.toMillis() + " ms");
    options.put("execution.checkpointing.dir", folder.resolve("checkpoints").toUri().toString());
    options.put("io.tmp.dirs", folder.toString());
    options.put("pipeline.object-reuse", "true");
    options.put("restart-strategy.type", "none");
    options.put("rest.address", "127.0.0.1");
    options.put("rest.bind-address", "127.0.0.1");
    options.put("jobmanager.bind-host", "127.0.0.1");
    // No row of a result moves between join keys, so an upsert sink needs no state to order them.
    options.put("table.exec.sink.upsert-materialize", "NONE");
    if (variant.has(Variant.Setting.MINI_BATCH)) {
      options.put("table.exec.mini-batch.enabled", "true");
      options.put("table.exec.mini-batch.allow-latency", "200 ms");
      options.put("table.exec.mini-batch.size", "20000");
    }
    if (variant.has(Variant.Setting.MULTI_JOIN)) {
      options.put("table.optimizer.multi-join.enabled", "true");
    }
    if (variant.has(Variant.Setting.LOW_LATENCY)) {
      options.put("execution.buffer-timeout.interval", "0 ms");
    }
    CheckpointFolder.entries(savepoints(folder))
        .findAny()
        .ifPresent(
            savepoint -> {
              options.put("execution.state-recovery.path", savepoint.toUri().toString());
              // Otherwise the first checkpoint would have to be a full one.
              options.put("execution.state-recovery.claim-mode", "CLAIM");
            });
    return Configuration.fromMap(options);
  }

  static Path savepoints(Path folder) {
    return folder.resolve("savepoints");
  }

  private static Map<String, String> heap() {
    return new HashMap<>(Map.of("state.backend.type", "hashmap"));
  }

  /** RocksDB as Deltagate tunes it. */
  private static Map<String, String> rocksDb() {
    Map<String, String> options =
        new HashMap<>(
            FlinkSettings.of("bench", Assignment.CHECKPOINT_INTERVAL, false, Map.of()).toMap());
    options.keySet().removeIf(option -> !option.startsWith("state.backend.rocksdb."));
    options.put("state.backend.type", "rocksdb");
    options.put("execution.checkpointing.incremental", "true");
    return options;
  }
}
