package dev.deltagate.flink;

import static org.assertj.core.api.Assertions.assertThat;

import dev.deltagate.engine.dataflow.CompiledQuery;
import dev.deltagate.engine.dataflow.Dataflow;
import dev.deltagate.engine.exchange.Page;
import dev.deltagate.engine.sequence.RunWindow;
import dev.deltagate.engine.state.Buckets;
import dev.deltagate.model.catalog.Column;
import dev.deltagate.model.catalog.Table;
import dev.deltagate.model.catalog.TableName;
import dev.deltagate.model.change.CapturedTable;
import dev.deltagate.model.change.Change;
import dev.deltagate.model.change.ChangeBatch;
import dev.deltagate.model.cursor.Cursors;
import dev.deltagate.model.cursor.Transaction;
import dev.deltagate.model.delta.Delta;
import dev.deltagate.model.delta.Deltas;
import dev.deltagate.model.delta.ResultSchema;
import dev.deltagate.model.value.Row;
import dev.deltagate.model.value.SqlType;
import dev.deltagate.model.value.Value;
import dev.deltagate.plan.QueryPlan;
import dev.deltagate.plan.Relation;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Queue;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.runtime.checkpoint.OperatorSubtaskState;
import org.apache.flink.state.rocksdb.EmbeddedRocksDBStateBackend;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;
import org.apache.flink.streaming.util.AbstractStreamOperatorTestHarness;
import org.apache.flink.streaming.util.KeyedOneInputStreamOperatorTestHarness;
import org.apache.flink.util.IOUtils;
import org.apache.flink.util.OutputTag;
import org.junit.jupiter.api.Test;

/** The three operators under Flink's harness, on RocksDB, with the pages carried by hand. */
class OperatorHarnessTest {
  private static final Table TABLE =
      new Table(
          new TableName("db", "public", "t"),
          List.of(
              Column.of("id", 0, SqlType.INT4, false), Column.of("parent", 1, SqlType.INT4, true)),
          List.of("id"),
          List.of("id"));
  private static final Relation SCAN = new Relation.Scan(TABLE, TABLE.columns());
  private static final Relation JOIN =
      new Relation.Join(
          Relation.Join.Kind.INNER, SCAN, SCAN, List.of(new Relation.Join.Key(1, 0, false)), null);
  private static final QueryPlan PLAN =
      new QueryPlan(
          JOIN,
          new ResultSchema(
              List.of("id", "parent", "up", "grandparent"), JOIN.types(), List.of(0), true),
          List.of());

  private static final JobSpec.Route ROUTE = new JobSpec.Route(0, 0, 0);

  private record Checkpoint(
      OperatorSubtaskState mirror,
      OperatorSubtaskState level,
      int workers,
      OperatorSubtaskState results) {}

  private static final class Job implements AutoCloseable {
    final KeyedOneInputStreamOperatorTestHarness<Integer, ChangeBatch, Page> mirror;
    final List<KeyedOneInputStreamOperatorTestHarness<Integer, Page, Page>> level =
        new ArrayList<>();
    final KeyedOneInputStreamOperatorTestHarness<Integer, Page, Page> results;

    Job(int workers, Checkpoint from) throws Exception {
      CompiledQuery query =
          CompiledQuery.of(
              "q", PLAN, false, false, List.of(new CompiledQuery.QuerySink("sink", 1, 0)));
      // A cache this small sends nearly every access to RocksDB.
      JobSpec spec =
          new JobSpec(
              Dataflow.of(List.of(query), workers),
              new RunWindow("p", List.of("db"), "run", Cursors.NONE, Cursors.NONE, List.of()),
              30_000,
              List.of(),
              List.of(ROUTE),
              Map.of(),
              null);
      mirror = open(new MirrorOperator(spec), 1, 0, from == null ? null : from.mirror);
      for (int worker = 0; worker < workers; worker++) {
        OperatorSubtaskState share =
            from == null
                ? null
                : AbstractStreamOperatorTestHarness.repartitionOperatorState(
                    from.level, Buckets.COUNT, from.workers, workers, worker);
        level.add(open(new LevelOperator(spec, 1), workers, worker, share));
      }
      results = open(new ResultOperator(spec), 1, 0, from == null ? null : from.results);
    }

    private static <I> KeyedOneInputStreamOperatorTestHarness<Integer, I, Page> open(
        StoreOperator<I> operator, int workers, int worker, OperatorSubtaskState state)
        throws Exception {
      int key = KeyedBackend.key(Buckets.first(worker, workers));
      var harness =
          new KeyedOneInputStreamOperatorTestHarness<Integer, I, Page>(
              operator, input -> key, Types.INT, Buckets.COUNT, workers, worker);
      harness.setStateBackend(new EmbeddedRocksDBStateBackend(false));
      harness.setup(StoreOperator.PAGES.createSerializer(null));
      harness.initializeState(state);
      harness.open();
      return harness;
    }

    List<String> send(List<Change> changes) throws Exception {
      mirror.processElement(new ChangeBatch("db", changes), 0);
      return carry();
    }

