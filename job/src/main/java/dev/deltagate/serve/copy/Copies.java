package dev.deltagate.serve.copy;

import static java.util.Objects.requireNonNull;

import dev.deltagate.engine.result.CopyFeed;
import dev.deltagate.model.cursor.Cursors;
import dev.deltagate.model.delta.ResultSchema;
import dev.deltagate.serve.spec.ServeSettings;
import dev.deltagate.serve.spec.ServeSpec;
import dev.deltagate.serve.spec.ServedQuery;
import java.io.Closeable;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.locks.ReentrantLock;
import org.apache.flink.util.concurrent.ExecutorThreadFactory;
import org.jspecify.annotations.Nullable;

/**
 * The copies of all served queries while a job runs. The workers of the results interleave their
 * batches, so each worker's queries have a snapshot of their own, taken when its batches are whole.
 */
public final class Copies implements Closeable {
  /** Past this many topics in one step, every reader is woken instead. */
  private static final int MOST_TOPICS = 20_000;

  private static final int KEYS_TRIMMED_IN_A_STEP = 20_000;

  /** What readers see of one worker's queries. */
  private record Published(
      OrderedStore.Reader reader, CopyFeed.@Nullable Reached reached, Map<Integer, Head> heads) {}

  private record IndexRequest(int query, long generation, List<Integer> columns) {}

  private final class Worker {
    final List<ResultCopy> copies = new ArrayList<>();
    final Set<ResultCopy> changed = new HashSet<>();
    final Set<Topic> touched = new HashSet<>();
    boolean inBatch;
    volatile Published published = new Published(store.snapshot(), null, Map.of());

    void touch(Topic topic) {
      touched.add(touched.size() < MOST_TOPICS ? topic : Topic.EVERYTHING);
    }

    void publish(CopyFeed.@Nullable Reached reached) {
      Published last = published;
      Map<Integer, Head> heads = changed.isEmpty() ? last.heads : new HashMap<>(last.heads);
      changed.forEach(copy -> heads.put(copy.query().index(), copy.head()));
      published = new Published(changed.isEmpty() ? last.reader : store.snapshot(), reached, heads);
      if (!changed.isEmpty()) {
        last.reader.release();
      }
      subscriptions.publish(touched);
      changed.clear();
      touched.clear();
    }

    /** Shows a trim or a new index. Inside a batch that waits for the batch's end. */
    void republish() {
      if (!inBatch) {
        publish(published.reached);
      }
    }
  }

  private final ServeSettings settings;
  private final OrderedStore store;
  private final Subscriptions subscriptions;
  private final @Nullable ServedMark mark;

  private final Map<Integer, ResultCopy> byQuery = new HashMap<>();
  private final Map<Integer, Worker> workers = new HashMap<>();
  private final Map<Long, ResultSchema> schemas = new ConcurrentHashMap<>();
  private final Set<IndexRequest> requested = ConcurrentHashMap.newKeySet();
  private final ReentrantLock lock = new ReentrantLock(/* fair= */ true);
  private final ExecutorService indexer =
      Executors.newSingleThreadExecutor(new ExecutorThreadFactory("deltagate-serve-index"));
  private final long openedNanos = System.nanoTime();
  private volatile boolean closed;
  private volatile @Nullable RuntimeException indexerFailure;

  public Copies(ServeSpec spec, OrderedStore store, Subscriptions subscriptions)
      throws IOException {
    this.settings = spec.settings();
    this.store = store;
    this.subscriptions = subscriptions;
    dropAllBut(spec.queries().stream().map(query -> CopyKeys.of(query.name())).toList());
    for (ServedQuery query : spec.queries()) {
      ResultCopy copy = new ResultCopy(query, store);
      byQuery.put(query.index(), copy);
      Worker worker = workers.computeIfAbsent(query.worker(), unused -> new Worker());
      worker.copies.add(copy);
      worker.changed.add(copy);
    }
    workers.values().forEach(Worker::republish);
    String markFile = spec.markFile();

    this.mark = markFile == null ? null : new ServedMark(markFile);
  }

  private void dropAllBut(List<CopyKeys> served) {
    List<CopyKeys> stored = new ArrayList<>();
    var unused =
        store
            .latest()
            .scan(
                CopyKeys.heads(),
                CopyKeys.NOTHING,
                (key, head) -> stored.add(new CopyKeys(ByteBuffer.wrap(key).getLong())));
    stored.removeAll(served);
    for (CopyKeys keys : stored) {
      store.deleteAll(keys.all());
      store.deleteAll(keys.head());
    }
  }

