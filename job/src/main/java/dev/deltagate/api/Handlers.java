package dev.deltagate.api;

import static java.util.Objects.requireNonNull;

import dev.deltagate.model.delta.Delta;
import dev.deltagate.model.delta.Deltas;
import dev.deltagate.model.delta.Position;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.problem.Problem;
import dev.deltagate.sink.ReplayFilter;
import dev.deltagate.sink.Retries;
import dev.deltagate.sink.Sender;
import dev.deltagate.sink.SendingSink;
import dev.deltagate.sink.SinkQuery;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** One query's handlers, and the sink that calls them. */
final class Handlers {
  /** Handlers stay in this JVM, so they need not be serializable; the job holds only their name. */
  private static final Map<String, Handlers> ATTACHED = new ConcurrentHashMap<>();

  final List<Consumer<RowEvent>> events = new CopyOnWriteArrayList<>();
  final List<Consumer<Batch>> batches = new CopyOnWriteArrayList<>();
  final List<Consumer<QueryError>> errors = new CopyOnWriteArrayList<>();
  final List<Consumer<Map<String, String>>> progress = new CopyOnWriteArrayList<>();

  /** One run's use of the handlers. It remembers its position, so a restarted task skips ahead. */
  private @Nullable Position delivered;

  boolean isEmpty() {
    return events.isEmpty() && batches.isEmpty() && errors.isEmpty() && progress.isEmpty();
  }

  /** Makes a copy of the handlers reachable from a job, until {@link Attached#detach}. */
  Attached attach() {
    Handlers copy = new Handlers();
    copy.events.addAll(events);
    copy.batches.addAll(batches);
    copy.errors.addAll(errors);
    copy.progress.addAll(progress);
    Attached sink = new Attached(UUID.randomUUID().toString());
    ATTACHED.put(sink.name, copy);
    return sink;
  }

  private void call(SinkQuery sinkQuery, Delta delta) {
    if (delta instanceof Delta.Part part) {
      Batch batch = new Batch(sinkQuery, part);
      if (!events.isEmpty()) {
        batch.events().forEach(event -> events.forEach(handler -> handler.accept(event)));
      }
      batches.forEach(handler -> handler.accept(batch));
    } else if (delta instanceof Delta.Failure failure) {
      errors.forEach(handler -> handler.accept(QueryError.of(sinkQuery, failure)));
    } else {
      progress.forEach(handler -> handler.accept(delta.stamp().position().cursors().spelled()));
    }
  }

  record Attached(String name) implements SendingSink {
    void detach() {
      ATTACHED.remove(name);
    }

    @Override
    public String identity() {
      return "handlers";
    }

    @Override
    public List<Problem> check(SinkQuery sinkQuery) {
      return List.of();
    }

    @Override
    public boolean storesPosition() {
      return false;
    }

    @Override
    public boolean callsOut() {
      return false;
    }

    @Override
    public Sender open(SinkQuery sinkQuery, String state, Retries retries) {
      Handlers handlers = requireNonNull(ATTACHED.get(name));
      return new Caller(
          sinkQuery,
          handlers,
          new ReplayFilter(sinkQuery, identity(), Optional.ofNullable(handlers.delivered)));
    }
  }

  private record Caller(SinkQuery sinkQuery, Handlers handlers, ReplayFilter filter)
      implements Sender {
    @Override
    public void write(Deltas deltas) {
      for (Delta delta : deltas.items()) {
        if (filter.admit(delta)) {
          call(delta);
          handlers.delivered = filter.position().orElse(null);
        }
      }
    }

    private void call(Delta delta) {
      try {
        handlers.call(sinkQuery, delta);
      } catch (RuntimeException | AssertionError e) {
        if (Thread.currentThread().isInterrupted()) {
          throw e;
        }
        DeltagateException failure =
            DeltagateException.failed(
                "a handler of query " + sinkQuery.query() + " threw " + e,
                "the next run delivers the batch again");
        failure.initCause(e);
        throw failure;
      }
    }
  }
}
