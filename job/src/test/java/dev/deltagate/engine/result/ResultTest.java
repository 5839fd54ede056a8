package dev.deltagate.engine.result;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.deltagate.engine.EngineHarness;
import dev.deltagate.engine.ToyDatabase;
import dev.deltagate.engine.dataflow.CompiledQuery;
import dev.deltagate.model.cursor.Cursors;
import dev.deltagate.plan.QueryPlan;
import java.util.List;
import java.util.Random;
import java.util.stream.LongStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Errors, modes and edits of a query, as its sinks see them. */
class ResultTest {
  private static final List<CompiledQuery.QuerySink> SINK =
      List.of(new CompiledQuery.QuerySink("sink", 1, 0));

  private final ToyDatabase a = new ToyDatabase("a", 1000);
  private final EngineHarness rig = new EngineHarness(new Random(1), a);

  @BeforeEach
  void load() {
    a.put(1, 1, 10);
    a.put(2, 2, 20);
    a.stream.clear();
    a.load();
  }

  private void commit(long id, long k, long v) {
    a.put(id, k, v);
    a.commit();
  }

  @Test
  void anErrorHoldsOneQueryUntilAResyncCoversTheGap() {
    rig.define("q", "SELECT id, v / k AS ratio FROM a_keyed")
        .define("other", "SELECT sum(v) AS total FROM a_keyed")
        .start();
    commit(1, 0, 10);
    commit(2, 2, 40);
    rig.catchUp().start();
    commit(1, 5, 10);
    commit(3, 1, 3);
    assertThat(rig.catchUp().summary("q"))
        .containsExactly(
            "snapshot: enter [1, 10]; enter [2, 10]",
            "error: division by zero (a_keyed.id=1, a_keyed.k=0, a_keyed.v=10)",
            "resync: update [1, 10] to [1, 2]; update [2, 10] to [2, 20]",
            "transaction: enter [3, 3]");
    assertThat(rig.summary("other"))
        .containsExactly(
            "snapshot: enter [30]",
            "transaction: update [30] to [50]",
            "transaction: update [50] to [53]");
  }

  @Test
  void anErrorInsideATransactionIsNoError() {
    rig.define("q", "SELECT id, v / k AS ratio FROM a_keyed").start().catchUp();
    a.put(1, 0, 10);
    rig.catchUp().start();
    commit(1, 2, 10);
    assertThat(rig.catchUp().summary("q"))
        .endsWith("transaction: update [1, 10] to [1, 5]")
        .hasSize(2);
  }

  @Test
  void aLargeGroupThatACheckpointCutsIsCollectedWhenItsTransactionEnds() {
    String padded = "string_agg(repeat('x', v::int), '' ORDER BY id)";
    rig.define("q", "SELECT length(" + padded + ") AS n FROM a_keyed").start().catchUp();
    commit(3, 3, 700_000);
    a.put(4, 4, 5);
    rig.catchUp().start();
    a.put(5, 5, 2);
    rig.catchUp().start();
    a.commit();
    commit(3, 3, 0);

    assertThat(rig.catchUp().summary("q"))
        .containsExactly(
            "snapshot: enter [30]",
            "transaction: update [30] to [700030]",
            "transaction: update [700030] to [700037]",
            "transaction: update [700037] to [37]");
  }

  @Test
  void aDuplicateKeyIsAnErrorThatNamesTheKey() {
    rig.define(
            CompiledQuery.of(
                "q", rig.compile("SELECT k, v FROM a_keyed", List.of("k")), false, false, SINK))
        .start();
    commit(3, 2, 30);
    a.delete(3);
    a.commit();
    assertThat(rig.catchUp().summary("q"))
        .endsWith("error: duplicate key: more than one row has the same k (k=2)", "resync:");
  }

  @Test
  void anErrorFromBeforeTheGateIsToldWhenItOpens() {
    commit(1, 0, 10);
    rig.define("q", "SELECT id, v / k AS ratio FROM a_keyed")
        .startAfter(Cursors.of("a", a.lastCursor()))
        .start();
    commit(1, 2, 10);
    assertThat(rig.catchUp().summary("q"))
        .containsExactly(
            "error: division by zero (a_keyed.id=1, a_keyed.k=0, a_keyed.v=10)",
            "resync: update [1, 10] to [1, 5]");
  }

  @Test
  void skipInitialKeepsThePreviousValue() {
    rig.define(
            CompiledQuery.of(
                "q", rig.compile("SELECT id, v FROM a_keyed", null), true, false, SINK))
        .start();
    commit(1, 1, 11);
    assertThat(rig.catchUp().summary("q"))
        .containsExactly("transaction: update [1, 10] to [1, 11]");
  }

  @Test
  void eventsModeEmitsEveryWriteInOrderAcrossARestart() {
    rig.define(
            CompiledQuery.of(
                "q", rig.compile("SELECT id, v FROM a_keyed WHERE k > 0", null), false, true, SINK))
        .start()
        .catchUp();
    a.put(9, 1, 1);
    a.put(9, 1, 2);
    rig.catchUp().start();
    a.put(1, 0, 10);
    a.put(1, 0, 11);
    a.delete(9);
    a.commit();
    assertThat(rig.catchUp().summary("q"))
        .endsWith("transaction: enter [9, 1]; update [9, 1] to [9, 2]; exit [1, 10]; exit [9, 2]");
    assertThatThrownBy(
            () ->
                CompiledQuery.of(
                    "q", rig.compile("SELECT count(*) FROM a_keyed", null), false, true, SINK))
        .hasMessageContaining("mode: events");
  }

