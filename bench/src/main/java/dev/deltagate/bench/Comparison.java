package dev.deltagate.bench;

import static java.util.Objects.requireNonNull;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.ToDoubleFunction;
import java.util.stream.Collectors;

/** Deltagate's figures for a scenario, and those of Flink SQL's variants on each state backend. */
record Comparison(Figures.Series ours, Backend rocksDb, Backend heap) {
  private static final double LONGEST_REPEATED_SECONDS = 60;

  /** The variants that ran on one backend. A figure is not a number if no run counted. */
  record Backend(List<Figures.Series> variants) {
    /** A measure of the variant that drained the backlog fastest. */
    double ofFastest(String measure) {
      return fastest().map(variant -> variant.median(measure)).orElse(Double.NaN);
    }

    /** The lowest that any variant has. */
    double least(String measure) {
      return variants.stream()
          .mapToDouble(variant -> variant.median(measure))
          .filter(Double::isFinite)
          .min()
          .orElse(Double.NaN);
    }

    private Optional<Figures.Series> fastest() {
      ToDoubleFunction<Figures.Series> rate = variant -> variant.median(Trial.RATE);
      return variants.stream()
          .filter(variant -> rate.applyAsDouble(variant) > 0)
          .max(Comparator.comparingDouble(rate));
    }
  }

  /** Tries each variant once, then repeats each backend's fastest unless it takes minutes. */
  static Comparison run(Trials trials, Scenario scenario, List<Variant> variants, int runs)
      throws Exception {
    Figures.Series ours = trials.repeat(runs, scenario, new Entrant.Deltagate());
    Map<Boolean, List<Variant>> onHeap =
        variants.stream()
            .map(variant -> variant.on(scenario.workload()))
            .distinct()
            .collect(Collectors.partitioningBy(variant -> variant.has(Variant.Setting.HEAP)));
    return new Comparison(
        ours,
        backend(trials, scenario, requireNonNull(onHeap.get(false)), runs),
        backend(trials, scenario, requireNonNull(onHeap.get(true)), runs));
  }

  private static Backend backend(Trials trials, Scenario scenario, List<Variant> variants, int runs)
      throws Exception {
    List<Figures.Series> tried = new ArrayList<>();
    for (Variant variant : variants) {
      tried.add(trials.run(scenario, new Entrant.FlinkSql(variant)));
    }
    Backend backend = new Backend(tried);
    if (scenario.workload().changes() / backend.ofFastest(Trial.RATE) < LONGEST_REPEATED_SECONDS) {
      Variant fastest = variants.get(tried.indexOf(backend.fastest().orElseThrow()));
      trials.repeat(runs - 1, scenario, new Entrant.FlinkSql(fastest));
    }
    return backend;
  }

  /** Our backlog rate over that of the backend's fastest variant. */
  double drainOver(Backend backend) {
    return ours.median(Trial.RATE) / backend.ofFastest(Trial.RATE);
  }
}
