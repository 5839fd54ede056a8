package dev.deltagate.delivery;

import dev.deltagate.engine.state.Store;
import dev.deltagate.model.cursor.Cursors;
import dev.deltagate.model.delta.Deltas;
import dev.deltagate.savepoint.ResultSummary;
import dev.deltagate.savepoint.SinkSummary;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CancellationException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BiConsumer;
import java.util.function.BooleanSupplier;
import java.util.function.Function;
import java.util.function.Predicate;
import org.apache.flink.metrics.MetricGroup;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One worker's spools, and the moments at which the worker waits for their sinks. */
public final class Spools {
  private static final Logger LOG = LoggerFactory.getLogger(Spools.class);

  private static final Duration LAST_WRITE_TIME = Duration.ofSeconds(1);
  private static final Duration THREAD_END_TIME = Duration.ofSeconds(2);
  private static final long WARNING_DELAY_MILLIS = 2000;
  private static final long WARNING_INTERVAL_MILLIS = 60_000;
  private static final long LONGEST_POLL_MICROS = 20_000;

  /**
   * Why a checkpoint is taken. It waits a while for the sinks that keep up, so that their deltas
   * need not be stored, but it is correct however little it waits.
   */
  public enum Occasion {
    /** Other sinks' latency counts most. */
    ROUTINE(50),
    /** A sink that does not fit the state should refuse before a checkpoint replaces that state. */
    FIRST(1000),
    /** A bounded run ends only with a checkpoint whose spools are empty. */
    END(2000),
    /** The job is about to be cancelled. What is sent after this checkpoint would be sent again. */
    STOP(1000);

    private final long waitMillis;

    Occasion(long waitMillis) {
      this.waitMillis = waitMillis;
    }
  }

  private record Address(int query, int sink) {}

  private final Store store;
  private final Map<Address, Spool> spools = new LinkedHashMap<>();
  private boolean started;
  private boolean mayBeFull;

  /**
   * Restores the spools of a worker's sinks.
   *
   * @param storedQueries the worker's queries that the state holds
   * @param wakeWorker has the worker call {@link #exchange} soon, from any thread
   */
  public Spools(
      Store store,
      List<SpooledSink> sinks,
      Collection<String> storedQueries,
      Function<SpooledSink, MetricGroup> metrics,
      Runnable wakeWorker) {
    this.store = store;
    Map<String, List<String>> names = new HashMap<>();
    for (SpooledSink sink : sinks) {
      SpoolStore stored = new SpoolStore(store, sink.query().query());
      names.computeIfAbsent(stored.query(), query -> new ArrayList<>()).add(sink.name());
      spools.put(
          new Address(sink.queryIndex(), sink.sinkIndex()),
          new Spool(
              sink,
              stored.queue(sink.name()),
              stored.header(sink),
              metrics.apply(sink),
              wakeWorker));
    }
    storedQueries.forEach(
        query -> new SpoolStore(store, query).keepOnly(names.getOrDefault(query, List.of())));
  }

  /** Names each query, by its index, and how far a new start-after has emptied a spool of it. */
  public void forEachSkip(BiConsumer<Integer, Cursors> visitor) {
    spools.forEach((address, spool) -> visitor.accept(address.query, spool.skipped()));
  }

  /** Starts to deliver, unless that has begun. Until then, nothing waits for a sink. */
  public void start() {
    if (!started) {
      started = true;
      spools.values().forEach(spool -> spool.delivery().start());
    }
  }

  /** Takes a sink's deltas. Returns false if that sink has no spool. */
  public boolean add(int query, int sink, Deltas deltas) {
    Spool spool = spools.get(new Address(query, sink));
    if (spool != null) {
      spool.add(deltas);
      mayBeFull |= started && spool.isFull();
    }
    return spool != null;
  }

  /** Lets every sink go on. Throws if one has failed for good. */
  public void exchange() {
    spools.values().forEach(Spool::exchange);
  }

