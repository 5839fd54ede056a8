package dev.deltagate.delivery;

import static org.assertj.core.api.Assertions.assertThat;

import dev.deltagate.engine.state.MemoryBackend;
import dev.deltagate.engine.state.Store;
import dev.deltagate.model.cursor.Cursors;
import dev.deltagate.model.delta.Cause;
import dev.deltagate.model.delta.Delta;
import dev.deltagate.model.delta.Deltas;
import dev.deltagate.model.delta.Event;
import dev.deltagate.model.delta.Position;
import dev.deltagate.model.delta.ResultSchema;
import dev.deltagate.model.delta.Stamp;
import dev.deltagate.model.value.Row;
import dev.deltagate.model.value.SqlType;
import dev.deltagate.problem.Problem;
import dev.deltagate.savepoint.ResultSummary;
import dev.deltagate.sink.ReplayFilter;
import dev.deltagate.sink.Retries;
import dev.deltagate.sink.Sender;
import dev.deltagate.sink.SendingSink;
import dev.deltagate.sink.SinkQuery;
import dev.deltagate.testing.Project;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Random;
import java.util.stream.IntStream;
import org.apache.flink.metrics.groups.UnregisteredMetricsGroup;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A spool under seeded failures, outages, crashes and edits, in front of a sink in memory. */
class SpoolsTest {
  private static final int BATCHES = 400;
  private static final int BATCHES_PER_EDIT = 90;

  private static final ResultSummary SUMMARY =
      new ResultSummary(2, "q", "", "", List.of(), 0, "", "", 0, "", "", "", List.of());

  /** Commits parts together with their position, and fails before or after it has. */
  private static final class Destination implements SendingSink {
    private static final long serialVersionUID = 1L;

    final transient List<String> committed = new ArrayList<>();
    final Random random;
    transient Optional<Position> position = Optional.empty();
    volatile boolean down;

    Destination(long seed) {
      random = new Random(seed);
    }

    private void mayFail() throws IOException {
      if (down || random.nextInt(150) == 0) {
        throw new IOException("an outage");
      }
    }

    @Override
    public synchronized Sender open(SinkQuery query, String state, Retries retries) {
      ReplayFilter filter = new ReplayFilter(query, identity(), position);
      List<String> pending = new ArrayList<>();
      return new Sender() {
        @Override
        public void write(Deltas deltas) throws IOException {
          mayFail();
          deltas.items().stream()
              .filter(filter::admit)
              .forEach(delta -> pending.add(describe(delta, query.schema())));
        }

        @Override
        public boolean hasPassed(Position at) {
          return filter.hasPassed(at);
        }

        @Override
        public String flush() throws IOException {
          mayFail();
          synchronized (Destination.this) {
            committed.addAll(pending);
            position = filter.position();
          }
          pending.clear();
          mayFail();
          return "";
        }
      };
    }

    @Override
    public boolean callsOut() {
      return true;
    }

    @Override
    public String identity() {
      return "memory";
    }

    @Override
    public List<Problem> check(SinkQuery query) {
      return List.of();
    }
  }

  private static String describe(Delta delta, ResultSchema schema) {
    return delta.stamp().id() + " part " + ((Delta.Part) delta).offset() + " as " + schema.names();
  }

  private static ResultSchema schema(int batch) {
    return new ResultSchema(
        List.of("c" + batch / BATCHES_PER_EDIT), List.of(SqlType.BYTEA), List.of(0), true);
  }

  /** Every 25th batch has more parts than the spool keeps in memory. */
  private static List<Delta> batch(int number) {
    Position at = new Position(Cursors.of("db", 2 + number), 0, "v" + number / BATCHES_PER_EDIT);
    Stamp stamp = new Stamp(at, "db", Cursors.of("db", 1 + number));
    int parts = number % 25 == 0 ? 30 : 1;
    Event event = new Event(Event.Type.ENTER, Row.wrap(new byte[parts * 3000]), null);
    return IntStream.range(0, parts)
        .<Delta>mapToObj(
            i -> new Delta.Part(stamp, Cause.RESYNC, null, null, i, List.of(event), i == parts - 1))
        .toList();
  }

  private static final class Job {
    final MemoryBackend backend;
    final Store store;
    final Spools spools;

    Job(MemoryBackend checkpoint, Destination destination, int nextBatch) {
      backend = new MemoryBackend().addAll(checkpoint, 0, 1);
      store = new Store(backend, 1 << 20, false);
      SinkQuery query = new SinkQuery("p", "q", schema(nextBatch));
      spools =
          new Spools(
              store,
              List.of(
                  new SpooledSink(
                      0, 0, "memory 1", 7, query, destination, Cursors.NONE, 1 << 30, false)),
              List.of("q"),
              sink -> new UnregisteredMetricsGroup(),
              () -> {});
      spools.start();
    }

    MemoryBackend checkpoint() {
      spools.save(List.of());
      store.flush();
      return new MemoryBackend().addAll(backend, 0, 1);
    }
  }

  @ParameterizedTest
  @ValueSource(longs = {1, 2, 3})
  void everyPartArrivesOnceInOrderAndInItsOwnColumns(long seed) {
    Random random = new Random(seed);
    Destination destination = new Destination(seed);
    MemoryBackend checkpoint = new MemoryBackend();
    int checkpointed = 0;
    Job job = new Job(checkpoint, destination, 0);
    for (int next = 0; next < BATCHES; ) {
      job.spools.add(0, 0, new Deltas(batch(next++)));
      destination.down ^= random.nextInt(60) == 0;
      boolean edit = next % BATCHES_PER_EDIT == 0;
      if (edit || random.nextInt(10) == 0) {
        job.spools.beforeCheckpoint(Spools.Occasion.ROUTINE);
        checkpoint = job.checkpoint();
        checkpointed = next;
      }
      if (edit || random.nextInt(25) == 0) {
        job.spools.close();
        next = checkpointed;
        job = new Job(checkpoint, destination, next);
      }
    }
    destination.down = false;
    Spools last = job.spools;
    Project.awaitThat(() -> last.save(List.of(SUMMARY)).get(0).sinks().get(0).spooledBytes() == 0);
    last.close();

    assertThat(destination.committed)
        .isEqualTo(
            IntStream.range(0, BATCHES)
                .boxed()
                .flatMap(i -> batch(i).stream().map(delta -> describe(delta, schema(i))))
                .toList());
    MemoryBackend drained = job.checkpoint();
    Store store = new Store(drained, 1 << 20, false);
    new Spools(store, List.of(), List.of("q"), sink -> null, () -> {}).save(List.of());
    store.flush();
    assertThat(drained.size()).as("entries once the sink is removed").isZero();
  }
}
