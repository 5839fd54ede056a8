package dev.deltagate.bench;

import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;

/**
 * Rows that wait for the clock: what they cost while none is due, and how late one is delivered.
 */
final class Timers {
  static final Duration INTERVAL = Duration.ofMillis(100);

  private static final int PROBES = 100;

  private Timers() {}

  static Workload workload(int rows) {
    return Workload.of(
        "timers",
        List.of(new Table("timers", "id int, due timestamptz")),
        "INSERT INTO timers SELECT n, now() + interval '1 day' + n * interval '1 s' FROM generate_series(1, "
            + rows
            + ") n; INSERT INTO timers VALUES (0, now())",
        "",
        "INSERT INTO timers VALUES (-%1$d, now())",
        List.of("SELECT id FROM timers WHERE due <= now()"),
        0);
  }

  /** Lateness is counted from just before the write, so it is never understated. */
  static void measure(Trial trial) throws Exception {
    Arena arena = trial.arena;
    trial.idle();
    Random random = new Random(1);
    List<Double> late = new ArrayList<>();
    long sum = arena.answer();
    for (int id = 1; id <= PROBES; id++) {
      int wait = 100 + random.nextInt(200);
      sum += arena.sum("SELECT " + id);
      arena.execute("BEGIN");
      long written = System.nanoTime();
      arena.execute(
          "UPDATE timers SET due = clock_timestamp() + interval '%d ms' WHERE id = %d"
              .formatted(wait, id));
      late.add((trial.commit(sum, 0).reachedNanos() - written) / 1e6 - wait);
    }
    trial.note("late p50 ms", Figures.quantile(late, 0.5));
    trial.note("latest ms", Collections.max(late));
  }
}
