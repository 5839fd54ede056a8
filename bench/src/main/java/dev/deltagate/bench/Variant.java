package dev.deltagate.bench;

import dev.deltagate.problem.DeltagateException;
import dev.deltagate.problem.Spelling;
import java.io.Serializable;
import java.util.Arrays;
import java.util.EnumSet;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.stream.Collectors;

/** A way to run Flink SQL, named as in {@code heap+mini-batch}. The default is on RocksDB. */
record Variant(Set<Setting> settings) implements Serializable {
  static final Variant DEFAULT = new Variant(Set.of());

  private static final String DEFAULT_NAME = "default";

  enum Setting {
    /** The {@code hashmap} state backend. */
    HEAP,
    /** The workload's other join order. */
    REORDERED,
    MINI_BATCH,
    MULTI_JOIN,
    LOW_LATENCY;

    String label() {
      return name().toLowerCase(Locale.ROOT).replace('_', '-');
    }
  }

  static Variant named(String name) {
    return name.equals(DEFAULT_NAME)
        ? DEFAULT
        : new Variant(
            Arrays.stream(name.split("\\+", -1)).map(Variant::setting).collect(Collectors.toSet()));
  }

  private static Setting setting(String label) {
    List<String> labels = Arrays.stream(Setting.values()).map(Setting::label).toList();
    if (!labels.contains(label)) {
      throw DeltagateException.invalid(
          "there is no variant \"" + label + "\"", Spelling.suggest(label, labels));
    }
    return Setting.values()[labels.indexOf(label)];
  }

  boolean has(Setting setting) {
    return settings.contains(setting);
  }

  /** Without the settings that would make no difference to the workload. */
  Variant on(Workload workload) {
    Set<Setting> kept = EnumSet.noneOf(Setting.class);
    kept.addAll(settings);
    if (workload.tables().size() == 1) {
      kept.remove(Setting.MULTI_JOIN);
    }
    if (workload.flinkSql().size() == 1) {
      kept.remove(Setting.REORDERED);
    }
    return new Variant(kept);
  }

  String label() {
    return settings.isEmpty()
        ? DEFAULT_NAME
        : settings.stream().sorted().map(Setting::label).collect(Collectors.joining("+"));
  }
}