  @Test
  void editsEmitOnlyWhatDiffers() {
    rig.define("kept", "SELECT id, v FROM a_keyed")
        .define("filter", "SELECT id, v FROM a_keyed WHERE k < 2");
    rig.define("columns", "SELECT id, v FROM a_keyed")
        .define("key", "SELECT id, k FROM a_keyed")
        .start()
        .catchUp();
    rig.define("kept", "select ID,\n v -- the value\n from a_keyed;")
        .define("filter", "SELECT id, v FROM a_keyed WHERE k < 3");
    rig.define("columns", "SELECT id, v, k FROM a_keyed WHERE id = 1")
        .define("key", "SELECT k, count(*) FROM a_keyed GROUP BY k");
    rig.define("added", "SELECT max(v) FROM a_keyed").start().catchUp();

    assertThat(rig.summary("kept")).hasSize(1);
    assertThat(rig.summary("filter"))
        .containsExactly("snapshot: enter [1, 10]", "resync: enter [2, 20]");
    assertThat(rig.summary("columns"))
        .endsWith("resync: update [1, 10] to [1, 10, 1]; exit [2, 20]");
    assertThat(rig.summary("key"))
        .endsWith("resync: exit [1, 1]; exit [2, 2]; enter [1, 1]; enter [2, 1]");
    assertThat(rig.summary("added")).containsExactly("snapshot: enter [20]");
  }

  @Test
  void anEditThatRemovesAnErrorLeadsOnFromWhatWasPublished() {
    rig.define("q", "SELECT id, v / k AS ratio FROM a_keyed").start();
    commit(1, 0, 10);
    commit(2, 2, 40);
    rig.catchUp().define("q", "SELECT id, v / nullif(k, 0) AS ratio FROM a_keyed").start();
    assertThat(rig.catchUp().summary("q"))
        .endsWith("resync: update [1, 10] to [1, null]; update [2, 10] to [2, 20]");
  }

  @Test
  void aNewSinkGetsASnapshotAndTheOldOneDoesNot() {
    QueryPlan plan = rig.compile("SELECT id FROM a_keyed", null);
    rig.define(CompiledQuery.of("q", plan, false, false, SINK)).start().catchUp();
    rig.define(
            CompiledQuery.of(
                "q",
                plan,
                false,
                false,
                List.of(SINK.get(0), new CompiledQuery.QuerySink("new", 2, 0))))
        .start()
        .catchUp();
    assertThat(rig.deltas("q")).hasSize(1);
    assertThat(rig.deltas("q", "new"))
        .map(EngineHarness::summary)
        .containsExactly("snapshot: enter [1]; enter [2]");
  }

  @Test
  void aNewSinkWaitsOutAnErrorAndMayNotTakeAnothersPlace() {
    rig.define("q", "SELECT id FROM a_keyed").start().catchUp();
    QueryPlan failing = rig.compile("SELECT id / (k - 1) AS id FROM a_keyed", null);
    rig.define(
        CompiledQuery.of(
            "q",
            failing,
            false,
            false,
            List.of(
                new CompiledQuery.QuerySink("sink", 2, 0),
                new CompiledQuery.QuerySink("new", 1, 0))));
    assertThatThrownBy(rig::start).hasMessageContaining("stands before an existing one");
    rig.define(
            CompiledQuery.of(
                "q",
                failing,
                false,
                false,
                List.of(SINK.get(0), new CompiledQuery.QuerySink("new", 2, 0))))
        .start()
        .catchUp();
    commit(1, 2, 10);
    assertThat(rig.catchUp().deltas("q", "new"))
        .map(EngineHarness::summary)
        .containsExactly("snapshot: enter [1]; enter [2]");
  }

  @Test
  void aRemovedQueryFreesItsStateAndChurnLeavesNoneBehind() {
    String grouped = "SELECT x.k, max(y.v) FROM a_keyed x JOIN a_keyed y USING (k) GROUP BY x.k";
    long alone = rig.define("kept", grouped).start().catchUp().checkpoint().checkpoint().entries();
    long both = rig.define("gone", grouped).start().catchUp().checkpoint().checkpoint().entries();
    rig.remove("gone").start();
    LongStream.range(10, 700).forEach(id -> commit(id, id % 2, id));
    LongStream.range(10, 700).forEach(a::delete);
    a.commit();
    assertThat(both).isGreaterThan(alone);
    assertThat(rig.catchUp().checkpoint().checkpoint().entries()).isEqualTo(alone);
  }

  @Test
  void aSinkThatIsAheadUnderAnotherDefinitionRefuses() {
    EngineHarness.Saved old =
        rig.define("q", "SELECT id, v FROM a_keyed").start().catchUp().checkpoint();
    commit(1, 1, 11);
    rig.catchUp().define("q", "SELECT id, k FROM a_keyed");
    assertThatThrownBy(() -> rig.restore(old).catchUp())
        .hasMessageContaining("under another definition");
  }
}
