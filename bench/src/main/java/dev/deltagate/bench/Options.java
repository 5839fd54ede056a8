package dev.deltagate.bench;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import picocli.CommandLine.Option;

/** The options that shape the parts. */
final class Options {
  @Option(names = "--quick", description = "Only shop and latency.")
  boolean quick;

  @Option(names = "--runs", description = "Runs of each measure (default: 3).")
  int runs = 3;

  @Option(names = "--shop-runs", description = "Runs of the shop part (default: as --runs).")
  private int shopRuns;

  @Option(names = "--alone", description = "Leave Flink SQL out.")
  boolean alone;

  @Option(
      names = "--size",
      description = "Multiplies the rows and the backlog of the parts that have one (default: 1).")
  double size = 1;

  @Option(
      names = "--variants",
      split = ",",
      description =
          "Flink SQL's settings to try, in place of those that do best in each part. Each is default, or any of heap, reordered, mini-batch and multi-join with + between them.")
  private List<String> variants = new ArrayList<>();

  int shopRuns() {
    return shopRuns > 0 ? shopRuns : runs;
  }

  /** The variants of Flink SQL to try in a part whose own choice is {@code usual}. */
  List<Variant> variants(String... usual) {
    return alone
        ? List.of()
        : (variants.isEmpty() ? Arrays.stream(usual) : variants.stream())
            .map(Variant::named)
            .toList();
  }
}