  public void accept(CopyFeed feed) throws IOException {
    Worker worker = requireNonNull(workers.get(feed.worker()));
    CopyFeed.Reached reached = feed.reached();
    long now = System.currentTimeMillis();
    lock.lock();
    try {
      for (CopyFeed.Item item : feed.items()) {
        ResultCopy copy = requireNonNull(byQuery.get(item.query()));
        copy.apply(item.role(), item.delta(), now, worker::touch);
        worker.changed.add(copy);
      }
      worker.inBatch = reached == null;
      if (reached != null) {
        if (mark != null && !worker.touched.isEmpty()) {
          mark.raise(reached.cursors());
        }

        worker.touch(new Topic.Ticks(feed.worker()));
        worker.publish(reached);
      }
    } finally {
      lock.unlock();
    }
  }

  /** Trims the logs. The writer calls it several times a second. */
  public void trim(long nowMillis) {
    RuntimeException failure = indexerFailure;
    if (failure != null) {
      throw failure;
    }
    CopyLog.Limits limits =
        new CopyLog.Limits(
            oldestKeptMillis(nowMillis),
            nowMillis - 2 * settings.longestRest().toMillis(),
            settings.keepBytes());
    locked(
        () -> {
          for (Worker worker : workers.values()) {
            if (!worker.inBatch) {
              worker.copies.stream()
                  .filter(copy -> copy.trim(limits, KEYS_TRIMMED_IN_A_STEP))
                  .forEach(worker.changed::add);
              worker.republish();
            }
          }
        });
  }

  long oldestKeptMillis(long nowMillis) {
    return nowMillis - settings.keep().toMillis();
  }

  /** Stores what a checkpoint needs. No batch is open then. */
  public void save() {
    locked(() -> byQuery.values().forEach(ResultCopy::save));
  }

  /** The copy as it is now. The caller closes it. */
  public CopyView view(ServedQuery query) {
    Worker worker = requireNonNull(workers.get(query.worker()));
    while (true) {
      Published published = worker.published;
      if (closed) {
        throw new StoreClosedException();
      } else if (published.reader.retain()) {
        return new CopyView(
            this,
            query,
            published.reader,
            requireNonNull(published.heads.get(query.index())),
            published.reached);
      }
    }
  }

  /** The cursors of the last batch that an earlier job showed, if this one can know. */
  public Optional<Cursors> shownBefore() {
    return Optional.ofNullable(mark).map(ServedMark::found);
  }

  public long openedNanos() {
    return openedNanos;
  }

  /** How many events a query has had since the job started. */
  public long events(ServedQuery query) {
    return copy(query).events();
  }

  ResultCopy copy(ServedQuery query) {
    return requireNonNull(byQuery.get(query.index()));
  }

  Map<Long, ResultSchema> schemas() {
    return schemas;
  }

  /** Has an index built in the background. Every reader is woken once it is complete. */
  void requestIndex(ServedQuery query, long generation, List<Integer> columns) {
    IndexRequest request = new IndexRequest(query.index(), generation, columns);
    if (!requested.add(request)) {
      return;
    }
    try {
      indexer.execute(
          () -> {
            try {
              buildIndex(query, generation, columns);
            } catch (StoreClosedException e) {
              // The next job's readers ask again.
            } catch (RuntimeException e) {
              indexerFailure = e;
            }
            requested.remove(request);
          });
    } catch (RejectedExecutionException e) {
      throw new StoreClosedException();
    }
  }

  private void buildIndex(ServedQuery query, long generation, List<Integer> columns) {
    ResultCopy copy = copy(query);
    Worker worker = requireNonNull(workers.get(query.worker()));
    locked(() -> copy.requestIndex(generation, columns));
    for (boolean more = true; more; ) {
      lock.lock();
      try {
        more = copy.isFillingIndex();
        if (more && copy.fillIndexSlice()) {
          worker.changed.add(copy);
          worker.touch(Topic.EVERYTHING);
          worker.republish();
        }
      } finally {
        lock.unlock();
      }
    }
  }

  private void locked(Runnable work) {
    lock.lock();
    try {
      work.run();
    } finally {
      lock.unlock();
    }
  }

  @Override
  public void close() throws IOException {
    closed = true;
    indexer.shutdownNow();
    store.close();
    if (mark != null) {
      mark.close();
    }
  }
}
