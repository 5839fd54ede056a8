package dev.deltagate.engine;

import dev.deltagate.engine.dataflow.CompiledQuery;
import dev.deltagate.engine.dataflow.Dataflow;
import dev.deltagate.engine.exchange.Page;
import dev.deltagate.engine.exchange.PageMerger;
import dev.deltagate.engine.exchange.PageSender;
import dev.deltagate.engine.exchange.WaitingPages;
import dev.deltagate.engine.operator.LevelWorker;
import dev.deltagate.engine.result.CopyFeed;
import dev.deltagate.engine.result.ResultWorker;
import dev.deltagate.engine.sequence.RunWindow;
import dev.deltagate.engine.sequence.Sequencer;
import dev.deltagate.engine.state.MemoryBackend;
import dev.deltagate.engine.state.Store;
import dev.deltagate.model.catalog.FunctionServer;
import dev.deltagate.model.change.ChangeBatch;
import dev.deltagate.model.delta.Delta;
import dev.deltagate.model.delta.Deltas;
import dev.deltagate.savepoint.Manifest;
import dev.deltagate.savepoint.ResultSummary;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;

/**
 * The whole engine without Flink: the real workers over heap backends, with pages delivered in a
 * seeded order, and checkpoints from which a new machine can be started.
 */
public final class InMemoryEngine {
  /** Each level's state is merged over its workers, so it can be restored at any parallelism. */
  @SuppressWarnings("ArrayRecordComponent") // Neither compared nor changed.
  public record Checkpoint(
      byte[] manifest,
      Map<String, MemoryBackend> state,
      List<ResultSummary> results,
      Map<String, ServedModel.Copy> served) {
    public static Checkpoint empty() {
      return new Checkpoint(Manifest.empty("test").encode(), Map.of(), List.of(), Map.of());
    }

    public long entries() {
      return state.values().stream().mapToLong(MemoryBackend::size).sum();
    }
  }

  /** Receives what a sink would. */
  public interface Listener {
    void accept(CompiledQuery query, CompiledQuery.QuerySink querySink, Delta delta);
  }

  private record Worker(
      int level,
      Store store,
      MemoryBackend backend,
      PageMerger inbox,
      Runnable afterPage,
      Runnable beforeBarrier) {}

  private record Wire(int level, int sender, int worker) {}

  static final FunctionServer NO_SERVER =
      (expression, arguments, rows) -> {
        throw new AssertionError("no server was given to compute " + expression);
      };

  private final Dataflow dataflow;
  private final RunWindow window;
  private final Random random;
  private final Sequencer sequencer;
  private final List<List<Worker>> levels = new ArrayList<>();
  private final List<ResultWorker> results = new ArrayList<>();
  private final Map<Wire, ArrayDeque<Page>> wires = new LinkedHashMap<>();
  private final PageSender head;
  private final FunctionServer server;
  private final ServedModel served;

  /** Serving is off in some jobs, which depends on no random choice. */
  private final boolean serving;

  private long checkpoints;

  public InMemoryEngine(
      Dataflow dataflow, RunWindow window, Checkpoint from, Random random, Listener listener) {
    this(dataflow, window, from, random, listener, NO_SERVER);
  }

  public InMemoryEngine(
      Dataflow dataflow,
      RunWindow window,
      Checkpoint from,
      Random random,
      Listener listener,
      FunctionServer server) {
    this.server = server;
    this.dataflow = dataflow;
    this.window = window;
    this.random = random;
    this.served = new ServedModel(dataflow, from.served);
    this.serving = from.entries() % 4 != 3;
    this.head = new PageSender(dataflow, 0, 0, this::post);
    for (int level = 0; level <= dataflow.resultLevel(); level++) {
      levels.add(new ArrayList<>());
      for (int worker = 0; worker < dataflow.workers(level); worker++) {
        levels.get(level).add(worker(level, worker, from, listener));
      }
    }
    this.sequencer =
        new Sequencer(
            dataflow, window, levels.get(0).get(0).store, head, Manifest.decode(from.manifest));
    pump();
  }

