package dev.deltagate.engine;

import static org.assertj.core.api.Assertions.assertThat;

import dev.deltagate.engine.dataflow.CompiledQuery;
import dev.deltagate.engine.dataflow.Dataflow;
import dev.deltagate.engine.dataflow.ResendRequest;
import dev.deltagate.engine.sequence.RunWindow;
import dev.deltagate.model.catalog.Catalog;
import dev.deltagate.model.change.ChangeBatch;
import dev.deltagate.model.cursor.Cursors;
import dev.deltagate.model.delta.Delta;
import dev.deltagate.model.delta.Position;
import dev.deltagate.model.value.Row;
import dev.deltagate.model.value.Value;
import dev.deltagate.plan.QueryPlan;
import dev.deltagate.sink.ReplayFilter;
import dev.deltagate.sink.SinkQuery;
import dev.deltagate.sql.SqlCompiler;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.stream.Collectors;

/**
 * A machine fed from toy databases, with sinks that commit at once, that can crash and be edited.
 */
public final class EngineHarness {
  private final Random random;
  private final Map<String, ToyDatabase> databases = new LinkedHashMap<>();
  private final Map<String, CompiledQuery> queries = new LinkedHashMap<>();
  private final Map<String, ReplayFilter> filters = new HashMap<>();
  private final Map<String, List<Delta>> received = new HashMap<>();
  private Map<String, Integer> sent = new HashMap<>();
  private Saved saved = new Saved(InMemoryEngine.Checkpoint.empty(), Map.of());
  private Cursors startAfter = Cursors.NONE;
  private ResendRequest resend = ResendRequest.NONE;
  private final Map<String, Delta> emitted = new HashMap<>();
  private boolean rewound;
  private int replayed;
  private InMemoryEngine machine;

  /** A checkpoint with the sources' offsets. */
  public record Saved(InMemoryEngine.Checkpoint checkpoint, Map<String, Integer> sent) {}

  public EngineHarness(Random random, ToyDatabase... sources) {
    this.random = random;
    Arrays.stream(sources).forEach(source -> databases.put(source.name, source));
  }

  public QueryPlan compile(String sql, List<String> key) {
    return new SqlCompiler(new LinkedHashMap<String, Catalog>(databases)).compile(sql, key);
  }

  /** Adds or replaces a query, from the next start on. */
  public EngineHarness define(String name, String sql) {
    return define(
        CompiledQuery.of(
            name,
            compile(sql, null),
            false,
            false,
            List.of(new CompiledQuery.QuerySink("sink", 1, 0))));
  }

  public EngineHarness define(CompiledQuery query) {
    queries.put(query.name(), query);
    return this;
  }

  public EngineHarness add(ToyDatabase source) {
    databases.put(source.name, source);
    return this;
  }

  public EngineHarness remove(String name) {
    queries.remove(name);
    return this;
  }

  public EngineHarness startAfter(Cursors cursors) {
    startAfter = cursors;
    return this;
  }

  public EngineHarness resend(ResendRequest asked) {
    resend = asked;
    return this;
  }

  public CompiledQuery query(String name) {
    return queries.get(name);
  }

  /** Starts, or restarts, from the last checkpoint, at a random parallelism. */
  public EngineHarness start() {
    return resume(saved);
  }

  /** Goes back to an older checkpoint, from which several sources may interleave otherwise. */
  public EngineHarness restore(Saved from) {
    rewound = databases.size() > 1;
    return resume(from);
  }

  private EngineHarness resume(Saved from) {
    if (rewound) {
      // The sinks' positions steer the order, and each later start finds other ones.
      emitted.clear();
    }
    saved = from;
    sent = new HashMap<>(from.sent);
    List<Cursors> waypoints =
        databases.size() == 1
            ? List.of()
            : filters.values().stream()
                .flatMap(filter -> filter.position().stream())
                .map(Position::cursors)
                .toList();
    RunWindow window =
        new RunWindow(
            "test",
            List.copyOf(databases.keySet()),
            "run",
            startAfter,
            Cursors.NONE,
            waypoints,
            resend,
            false,
            Map.of());
    machine =
        new InMemoryEngine(
            Dataflow.of(List.copyOf(queries.values()), 1 + random.nextInt(4)),
            window,
            from.checkpoint,
            random,
            this::receive);
    return this;
  }

