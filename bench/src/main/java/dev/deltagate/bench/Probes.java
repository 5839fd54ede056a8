package dev.deltagate.bench;

import dev.deltagate.client.postgres.Sql;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.locks.LockSupport;

/** Measures how soon the shop join shows single transactions. */
record Probes(Shop shop) {
  static final String LATENCY = "latency p50 ms";
  static final String VISIBLE_P99 = "visible p99 ms";

  private static final int PER_SECOND = 1000;

  /** One transaction at a time, from just before its commit until the result shows it. */
  void latency(Trial trial, int warmUp, int probes) throws Exception {
    Arena arena = trial.arena;
    Random random = new Random(1);
    List<Double> millis = new ArrayList<>();
    long sum = arena.answer();
    for (int probe = 0; probe < warmUp + probes; probe++) {
      int order = 1 + random.nextInt(shop.orders());
      arena.execute("BEGIN");
      sum -= arena.sum(Shop.linesOf(order));
      arena.execute("UPDATE orders SET total = total + 1 WHERE id = " + order);
      sum += arena.sum(Shop.linesOf(order));
      millis.add(trial.commit(sum, 5 + random.nextInt(10)).millis());
    }
    trial.note(LATENCY, Figures.quantile(millis.subList(warmUp, millis.size()), 0.5));
  }

  /** Commit to commit, by the server's own timestamps, for a steady stream of new items. */
  void visibility(Trial trial) throws Exception {
    Arena arena = trial.arena;
    int first = 10 * shop.orders();
    int warmUp = 15 * PER_SECOND;
    int total = warmUp + 20 * PER_SECOND;
    long start = System.nanoTime();
    for (int n = 0; n < total; n++) {
      LockSupport.parkNanos(start + n * 1_000_000_000L / PER_SECOND - System.nanoTime());
      arena.execute(
          "INSERT INTO order_items VALUES (%d, %d, 'new', 1)"
              .formatted(first + n, 1 + n * 7919 % shop.orders()));
    }
    trial.note("transactions/s", total / ((System.nanoTime() - start) / 1e9));
    long answer = arena.answer();
    for (Instant deadline = Instant.now().plus(Contender.PATIENCE);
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
    trial.note("visible p50 ms", Figures.quantile(millis, 0.5));
    trial.note(VISIBLE_P99, Figures.quantile(millis, 0.99));
  }
}