  private Worker worker(int level, int worker, Checkpoint from, Listener listener) {
    int workers = dataflow.workers(level);
    MemoryBackend backend =
        new MemoryBackend()
            .addAll(from.state.getOrDefault(name(level), new MemoryBackend()), worker, workers);
    Store store =
        new Store(backend, random.nextInt(3) == 1 ? 20_000 : 1 << 30, backend.size() == 0);
    if (level == 0) {
      return new Worker(level, store, backend, null, () -> {}, head::sendAll);
    }
    WaitingPages waitingPages =
        new WaitingPages(Path.of(System.getProperty("java.io.tmpdir")), Long.MAX_VALUE);
    if (level == dataflow.resultLevel()) {
      ResultWorker owned =
          new ResultWorker(
              dataflow,
              window.resend(),
              worker,
              store,
              from.results.stream().map(ResultSummary::query).toList(),
              new ResultWorker.Transport() {
                @Override
                public void send(int index, int querySink, Deltas deltas) {
                  CompiledQuery query = dataflow.queries().get(index);
                  deltas
                      .items()
                      .forEach(
                          delta -> listener.accept(query, query.sinks().get(querySink), delta));
                }

                @Override
                public void send(CopyFeed feed) {
                  served.accept(feed);
                }

                @Override
                public boolean serves(int query) {
                  return serving;
                }
              });
      results.add(owned);
      return new Worker(
          level,
          store,
          backend,
          new PageMerger(dataflow, level, waitingPages, owned),
          owned::send,
          owned::checkSinks);
    }
    PageSender pages = new PageSender(dataflow, level, worker, this::post);
    LevelWorker nodes = new LevelWorker(dataflow, level, worker, store, pages, source -> server);
    return new Worker(
        level,
        store,
        backend,
        new PageMerger(dataflow, level, waitingPages, nodes),
        pages::sendProgress,
        () -> {
          nodes.flush();
          pages.sendAll();
        });
  }

  private String name(int level) {
    return level == dataflow.resultLevel() ? "results" : "level " + level;
  }

  private void post(int level, Page page) {
    wires
        .computeIfAbsent(
            new Wire(level, page.sender(), page.worker()), unused -> new ArrayDeque<>())
        .add(page);
  }

  /** Takes a batch, and lets a random part of the pages in flight arrive. */
  public void accept(ChangeBatch batch) {
    sequencer.accept(ChangeBatch.CODEC.decode(ChangeBatch.CODEC.encode(batch)));
    pump();
    deliver(random.nextInt(12));
  }

  private void pump() {
    while (sequencer.advance()) {
      if (random.nextInt(4) == 0) {
        head.sendProgress();
      }
    }
    head.sendProgress();
  }

  /** Lets every page arrive. */
  public void drain() {
    deliver(Integer.MAX_VALUE);
  }

  private void deliver(int most) {
    for (int i = 0; i < most && !wires.isEmpty(); i++) {
      Wire wire =
          wires.keySet().stream().skip(random.nextInt(wires.size())).findFirst().orElseThrow();
      Page page = wires.get(wire).remove();
      wires.computeIfPresent(wire, (unused, pages) -> pages.isEmpty() ? null : pages);
      Worker worker = levels.get(wire.level).get(wire.worker);
      worker.inbox.accept(page);
      worker.afterPage.run();
    }
  }

  /** Takes a checkpoint. It counts only after {@link #complete}. */
  public Checkpoint checkpoint() {
    for (List<Worker> level : levels) {
      level.forEach(worker -> worker.beforeBarrier.run());
      drain();
    }
    byte[] manifest = sequencer.checkpoint(++checkpoints).encode();
    List<ResultSummary> summaries =
        results.stream().flatMap(owned -> owned.save().stream()).toList();
    Map<String, MemoryBackend> state = new HashMap<>();

    for (Worker worker : levels.stream().flatMap(List::stream).toList()) {
      if (worker.inbox != null) {
        worker.inbox.requireDrained();
      }
      worker.store.flush();
      state
          .computeIfAbsent(name(worker.level), unused -> new MemoryBackend())
          .addAll(worker.backend, 0, 1);
    }
    return new Checkpoint(manifest, state, summaries, serving ? served.save() : Map.of());
  }

  public void complete() {
    sequencer.checkpointCompleted(checkpoints);
    pump();
  }

  /** As {@link #complete}, but applies only so many pieces of what that lets through. */
  public void completeAndAdvance(int pieces) {
    sequencer.checkpointCompleted(checkpoints);
    for (int i = 0; i < pieces && sequencer.advance(); i++) {
      head.sendProgress();
    }
  }

  /** Checkpoints, and delivers everything that this lets through. */
  public Checkpoint settle() {
    checkpoint();
    complete();
    return checkpoint();
  }

  /** Lets a snapshot through without copying the state. */
  public void release() {
    sequencer.checkpoint(++checkpoints);
    complete();
    drain();
  }

  /** Choices that give every worker a large cache. */
  public static Random roomy() {
    return new Random() {
      @Override
      public int nextInt(int bound) {
        return 0;
      }
    };
  }

  public boolean isFinished() {
    return sequencer.isFinished();
  }

  /** How many cells all workers have asked their stores for. */
  public long reads() {
    return levels.stream().flatMap(List::stream).mapToLong(worker -> worker.store.reads()).sum();
  }
}