  private void receive(CompiledQuery query, CompiledQuery.QuerySink querySink, Delta delta) {
    String sink = query.name() + " " + querySink.name();
    SinkQuery sinkQuery = new SinkQuery("test", query.name(), query.plan().schema());
    if (!(delta instanceof Delta.Check || delta instanceof Delta.Progress)) {
      long offset = delta instanceof Delta.Part part ? part.offset() : -1;
      Delta first =
          emitted.putIfAbsent(
              sink + " " + query.version() + " " + delta.stamp().id() + " " + offset, delta);
      if (first != null) {
        assertThat(delta).as("a replay").isEqualTo(first);
        replayed++;
      }
    }
    if (filters
        .computeIfAbsent(sink, unused -> new ReplayFilter(sinkQuery, sink, Optional.empty()))
        .admit(delta)) {
      received.computeIfAbsent(sink, unused -> new ArrayList<>()).add(delta);
    }
  }

  /** Sends a few items of a random source. Returns false if all have been sent. */
  public boolean sendSome() {
    List<ToyDatabase> unsent =
        databases.values().stream()
            .filter(source -> sent.getOrDefault(source.name, 0) < source.stream.size())
            .toList();
    if (unsent.isEmpty()) {
      return false;
    }
    ToyDatabase source = unsent.get(random.nextInt(unsent.size()));
    send(source, 1 + random.nextInt(random.nextBoolean() ? 4 : 40));
    return true;
  }

  public void send(ToyDatabase source, int most) {
    int from = sent.getOrDefault(source.name, 0);
    int until = (int) Math.min(source.stream.size(), (long) from + most);
    sent.put(source.name, until);
    machine.accept(new ChangeBatch(source.name, source.stream.subList(from, until)));
  }

  /** Sends everything, with checkpoints and crashes at random moments. */
  public EngineHarness runWithFaults() {
    while (sendSome()) {
      switch (random.nextInt(12)) {
        case 0 -> start();
        case 1 -> machine.checkpoint();
        case 2 -> {
          saved = new Saved(machine.checkpoint(), Map.copyOf(sent));
          start();
        }
        case 3, 4 -> checkpoint();
        case 5, 6 -> {
          // The next checkpoint falls while the backlog is partly applied.
          saved = new Saved(machine.checkpoint(), Map.copyOf(sent));
          machine.completeAndAdvance(random.nextInt(6));
          saved = new Saved(machine.checkpoint(), Map.copyOf(sent));
          if (random.nextBoolean()) {
            machine.complete();
          } else {
            start();
          }
        }
        default -> {}
      }
    }
    return catchUp();
  }

  public Saved checkpoint() {
    saved = new Saved(machine.checkpoint(), Map.copyOf(sent));
    machine.complete();
    return saved;
  }

  /** Sends and delivers everything, and saves the state. */
  public EngineHarness catchUp() {
    databases.values().forEach(source -> send(source, Integer.MAX_VALUE));
    checkpoint();
    checkpoint();
    return this;
  }

  /** How many deltas have come again, each just as it first did. */
  int replayed() {
    return replayed;
  }

  public InMemoryEngine machine() {
    return machine;
  }

  public List<Delta> deltas(String query) {
    return deltas(query, "sink");
  }

  public List<Delta> deltas(String query, String sink) {
    return received.getOrDefault(query + " " + sink, List.of());
  }

  /** Each delta in a few words, as in {@code transaction: enter [1, 2]; exit [3, 4]}. */
  public List<String> summary(String query) {
    return deltas(query).stream().map(EngineHarness::summary).toList();
  }

  public static String summary(Delta delta) {
    if (!(delta instanceof Delta.Part part)) {
      return delta instanceof Delta.Failure failure
          ? "error: " + failure.message() + " (" + failure.row() + ")"
          : "progress";
    }
    return part.cause()
        + ":"
        + part.events().stream()
            .map(
                event ->
                    " "
                        + event.type()
                        + " "
                        + (event.previous() == null ? "" : text(event.previous()) + " to ")
                        + text(event.value()))
            .collect(Collectors.joining(";"));
  }

  private static String text(Row row) {
    return row.values().stream()
        .map(value -> value == Value.NULL ? "null" : String.valueOf(value.asLong()))
        .toList()
        .toString();
  }

  public List<Row> recompute(String query, Cursors at) {
    return new Recompute(
            table ->
                at.has(table.source())
                    ? databases.get(table.source()).rowsAt(table, at.get(table.source()))
                    : List.of(),
            at.sources().stream()
                .filter(databases::containsKey)
                .mapToLong(source -> databases.get(source).clockAt(at.get(source)))
                .max()
                .orElse(0))
        .rows(queries.get(query).plan().root());
  }

  public Cursors end() {
    Cursors end = Cursors.NONE;
    for (ToyDatabase source : databases.values()) {
      end = end.with(source.name, source.lastCursor());
    }
    return end;
  }
}
