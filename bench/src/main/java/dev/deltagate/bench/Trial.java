package dev.deltagate.bench;

import java.util.concurrent.TimeUnit;

/** One contender on one arena, from its snapshot on. */
final class Trial {
  static final String RATE = "changes/s";
  static final String BACKLOG_CPU = "backlog cpu s";
  static final String SNAPSHOT = "snapshot s";
  static final String STATE = "state MB";
  static final String IDLE = "idle % of a core";
  static final String THREADS = "threads";

  private static final int IDLE_SECONDS = 30;

  final Arena arena;
  final Entrant entrant;
  final Figures.Series figures;
  private final Feed feed;
  private final Contender contender;

  /** The sum of the rows that were delivered before the contender's latest start. */
  private long restoredSum;

  private long rowsAdded;

  /** From just before a commit until the result shows it, as {@code nanoTime} gives them. */
  record Delay(long startNanos, long reachedNanos) {
    double millis() {
      return (reachedNanos - startNanos) / 1e6;
    }
  }

  /** How long a backlog took, and what for. */
  private record Drain(double seconds, CpuProfile profile, int threads) {}

  Trial(Arena arena, Feed feed, Entrant entrant, Contender contender, Figures.Series figures) {
    this.arena = arena;
    this.feed = feed;
    this.entrant = entrant;
    this.contender = contender;
    this.figures = figures;
  }

  /** From the start of the process to the whole result. Then it must show one live transaction. */
  void snapshot() throws Exception {
    long answer = arena.answer();
    long start = System.nanoTime();
    contender.start();
    contender.expect(answer);
    note(SNAPSHOT, (contender.await().nanos() - start) / 1e9);
    note("snapshot cpu s", contender.cpuSeconds());
    arena.mark();
    feed.stage();
    feed.release();
    contender.expect(arena.answer());
    rowsAdded = contender.await().rowsAdded();
  }

  /** Stops the contender cleanly, and times a new process until it shows one more transaction. */
  void restore() throws Exception {
    contender.stop();
    restoredSum = arena.answer();
    arena.mark();
    long answer = arena.answer();
    long start = System.nanoTime();
    contender.start();
    contender.expect(answer - restoredSum);
    Contender.Reached reached = contender.await();
    rowsAdded = reached.rowsAdded();
    note("restore s", (reached.nanos() - start) / 1e9);
  }

  /** From the release of a whole backlog until the result shows the marker behind it. */
  CpuProfile backlog() throws Exception {
    Drain drain = drain();
    note(RATE, arena.workload.changes() / drain.seconds);
    note(BACKLOG_CPU, drain.profile.totalSeconds());
    note(THREADS, drain.threads);
    if (!(entrant instanceof Entrant.FlinkSql)) {
      drain.profile.report(figures);
    }
    // Time for a checkpoint that holds all of the backlog.
    Thread.sleep(2500);
    note(STATE, contender.stateMegabytes());
    return drain.profile;
  }

  /** A backlog that is not measured. */
  void warmUp() throws Exception {
    drain();
  }

  private Drain drain() throws Exception {
    ThreadTimes before;
    long start;
    feed.hold();
    try {
      arena.writeBacklog();
      feed.stage();
      contender.expect(arena.answer() - restoredSum);
      before = contender.threadTimes();
      start = System.nanoTime();
    } finally {
      feed.release();
    }
    Contender.Reached reached = contender.await();
    ThreadTimes after = contender.threadTimes();
    rowsAdded = reached.rowsAdded();
    return new Drain((reached.nanos() - start) / 1e9, after.since(before), after.count());
  }

  /** How many rows had been added to the result by the latest marker. */
  long rowsAdded() {
    return rowsAdded;
  }

  /** Commits the open transaction after a pause, and waits until the result has the sum. */
  Delay commit(long sum, int pauseMillis) throws Exception {
    contender.expect(sum - restoredSum);
    Thread.sleep(pauseMillis);
    long start = System.nanoTime();
    arena.execute("COMMIT");
    return new Delay(start, contender.await().nanos());
  }

  void note(String measure, double value) {
    figures.add(measure, value);
  }

  /** Lets the compiler settle, then measures for long enough to include an idle checkpoint. */
  void idle() throws InterruptedException {
    TimeUnit.SECONDS.sleep(IDLE_SECONDS);
    double cpu = contender.cpuSeconds();
    TimeUnit.SECONDS.sleep(IDLE_SECONDS);
    note(IDLE, (contender.cpuSeconds() - cpu) * 100 / IDLE_SECONDS);
  }

  /** Ends the contender early, so that it takes no CPU from what is measured next. */
  void dismiss() {
    contender.close();
  }
}
