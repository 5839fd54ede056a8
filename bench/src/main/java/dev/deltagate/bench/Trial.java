package dev.deltagate.bench;

import dev.deltagate.client.postgres.Sql;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;

/** One contender on one arena, from its snapshot on. */
final class Trial implements AutoCloseable {
  static final Duration PATIENCE = Duration.ofMinutes(5);
  private static final int WARM_UP_PROBES = 300;
  private static final int PROBES = 300;
  private static final int PER_SECOND = 1000;

  private final Arena arena;
  private final Contender contender;
  private final Figures.Series figures;
  private long rowsAdded;

  /** From just before a commit until the result shows it, as {@code nanoTime} gives them. */
  record Delay(long startNanos, long reachedNanos) {
    double millis() {
      return (reachedNanos - startNanos) / 1e6;
    }
  }

  Trial(Arena arena, Contender contender, Figures.Series figures) {
    this.arena = arena;
    this.contender = contender;
    this.figures = figures;
  }

  /** From the start of the process to the whole result. Then it must show one live transaction. */
  void snapshot(long startNanos, long answer) throws Exception {
    contender.expect(answer);
    Contender.Reached reached = contender.await(PATIENCE);
    figures.add("snapshot s", (reached.nanos() - startNanos) / 1e9);
    figures.add("snapshot cpu s", contender.cpuSeconds());
    arena.mark();
    contender.expect(arena.answer());
    rowsAdded = contender.await(PATIENCE).rowsAdded();
  }

  /** The server's decoding processes are stopped while the backlog is written. */
  void backlog() throws Exception {
    List<String> senders = arena.senders();
    signal("-STOP", senders);
    double cpu;
    long start;
    try {
      arena.execute("SET synchronous_commit = off");
      arena.execute(arena.workload.backlog());
      arena.execute("RESET synchronous_commit");
      arena.mark();
      contender.expect(arena.answer());
      cpu = contender.cpuSeconds();
      start = System.nanoTime();
    } finally {
      signal("-CONT", senders);
    }
    Contender.Reached reached = contender.await(PATIENCE);
    figures.add("changes/s", arena.workload.changes() / ((reached.nanos() - start) / 1e9));
    figures.add("backlog cpu s", contender.cpuSeconds() - cpu);
    if (arena.workload.name().equals("bank")) {
      // Transfers keep the total, so only the marker's total is a real new one.
      figures.add("totals other than the final one", reached.rowsAdded() - rowsAdded - 1.0);
    }
    Thread.sleep(2500);
    figures.add("state MB", contender.stateMegabytes());
  }

  private static void signal(String signal, List<String> processes)
      throws IOException, InterruptedException {
    Arena.run(Stream.concat(Stream.of("kill", signal), processes.stream()).toList());
  }

  /** One transaction at a time, from just before its commit until the result shows it. */
  void latency() throws Exception {
    Random random = new Random(1);
    List<Double> millis = new ArrayList<>();
    long sum = arena.answer();
    for (int probe = 0; probe < WARM_UP_PROBES + PROBES; probe++) {
      int order = 1 + random.nextInt(100_000);
      String rows =
          arena.workload.union() + " WHERE i.id BETWEEN " + (order * 3 - 2) + " AND " + order * 3;
      arena.execute("BEGIN");
      sum -= arena.sum(rows);
      arena.execute("UPDATE orders SET total = total + 1 WHERE id = " + order);
      sum += arena.sum(rows);
      millis.add(commit(sum, 5 + random.nextInt(10)).millis());
    }
    figures.add(
        "latency p50 ms", Figures.quantile(millis.subList(WARM_UP_PROBES, millis.size()), 0.5));
  }

  /** Commit to commit, by the server's own timestamps, for a steady stream of new items. */
  void visibility() throws Exception {
    int first = 1_000_000;
    int warmUp = 15 * PER_SECOND;
    int total = warmUp + 20 * PER_SECOND;
    long start = System.nanoTime();
    for (int n = 0; n < total; n++) {
      LockSupport.parkNanos(start + n * 1_000_000_000L / PER_SECOND - System.nanoTime());
      arena.execute(
          "INSERT INTO order_items VALUES (%d, %d, 'new', 1)"
              .formatted(first + n, 1 + n * 7919 % 100_000));
    }
    figures.add("transactions/s", total / ((System.nanoTime() - start) / 1e9));
    long answer = arena.answer();
    for (Instant deadline = Instant.now().plus(PATIENCE);
        arena.sum("SELECT id, sku, quantity, status, total, name FROM result") != answer; ) {
      if (Instant.now().isAfter(deadline)) {
        throw new Contender.Failed("the table never equalled the result");
      }
    }
    List<Double> millis =
        Sql.texts(
                arena.connection,
                "SELECT 1000 * extract(epoch FROM pg_xact_commit_timestamp(r.xmin) - pg_xact_commit_timestamp(i.xmin)) FROM result r JOIN order_items i USING (id) WHERE id >= "
                    + (first + warmUp))
            .stream()
            .map(Double::valueOf)
            .toList();
    figures.add("visible p50 ms", Figures.quantile(millis, 0.5));
    figures.add("visible p99 ms", Figures.quantile(millis, 0.99));
  }

  /** Commits the open transaction after a pause, and waits until the result has the sum. */
  Delay commit(long sum, int pauseMillis) throws Exception {
    contender.expect(sum);
    Thread.sleep(pauseMillis);
    long start = System.nanoTime();
    arena.execute("COMMIT");
    return new Delay(start, contender.await(PATIENCE).nanos());
  }

  void note(String measure, double value) {
    figures.add(measure, value);
  }

  void idle() throws InterruptedException {
    Thread.sleep(10_000);
    double cpu = contender.cpuSeconds();
    Thread.sleep(10_000);
    figures.add("idle % of a core", (contender.cpuSeconds() - cpu) * 10);
  }

  @Override
  public void close() {
    contender.close();
  }
}