  public boolean mayBeFull() {
    return mayBeFull;
  }

  /**
   * Waits until no spool is full. A job that is stopping does not wait, so that its last checkpoint
   * can complete. Its spools then also take what was already on its way to them.
   */
  public void awaitRoom(BooleanSupplier stopping) {
    mayBeFull = false;
    await(Spool::isFull, WARNING_DELAY_MILLIS, stopping);
    while (!stopping.getAsBoolean() && spools.values().stream().anyMatch(Spool::isFull)) {
      spools.values().stream()
          .filter(Spool::isFull)
          .forEach(
              spool ->
                  LOG.warn(
                      "{}: its spool is full, so the whole pipeline waits",
                      spool.target().subject()));
      await(Spool::isFull, WARNING_INTERVAL_MILLIS, stopping);
    }
  }

  /** Called before each checkpoint's barrier. */
  public void beforeCheckpoint(Occasion occasion) {
    if (!started) {
      return;
    }
    exchange();
    spools.values().stream().filter(Spool::keepsUp).forEach(spool -> spool.halt(false));
    await(spool -> spool.keepsUp() && !spool.isEmpty(), occasion.waitMillis, () -> false);
    if (occasion == Occasion.STOP) {
      spools.values().forEach(spool -> spool.halt(true));
      long sinceMillis = System.currentTimeMillis() - LAST_WRITE_TIME.toMillis();
      await(spool -> spool.isWriting(sinceMillis), LAST_WRITE_TIME.toMillis(), () -> false);
    }
  }

  /** Keeps every sink going for as long as some spool passes the test. */
  private void await(Predicate<Spool> waitsFor, long timeoutMillis, BooleanSupplier giveUp) {
    long start = System.nanoTime();
    for (long pollMicros = 100; ; pollMicros = Math.min(2 * pollMicros, LONGEST_POLL_MICROS)) {
      exchange();
      if (spools.values().stream().noneMatch(waitsFor)
          || TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - start) >= timeoutMillis
          || giveUp.getAsBoolean()) {
        return;
      }
      LockSupport.parkNanos(TimeUnit.MICROSECONDS.toNanos(pollMicros));
      if (Thread.currentThread().isInterrupted()) {
        throw new CancellationException("the job was cancelled");
      }
    }
  }

  /** Puts everything in the store. Returns the results' summaries, with what their spools hold. */
  public List<ResultSummary> save(List<ResultSummary> results) {
    Map<String, List<SpoolHeader>> headers = new HashMap<>();
    for (Spool spool : spools.values()) {
      headers
          .computeIfAbsent(spool.target().query().query(), query -> new ArrayList<>())
          .add(spool.save());
    }
    headers.forEach((query, saved) -> new SpoolStore(store, query).save(saved));
    return results.stream()
        .map(result -> summarize(result, headers.getOrDefault(result.query(), List.of())))
        .toList();
  }

  private static ResultSummary summarize(ResultSummary result, List<SpoolHeader> headers) {
    Map<String, SinkSummary> sinks = new LinkedHashMap<>();
    result.sinks().forEach(sink -> sinks.put(sink.name(), sink));
    headers.forEach(header -> sinks.put(header.sink(), header.summary()));
    return result.withSinks(List.copyOf(sinks.values()));
  }

  /** Ends every sink's thread, and waits briefly for them, so that the next job starts alone. */
  public void close() {
    spools.values().forEach(spool -> spool.delivery().stop());
    // Flink cancels a task by interrupting it, which must not cut this wait short.
    boolean interrupted = Thread.interrupted();
    long deadline = System.nanoTime() + THREAD_END_TIME.toNanos();
    for (Spool spool : spools.values()) {
      try {
        spool.delivery().awaitEnd(deadline);
      } catch (InterruptedException e) {
        interrupted = true;
      }
    }
    if (interrupted) {
      Thread.currentThread().interrupt();
    }
  }
}
