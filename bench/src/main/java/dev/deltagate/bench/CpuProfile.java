package dev.deltagate.bench;

import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.DoubleStream;

/**
 * Where a contender's CPU time went during a backlog.
 *
 * @param uses one for each thread
 * @param totalSeconds of the whole processes
 */
record CpuProfile(List<Use> uses, double totalSeconds) {
  static final String SERIAL_SHARE = "serial share of all cpu";

  private static final String OTHER = "other";
  private static final List<Integer> PROJECTED_CORES = List.of(2, 8, 32);

  /** Flink ends the name of a task's thread, and of its helpers, as in {@code (1/2)#0}. */
  private static final Pattern TASK = Pattern.compile("(.*) \\(\\d+/(\\d+)\\)#\\d+");

  private static final Pattern READER = Pattern.compile("Source Data Fetcher.*|debezium-.*");

  /** A sink that calls out has a thread of its own. */
  private static final Pattern DELIVERY =
      Pattern.compile("deltagate query .*|kafka-producer-network-thread.*");

  enum Role {
    /** A step that has one thread however many workers there are. */
    SERIAL,
    PARALLEL,
    /** No step of the job. */
    SUPPORT
  }

  record Use(String group, Role role, double seconds) {
    static Use ofJavaThread(String name, double seconds) {
      if (READER.matcher(name).matches()) {
        return new Use("source reader", Role.SERIAL, seconds);
      }
      if (DELIVERY.matcher(name).matches()) {
        return new Use("sink delivery", Role.SERIAL, seconds);
      }
      Matcher task = TASK.matcher(name);
      if (!task.matches()) {
        return new Use(OTHER, Role.SUPPORT, seconds);
      }
      Role role = task.group(2).equals("1") ? Role.SERIAL : Role.PARALLEL;
      return new Use("task " + shorten(task.group(1)), role, seconds);
    }

    /** Leaves out the queries and sinks, so that like tasks are one group in every run. */
    private static String shorten(String task) {
      return task.replaceAll(
              "^(Channel state writer|System Time Trigger for|OutputFlusher for) ", "")
          .replaceAll(",? (for q|-> \\(?Watch).*", "")
          .replaceAll("q\\d+ to .*", "sink");
    }
  }

  /** Adds each group's time, and the serial shares. */
  void report(Figures.Series figures) {
    Map<String, Double> groups = new TreeMap<>();
    uses.forEach(use -> groups.merge(use.group, use.seconds, Double::sum));
    groups.remove(OTHER);
    groups.forEach((group, seconds) -> figures.add("cpu s: " + group, seconds));
    figures.add(
        "cpu s: " + OTHER,
        totalSeconds - groups.values().stream().mapToDouble(Double::doubleValue).sum());
    double serial = seconds(Role.SERIAL).sum();
    figures.add(SERIAL_SHARE, serial / totalSeconds);
    figures.add(
        "serial share of task and reader cpu", serial / (serial + seconds(Role.PARALLEL).sum()));
  }

  /**
   * Adds the rates that Amdahl's law gives from the tasks' and readers' time. It has the serial
   * steps take turns. In fact they run side by side, so the busiest of them is the hard limit.
   */
  void project(Figures.Series figures, long changes) {
    double serial = seconds(Role.SERIAL).sum();
    double parallel = seconds(Role.PARALLEL).sum();
    for (int cores : PROJECTED_CORES) {
      figures.add(
          "projected changes/s on " + cores + " cores", changes / (serial + parallel / cores));
    }
    figures.add(
        "projected changes/s of the busiest serial thread",
        changes / seconds(Role.SERIAL).max().orElse(Double.NaN));
  }

  private DoubleStream seconds(Role role) {
    return uses.stream().filter(use -> use.role == role).mapToDouble(Use::seconds);
  }
}