    List<String> carry() throws Exception {
      for (Page page : take(mirror, StoreOperator.pagesFor(1))) {
        level.get(page.worker()).processElement(page, 0);
      }
      for (var sender : Stream.concat(Stream.of(mirror), level.stream()).toList()) {
        for (Page page : take(sender, StoreOperator.pagesFor(2))) {
          results.processElement(page, 0);
        }
      }
      return take(results, SinkRouter.inputOf(ROUTE)).stream()
          .map(piece -> new Deltas.Format().decode(piece.bytes()))
          .flatMap(deltas -> deltas.items().stream())
          .flatMap(delta -> ((Delta.Part) delta).events().stream())
          .map(event -> event.type() + " " + event.value().get(0).asLong())
          .toList();
    }

    private static <T> List<T> take(
        AbstractStreamOperatorTestHarness<Page> harness, OutputTag<T> tag) {
      Queue<StreamRecord<T>> queue = harness.getSideOutput(tag);
      return queue == null
          ? List.of()
          : Stream.generate(queue::poll)
              .takeWhile(Objects::nonNull)
              .map(StreamRecord::getValue)
              .toList();
    }

    Checkpoint checkpoint(long id) throws Exception {
      mirror.prepareSnapshotPreBarrier(id);
      assertThat(carry()).isEmpty();
      List<OperatorSubtaskState> shares = new ArrayList<>();
      for (var worker : level) {
        worker.prepareSnapshotPreBarrier(id);
        shares.add(worker.snapshot(id, 0));
      }
      assertThat(carry()).isEmpty();
      return new Checkpoint(
          mirror.snapshot(id, 0),
          AbstractStreamOperatorTestHarness.repackageState(
              shares.toArray(OperatorSubtaskState[]::new)),
          level.size(),
          results.snapshot(id, 0));
    }

    @Override
    public void close() throws Exception {
      IOUtils.closeAll(level);
      IOUtils.closeAll(mirror, results);
    }
  }

  private static Row row(long id, long parent) {
    return Row.of(Value.of(id), Value.of(parent));
  }

  /** Its touched keys spill to RocksDB, and are then dropped as one range. */
  @Test
  void aLargeTransactionLeavesNothingBehindForTheNext() throws Exception {
    long table = TABLE.name().id();
    try (Job job = new Job(2, null)) {
      job.send(
          List.of(
              new Change.Load(List.of(CapturedTable.of(TABLE, TABLE.columns()).layout()), 0),
              new Change.Loaded(10)));
      job.checkpoint(1);
      job.mirror.notifyOfCompletedCheckpoint(1);
      List<Change> inserts = new ArrayList<>();
      IntStream.range(0, 30_000).forEach(id -> inserts.add(new Change.Insert(table, row(id, id))));
      inserts.add(new Change.Commit(20, new Transaction(1, 19, 0)));

      assertThat(job.send(inserts)).hasSize(30_000).doesNotHaveDuplicates();
      assertThat(job.send(List.of(new Change.Delete(table, row(5, 0))))).isEmpty();
      job.checkpoint(2);
      assertThat(job.send(List.of(new Change.Commit(30, new Transaction(2, 29, 0)))))
          .containsExactly("exit 5");
    }
  }

  @Test
  void aTransactionThatACheckpointCutsIsFinishedAtAnotherParallelism() throws Exception {
    long table = TABLE.name().id();
    List<Change> load =
        new ArrayList<>(
            List.of(
                new Change.Load(List.of(CapturedTable.of(TABLE, TABLE.columns()).layout()), 0)));
    IntStream.rangeClosed(1, 600)
        .forEach(id -> load.add(new Change.Insert(table, row(id, id / 2))));
    load.add(new Change.Loaded(10));
    Checkpoint cut;
    try (Job job = new Job(2, null)) {
      assertThat(job.send(load)).as("before a checkpoint holds the snapshot").isEmpty();
      job.checkpoint(1);
      job.mirror.notifyOfCompletedCheckpoint(1);
      assertThat(job.carry()).hasSize(599).allMatch(event -> event.startsWith("enter"));
      assertThat(
              job.send(
                  List.of(
                      new Change.Delete(table, row(50, 0)), new Change.Insert(table, row(700, 7)))))
          .isEmpty();
      cut = job.checkpoint(2);
    }
    try (Job job = new Job(3, cut)) {
      assertThat(
              job.send(
                  List.of(
                      new Change.Update(table, null, row(20, 1), List.of()),
                      new Change.Delete(table, row(700, 0)),
                      new Change.Commit(20, new Transaction(1, 19, 0)))))
          .as("rows whose keys were not touched emit nothing")
          .containsExactlyInAnyOrder(
              "exit 50", "exit 100", "exit 101", "update 20", "update 40", "update 41");
      assertThat(
              job.send(
                  List.of(
                      new Change.Truncate(table),
                      new Change.Commit(30, new Transaction(2, 29, 0)))))
          .hasSize(596)
          .doesNotHaveDuplicates();
    }
  }
}
