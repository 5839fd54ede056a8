package dev.deltagate.api;

import dev.deltagate.config.ConnectorTypes;
import dev.deltagate.config.QueryDefinition;
import dev.deltagate.plan.QueryOptions;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.settings.Settings;
import dev.deltagate.sink.SinkSpec;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * One of a pipeline's queries.
 *
 * <p>Its handlers are called on one thread, in commit order: a batch's events first, then {@link
 * #onBatch}. A checkpoint waits for them. Delivery is <b>at least once</b>: after a crash, what
 * came after the last checkpoint comes again with the same ids. After {@link Run#stop}, or the end
 * of a bounded run, nothing comes again. A handler that throws stops the run.
 */
public final class LiveQuery {
  private final String name;
  private final String sql;
  private final List<QueryDefinition.Destination> sinks;
  private final Handlers handlers = new Handlers();
  private @Nullable List<String> key;
  private boolean skipInitial;
  private boolean skipsEdits;
  private boolean everyWrite;
  private QueryOptions options;
  private Duration progress = Duration.ZERO;

  LiveQuery(QueryDefinition definition) {
    this.name = definition.name();
    this.sql = definition.sql();
    this.sinks = new ArrayList<>(definition.destinations());
    this.key = definition.key();
    this.skipInitial = definition.skipInitial();
    this.skipsEdits = definition.skipsEdits();
    this.everyWrite = definition.everyWrite();
    this.options = definition.options();
  }

  /** The query's name. */
  public String name() {
    return name;
  }

  /** Names the columns that identify a row; none means a result of at most one row. */
  public LiveQuery key(String... columns) {
    key = List.of(columns);
    return this;
  }

  /** Leaves out the snapshot. */
  public LiveQuery skipInitial() {
    skipInitial = true;
    return this;
  }

  /**
   * Leaves out the rows that enter or leave because the query is edited, as {@code on-edit: skip}
   * does.
   */
  public LiveQuery skipEdits() {
    skipsEdits = true;
    return this;
  }

  /** Emits every write in order rather than net changes, as {@code mode: events} does. */
  public LiveQuery everyWrite() {
    everyWrite = true;
    return this;
  }

  /**
   * Leaves out and reports a row or group that cannot be computed, as {@code on-error: skip} does.
   */
  public LiveQuery skipErrors() {
    options =
        new QueryOptions(
            options.assumeImmutable(), options.serverCalls(), options.recursionLimit(), true);
    return this;
  }

  /** Vouches that these STABLE functions depend on their arguments alone. */
  public LiveQuery assumeImmutable(String... functions) {
    options =
        new QueryOptions(
            List.of(functions),
            options.serverCalls(),
            options.recursionLimit(),
            options.skipsErrors());
    return this;
  }

  /** Has the query refused if the source's server would have to compute a function for it. */
  public LiveQuery forbidServerCalls() {
    options =
        new QueryOptions(
            options.assumeImmutable(), false, options.recursionLimit(), options.skipsErrors());
    return this;
  }

  /** Sets the rows after which a recursion counts as endless, as {@code recursion-limit} does. */
  public LiveQuery recursionLimit(int rows) {
    if (rows < 1) {
      throw DeltagateException.invalid("the recursion limit is " + rows, "use 1 or more");
    }
    options =
        new QueryOptions(
            options.assumeImmutable(), options.serverCalls(), rows, options.skipsErrors());
    return this;
  }

  /** Adds a sink, with the keys that it has in a pipeline file. */
  public LiveQuery sink(Map<String, String> settings) {
    sinks.add(ConnectorTypes.sink(Settings.of(settings)));
    return this;
  }

  /** Handles each row that enters the result. */
  public LiveQuery onEnter(Consumer<RowEvent> handler) {
    return on(RowEvent.Type.ENTER, handler);
  }

  /** Handles each row that changes in the result. */
  public LiveQuery onUpdate(Consumer<RowEvent> handler) {
    return on(RowEvent.Type.UPDATE, handler);
  }

  /** Handles each row that leaves the result. */
  public LiveQuery onExit(Consumer<RowEvent> handler) {
    return on(RowEvent.Type.EXIT, handler);
  }

  /** Handles each batch, or each part of a large one. */
  public LiveQuery onBatch(Consumer<Batch> handler) {
    handlers.batches.add(handler);
    return this;
  }

  /** Hears that the result cannot be computed from the present data. */
  public LiveQuery onError(Consumer<QueryError> handler) {
    handlers.errors.add(handler);
    return this;
  }

  /** Hears, this often while nothing changes, the cursors up to which all has been handled. */
  public LiveQuery onProgress(Duration interval, Consumer<Map<String, String>> handler) {
    progress = interval;
    handlers.progress.add(handler);
    return this;
  }

  private LiveQuery on(RowEvent.Type type, Consumer<RowEvent> handler) {
    handlers.events.add(
        event -> {
          if (event.type() == type) {
            handler.accept(event);
          }
        });
    return this;
  }

  Handlers handlers() {
    return handlers;
  }

  /** Without a sink, handlers or a stream, the deltas go to standard output. */
  QueryDefinition definition(@Nullable SinkSpec attachedHandlers, boolean stream) {
    List<QueryDefinition.Destination> destinations = new ArrayList<>(sinks);
    if (attachedHandlers != null) {
      destinations.add(new QueryDefinition.Destination(attachedHandlers, progress));
    }
    if (stream) {
      destinations.add(new QueryDefinition.Destination(null, Duration.ZERO));
    }
    if (destinations.isEmpty()) {
      destinations.add(ConnectorTypes.sink(Settings.of(Map.of("type", "stdout"))));
    }
    return new QueryDefinition(
        name, sql, key, skipInitial, skipsEdits, everyWrite, options, destinations);
  }
}
