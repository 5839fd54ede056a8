package dev.deltagate.api;

import static java.util.Objects.requireNonNull;

import dev.deltagate.model.catalog.Catalog;
import dev.deltagate.model.catalog.Table;
import dev.deltagate.model.change.CapturedTable;
import dev.deltagate.model.change.Change;
import dev.deltagate.model.change.ChangeBatch;
import dev.deltagate.problem.Problem;
import dev.deltagate.source.SourceSession;
import dev.deltagate.source.SourceSpec;
import dev.deltagate.source.Subscription;
import dev.deltagate.wire.WireType;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Queue;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.connector.source.util.ratelimit.RateLimiterStrategy;
import org.apache.flink.connector.datagen.source.DataGeneratorSource;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.jspecify.annotations.Nullable;

/** A source whose tables are declared, and whose changes are handed over in this JVM. */
record ScriptedSource(String script, List<Table> tables)
    implements SourceSpec, SourceSession, Catalog {
  static final String NAME = "test";
  private static final int POLLS_A_SECOND = 500;
  private static final Map<String, Queue<ChangeBatch>> UNREAD = new ConcurrentHashMap<>();

  ScriptedSource(List<Table> tables) {
    this(UUID.randomUUID().toString(), List.copyOf(tables));
    UNREAD.put(script, new ConcurrentLinkedQueue<>());
  }

  void send(List<Change> changes) {
    unread(script).add(new ChangeBatch(NAME, changes));
  }

  boolean isRead() {
    return unread(script).isEmpty();
  }

  void forget() {
    UNREAD.remove(script);
  }

  private static Queue<ChangeBatch> unread(String script) {
    return requireNonNull(UNREAD.get(script));
  }

  @Override
  public DataStream<ChangeBatch> read(
      StreamExecutionEnvironment environment, Subscription subscription) {
    DataGeneratorSource<ChangeBatch> polls =
        new DataGeneratorSource<>(
            poll ->
                Objects.requireNonNullElse(unread(script).poll(), new ChangeBatch(NAME, List.of())),
            Long.MAX_VALUE,
            RateLimiterStrategy.perSecond(POLLS_A_SECOND),
            WireType.CHANGES);
    return environment.fromSource(polls, WatermarkStrategy.noWatermarks(), NAME).setParallelism(1);
  }

  @Override
  public Optional<Entry> find(@Nullable String schema, String name) {
    return tables.stream()
        .filter(
            table ->
                table.name().table().equals(name)
                    && (schema == null || schema.equals(table.name().schema())))
        .findAny()
        .map(table -> table);
  }

  @Override
  public List<String> names() {
    return tables.stream().map(table -> table.name().table()).toList();
  }

  @Override
  public String name() {
    return NAME;
  }

  @Override
  public boolean keepsTime() {
    return true;
  }

  @Override
  public boolean isDatabase() {
    return true;
  }

  @Override
  public SourceSession connect() {
    return this;
  }

  @Override
  public Catalog catalog() {
    return this;
  }

  @Override
  public long now() {
    throw new UnsupportedOperationException("a test's run is never bounded");
  }

  @Override
  public Status status() {
    throw new UnsupportedOperationException("a test has no log");
  }

  @Override
  public List<Problem> check(List<CapturedTable> captures) {
    return List.of();
  }

  @Override
  public void prepare(Subscription subscription) {}

  @Override
  public List<String> drop() {
    return List.of();
  }

  @Override
  public void close() {}
}
