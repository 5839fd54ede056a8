package dev.deltagate.api;

import dev.deltagate.model.catalog.Column;
import dev.deltagate.model.catalog.Table;
import dev.deltagate.model.catalog.TableName;
import dev.deltagate.model.change.CapturedTable;
import dev.deltagate.model.change.Change;
import dev.deltagate.model.cursor.Transaction;
import dev.deltagate.model.value.SqlType;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.sql.SqlCompiler;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.flink.util.FileUtils;
import org.jspecify.annotations.Nullable;

/**
 * Runs a query on an embedded Flink with no database, for your own tests. The tables start empty.
 *
 * <pre>{@code
 * try (QueryTester open = QueryTester.of("SELECT id FROM orders WHERE status = 'open'")) {
 *   open.table("orders", "id int primary key", "status text");
 *   List<RowEvent> events = open.commit(writes -> writes.insert("orders", "1", "open"));
 * }
 * }</pre>
 */
public final class QueryTester implements AutoCloseable {
  private static final Pattern COLUMN =
      Pattern.compile("(?i)\\s*(\\S+)\\s+(.+?)(\\s+primary\\s+key)?\\s*");

  private final Pipeline pipeline =
      Pipeline.named("test").parallelism(1).checkpointInterval(Duration.ofHours(1));
  private final LiveQuery query;
  private final List<Table> tables = new ArrayList<>();
  private final List<RowEvent> events = Collections.synchronizedList(new ArrayList<>());
  private volatile @Nullable QueryError error;
  private @Nullable Started started;
  private long cursor = 1;

  /** Null while the clock is the machine's. */
  private @Nullable Instant clock;

  private record Started(ScriptedSource source, Path state, Run run, List<RowEvent> snapshot) {}

  private QueryTester(String sql) {
    query = pipeline.query("query", sql).onError(reported -> error = reported);
    query.onBatch(
        batch -> {
          error = null;
          events.addAll(batch.events());
        });
  }

  /** A tester of this query. */
  public static QueryTester of(String sql) {
    return new QueryTester(sql);
  }

  /** The query, to give it a key or handlers before the first commit. */
  public LiveQuery query() {
    return query;
  }

  /**
   * Declares a table before the first commit. Each column is {@code name type}, followed by {@code
   * primary key} if it is part of that. Names are exact, and values are not rounded to a modifier.
   */
  public QueryTester table(String name, String... definitions) {
    List<Column> columns = new ArrayList<>();
    List<String> key = new ArrayList<>();
    for (String definition : definitions) {
      Matcher parts = COLUMN.matcher(definition);
      if (!parts.matches()) {
        throw DeltagateException.invalid(
            "\"" + definition + "\" is not a column",
            "write it as \"id int primary key\" or \"name text\"");
      }
      SqlCompiler types =
          new SqlCompiler(Map.of(ScriptedSource.NAME, new ScriptedSource("", List.of())));
      SqlType type =
          types
              .compile("SELECT CAST(NULL AS " + parts.group(2) + ")", null)
              .schema()
              .types()
              .get(0);
      columns.add(Column.of(parts.group(1), columns.size(), type, parts.group(3) == null));
      if (parts.group(3) != null) {
        key.add(parts.group(1));
      }
    }
    tables.add(new Table(new TableName(ScriptedSource.NAME, "public", name), columns, key, key));
    return this;
  }

  /** The events of the snapshot, which an aggregate over empty tables has. */
  public List<RowEvent> snapshot() {
    return start().snapshot;
  }

  /** Commits a transaction, and returns the events of its batch. */
  public List<RowEvent> commit(Consumer<TestWrites> transaction) {
    Started running = start();
    TestWrites writes = new TestWrites(tables);
    transaction.accept(writes);
    cursor++;
    writes.changes().add(new Change.Commit(cursor, new Transaction(cursor, 0, clockMicros())));
    return deliver(running.source, running.run, writes.changes());
  }

  /**
   * Sets the clock, and returns the events of the batch that this causes. From then on it stands
   * still until it is set again. Before the first commit or snapshot it may be set to any time
   * after 1970; later it only moves on.
   */
  public List<RowEvent> moveClock(Instant time) {
    if (!time.isAfter(Instant.EPOCH)
        || (started != null && time.isBefore(Objects.requireNonNullElseGet(clock, Instant::now)))) {
      throw DeltagateException.invalid(
          "the clock cannot go back to " + time, "set an early time before the first commit");
    }
    clock = time;
    return started == null
        ? List.of()
        : deliver(
            started.source, started.run, List.of(new Change.Heartbeat(++cursor, clockMicros())));
  }

  private long clockMicros() {
    Instant time = Objects.requireNonNullElseGet(clock, Instant::now);
    return time.getEpochSecond() * 1_000_000 + time.getNano() / 1000;
  }

  /** The error that holds the query's output, if one does. */
  public Optional<QueryError> error() {
    return Optional.ofNullable(error);
  }

  private Started start() {
    if (started == null) {
      Path state = temporaryFolder();
      ScriptedSource source = new ScriptedSource(tables);
      try {
        Run run =
            pipeline
                .source(source)
                .state(state.toString())
                .flinkOption("restart-strategy.type", "none")
                .start();
        Change load =
            new Change.Load(
                tables.stream()
                    .map(table -> CapturedTable.of(table, table.columns()).layout())
                    .toList(),
                0);
        // The first checkpoint fixes the snapshot, and the second follows it to the handlers.
        List<RowEvent> snapshot =
            new ArrayList<>(
                deliver(source, run, List.of(load, new Change.Loaded(cursor, clockMicros()))));
        snapshot.addAll(deliver(source, run, List.of()));
        started = new Started(source, state, run, List.copyOf(snapshot));
      } catch (DeltagateException e) {
        forget(source, state);
        throw e;
      }
    }
    return started;
  }

  /** A checkpoint that starts after the changes were read completes after they were handled. */
  private List<RowEvent> deliver(ScriptedSource source, Run run, List<Change> changes) {
    source.send(changes);
    for (boolean delivered = false; !delivered; ) {
      if (run.isDone()) {
        run.await();
        throw new IllegalStateException("the tester is closed");
      }
      LockSupport.parkNanos(1_000_000);
      delivered = source.isRead() && run.checkpoint();
    }
    synchronized (events) {
      List<RowEvent> delivered = List.copyOf(events);
      events.clear();
      return delivered;
    }
  }

  private static Path temporaryFolder() {
    try {
      return Files.createTempDirectory("deltagate-test");
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static void forget(ScriptedSource source, Path state) {
    source.forget();
    FileUtils.deleteDirectoryQuietly(state.toFile());
  }

  /** Stops the job and removes its state. */
  @Override
  public void close() {
    if (started != null) {
      started.run.close();
      forget(started.source, started.state);
    }
  }
}
